"""`cache`: see the cache's size, move it and clear it."""

import os
import shutil
from pathlib import Path
from typing import Any

from augsearch.console import warn
from augsearch.data import cache
from augsearch.errors import InputError
from augsearch.paths import expanded


def describe_cache() -> dict[str, Any]:
    """The cache's `folder`, its `bytes`, and those of each of its `parts`."""
    parts = {name: _size(folder) for name, folder in cache.sections().items()}
    return {"folder": str(cache.cache_folder()), "bytes": sum(parts.values()), "parts": parts}


def clear_cache() -> None:
    """Remove what augsearch put in the cache's folder, and nothing else."""
    _refuse_while_building()
    with cache.writing():
        for folder in cache.sections().values():
            shutil.rmtree(folder)


def move_cache(destination: Path) -> None:
    """Move what is cached, and use `destination` from now on."""
    destination, sections = expanded(destination).resolve(), cache.sections().values()
    if destination == cache.cache_folder().resolve():
        return
    if any(destination.is_relative_to(folder.resolve()) for folder in sections):
        raise InputError(f"{destination} lies inside the cache. Give a folder outside it.")
    if any((destination / folder.name).exists() for folder in sections):
        raise InputError(
            f"{destination} holds a cache already. Give another folder, or use that one by setting "
            f"{cache.VARIABLE}."
        )
    _refuse_while_building()
    try:
        destination.mkdir(parents=True, exist_ok=True)
        _check_room(destination)
        for folder in sections:
            _move(folder, destination / folder.name)
        if os.environ.get(cache.VARIABLE):
            warn(f"{cache.VARIABLE} still names the old folder. Set it to {destination}.")
        else:
            cache.pointer().parent.mkdir(parents=True, exist_ok=True)
            cache.pointer().write_bytes(os.fsencode(destination))
    except OSError as error:
        raise InputError(f"Cannot move the cache to {destination} ({error}). Give another folder.") from error


def _move(folder: Path, target: Path) -> None:
    """Under another name first, so that a copy that was interrupted is never taken for a cache."""
    partial = target.with_name(f".{target.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    shutil.move(folder, partial)
    partial.rename(target)


def _check_room(destination: Path) -> None:
    here = cache.cache_folder()
    if here.exists() and here.stat().st_dev != destination.stat().st_dev:
        needed, free = describe_cache()["bytes"], shutil.disk_usage(destination).free
        if needed > free:
            raise InputError(
                f"The cache takes {cache.readable_size(needed)}, and {destination} has "
                f"{cache.readable_size(free)} free. Clear it first, or give another folder."
            )


def _refuse_while_building() -> None:
    if cache.is_being_built():
        raise InputError("Another command is filling the cache. Wait for it to finish, or stop it.")


def _size(folder: Path) -> int:
    return sum(path.lstat().st_size for path in folder.rglob("*") if path.is_file())
