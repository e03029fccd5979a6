"""The folder that holds decoded images and whatever else is slow to work out twice.

This module is the folder, which every step uses. Those beside it fill the folder with pixels.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs
from filelock import FileLock, Timeout

from augsearch.console import note
from augsearch.errors import InputError
from augsearch.files import write_atomically
from augsearch.paths import expanded

VERSION = 7
"""Raise it when the same files would decode or split differently."""
HOW_TO_MOVE = "move it to another disk with `augsearch cache --move DIR` or AUGSEARCH_CACHE"
VARIABLE = "AUGSEARCH_CACHE"
_WITHOUT_HOME = ".augsearch-cache"
SECTIONS = ("pixels", "thumbnails", "unpacked", "downloads", "facts", "features")
_SPARE_BYTES = 200_000_000


def cache_folder() -> Path:
    if chosen := os.environ.get(VARIABLE):
        return expanded(chosen).absolute()
    if os.access(pointer(), os.R_OK):
        return Path(os.fsdecode(pointer().read_bytes().rstrip(b"\r\n")))
    usual = platformdirs.user_cache_path("augsearch")
    nearest = next(folder for folder in (usual, *usual.parents) if os.access(folder, os.F_OK))
    # Containers and compute nodes often mount the home read-only. The temporary folder is small and shared.
    return usual if os.access(nearest, os.W_OK) else Path(_WITHOUT_HOME).absolute()


def pointer() -> Path:
    """The file that says where the user has moved the cache."""
    return platformdirs.user_config_path("augsearch") / "cache-folder"


def section(name: str) -> Path:
    folder = cache_folder() / f"augsearch-{name}"
    if folder.parent.name == _WITHOUT_HOME and not folder.parent.exists():
        note(f"The home folder cannot be written, so the cache goes in {folder.parent}. {VARIABLE} moves it.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write the cache in {folder} ({error.strerror}): {HOW_TO_MOVE}.") from error
    return folder


def sections() -> dict[str, Path]:
    """The subfolders that are ours. The cache's folder may hold the user's files too."""
    folders = {name: cache_folder() / f"augsearch-{name}" for name in SECTIONS}
    return {name: folder for name, folder in folders.items() if folder.is_dir()}


class Stream(NamedTuple):
    """Bytes that are too many to hold at once."""

    size: int
    blocks: Iterable[bytes]


def digest(*parts: object) -> str:
    """A hash of bytes, and of anything else by its `repr`."""
    hashed = hashlib.sha256()
    for part in parts:
        if isinstance(part, Stream):
            hashed.update(b"%d:" % part.size)
            for block in part.blocks:
                hashed.update(block)
        else:
            data = part if isinstance(part, bytes | memoryview) else repr(part).encode()
            hashed.update(b"%d:" % memoryview(data).nbytes)
            hashed.update(data)
    return hashed.hexdigest()[:32]


def remembered(key: str, compute: Callable[[], Any]) -> Any:
    """`compute()` as JSON gives it back, computed once for each key."""
    path = section("facts") / f"{digest(VERSION, key)}.json"
    with locked(path):
        if not path.exists():
            write_json(path, compute())
        return json.loads(path.read_bytes())


def write_json(path: Path, content: object) -> None:
    with writing():
        write_atomically(path, json.dumps(content))


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Be the only process that builds `path`. The system frees a dead process's lock."""
    lock = FileLock(f"{path}.lock")
    with writing():
        try:
            lock.acquire(timeout=2)
        except Timeout:
            note("Waiting for another command that is reading the same data.")
            lock.acquire()
    try:
        yield
    finally:
        lock.release()


def is_being_built() -> bool:
    for path in (path for folder in sections().values() for path in folder.glob("*.lock")):
        with writing():
            try:
                with FileLock(path, blocking=False):
                    pass
            except Timeout:
                return True
    return False


@contextmanager
def writing() -> Iterator[None]:
    """Report a full or read-only disk as something that the user can mend."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write the cache in {cache_folder()} ({error.strerror or error}). "
            f"Free some space or {HOW_TO_MOVE}, then repeat the command."
        ) from error


def free_bytes() -> int:
    """Less a margin, which the run folder may need."""
    disk = shutil.disk_usage(section("pixels"))
    return max(0, disk.free - min(_SPARE_BYTES, disk.total // 20))


def readable_size(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.1f} MB"
