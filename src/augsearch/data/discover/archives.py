"""Tar and zip archives, unpacked once into the cache and then read as folders."""

import os
import shutil
import stat
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO

from augsearch.console import progress_bar
from augsearch.data import cache
from augsearch.errors import InputError

SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz")
MAX_BYTES = 200_000_000_000
MAX_MEMBERS = 5_000_000
MAX_RATIO = 100
ANY_RATIO_BYTES = 500_000_000

Members = Iterator[tuple[str, IO[bytes] | str]]
"""Each name with its content, or for a link, the path that it leads to from its own folder."""


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIXES) and path.is_file()


def check_unpacked_size(path: str | Path, size: int, members: int = 0) -> None:
    limit = min(MAX_BYTES, max(ANY_RATIO_BYTES, MAX_RATIO * Path(path).stat().st_size))
    if size > limit or members > MAX_MEMBERS:
        raise InputError(
            f"{path} unpacks past the limit for an archive of its size, which is {cache.readable_size(limit)} "
            f"in {MAX_MEMBERS:,} files. If you trust it, unpack it yourself and give the folder."
        )


def unpacked(path: Path) -> Path:
    """One folder for each archive: a changed archive takes the place of its earlier contents."""
    status = path.stat()
    version = cache.digest(status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    folder = cache.section("unpacked") / cache.digest(str(path.resolve()))
    stamp = folder.with_suffix(".version")
    with cache.locked(folder), cache.writing():
        if not (folder.exists() and stamp.exists() and stamp.read_text("ascii") == version):
            stamp.unlink(missing_ok=True)
            if folder.exists():
                shutil.rmtree(folder)
            try:
                with _explained(path, folder):
                    _unpack(path, folder)
            except BaseException:
                shutil.rmtree(folder, ignore_errors=True)
                raise
            stamp.write_text(version, "ascii")
    return folder


@contextmanager
def _explained(path: Path, folder: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (RuntimeError, OSError) as error:
        raise InputError(
            f"Cannot unpack {path} into {folder.parent} ({error}). Unpack it yourself and give the folder."
        ) from error
    # Besides their own errors, zipfile and tarfile raise whatever a damaged name or size leads to.
    except Exception as error:
        raise InputError(f"{path} is damaged or cut off ({error}). Copy it again.") from error


def _unpack(path: Path, folder: Path) -> None:
    folder.mkdir()
    members = _zip_members if path.suffix.lower() == ".zip" else _tar_members
    with path.open("rb") as file, progress_bar(f"Unpacking {path.name}", path.stat().st_size) as show:
        made, links = {folder}, {}
        for name, content in members(file, _size_guard(path)):
            parts = [part for part in PurePosixPath(name.replace("\\", "/")).parts if part.strip("/")]
            if not parts or ".." in parts or not folder.joinpath(*parts).is_relative_to(folder):
                raise InputError(f"{path} holds {name!r}, which points outside it. Pack it again without.")
            target = folder.joinpath(*parts)
            if target.parent not in made:
                target.parent.mkdir(parents=True, exist_ok=True)
                made.add(target.parent)
            if isinstance(content, str):
                links[target] = content
            else:
                with target.open("wb") as copy:
                    shutil.copyfileobj(content, copy)
            show(file.tell())
    _link(links, folder.resolve())


def _link(links: dict[Path, str], folder: Path) -> None:
    """Last, so that nothing is written through a link. One that leaves `folder` leads to nothing, and is listed."""
    for link, destination in links.items():
        if not os.path.lexists(link):
            home = link.parent.resolve()
            target = Path(os.path.normpath(home / destination))
            link.symlink_to(os.path.relpath(target, home) if target.is_relative_to(folder) else ".outside")


def _size_guard(path: Path) -> Callable[[int, int], None]:
    free = cache.free_bytes()

    def guard(size: int, members: int) -> None:
        check_unpacked_size(path, size, members)
        if size > free:
            raise InputError(
                f"{path} unpacks to more than the {cache.readable_size(free)} that are free in "
                f"{cache.cache_folder()}. Free some space or {cache.HOW_TO_MOVE}."
            )

    return guard


def _zip_members(file: IO[bytes], guard: Callable[[int, int], None]) -> Members:
    with zipfile.ZipFile(file) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
        guard(sum(member.file_size for member in members), len(members))
        for member in members:
            with archive.open(member) as stream:
                is_link = stat.S_ISLNK(member.external_attr >> 16)
                yield member.filename, os.fsdecode(stream.read(4096)).replace("\0", "") if is_link else stream


def _tar_members(file: IO[bytes], guard: Callable[[int, int], None]) -> Members:
    with tarfile.open(fileobj=file) as archive:
        size = 0
        for count, member in enumerate(archive, 1):
            size += member.size
            guard(size, count)
            if member.issym():
                yield member.name, member.linkname
            elif member.islnk():
                yield member.name, os.path.relpath(f"/{member.linkname}", f"/{member.name}/..")
            elif member.isfile() and (stream := archive.extractfile(member)):
                yield member.name, stream
