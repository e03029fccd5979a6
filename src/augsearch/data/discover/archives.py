"""Files that hold other files, unpacked once into the cache and then read as folders."""

import gzip
import os
import shutil
import stat
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath

from augsearch.console import progress_bar
from augsearch.data import cache
from augsearch.data.decode.format import check_unpacked_size
from augsearch.errors import InputError

SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz")
_BLOCK_BYTES = 2**24

Unpacker = Callable[[Path, Path], None]
"""Writes a file's contents into an empty folder."""


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIXES) and path.is_file()


def unpacked(path: Path, unpack: Unpacker | None = None) -> Path:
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
                    folder.mkdir()
                    (unpack or _unpack_archive)(path, folder)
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
    except gzip.BadGzipFile as error:
        raise InputError(f"{path} is damaged or cut off ({error}). Copy it again.") from error
    except (RuntimeError, OSError) as error:
        raise InputError(
            f"Cannot unpack {path} into {folder.parent} ({error}). Unpack it yourself and give the folder."
        ) from error
    # Besides their own errors, zipfile and tarfile raise whatever a damaged name or size leads to.
    except Exception as error:
        raise InputError(f"{path} is damaged or cut off ({error}). Copy it again.") from error


def gunzip(path: Path, folder: Path) -> None:
    guard = size_guard(path)
    with gzip.open(path) as packed, (folder / path.stem).open("wb") as copy:
        while block := packed.read(_BLOCK_BYTES):
            guard(copy.tell() + len(block), 1)
            copy.write(block)


def _unpack_archive(path: Path, folder: Path) -> None:
    links: dict[str, str] = {}
    guard = size_guard(path)
    with path.open("rb") as file, progress_bar(f"Unpacking {path.name}", path.stat().st_size) as show:

        def zip_files(archive: zipfile.ZipFile) -> Iterator[zipfile.ZipInfo]:
            guard(sum(member.file_size for member in archive.infolist()), len(archive.infolist()))
            for member in archive.infolist():
                member.filename = _inside(member.filename, path)
                if stat.S_ISLNK(member.external_attr >> 16):
                    links[member.filename] = os.fsdecode(archive.open(member).read(4096)).replace("\0", "")
                elif not member.is_dir():
                    yield member
                show(file.tell())

        def tar_files(archive: tarfile.TarFile) -> Iterator[tarfile.TarInfo]:
            size = 0
            for count, member in enumerate(archive, 1):
                guard(size := size + member.size, count)
                member.name = _inside(member.name, path)
                if member.issym():
                    links[member.name] = member.linkname
                elif member.islnk():
                    links[member.name] = os.path.relpath(f"/{member.linkname}", f"/{member.name}/..")
                elif member.isfile():
                    member.mode, member.mtime = 0o644, 0
                    yield member
                show(file.tell())

        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(file) as zipped:
                zipped.extractall(folder, zip_files(zipped))
        else:
            with tarfile.open(fileobj=file) as tarred:
                # Python has this filter since 3.11.4. Only plain files inside the folder get this far.
                tarred.extraction_filter = getattr(tarfile, "data_filter", None)
                tarred.extractall(folder, tar_files(tarred))
    _link({folder / name: destination for name, destination in links.items()}, folder.resolve())


def _inside(name: str, archive: Path) -> str:
    """With forward slashes, which some Windows tools do not write."""
    plain = name.replace("\\", "/").lstrip("/") or "./"
    if ".." in plain.split("/") or PurePath(plain).drive:
        raise InputError(f"{archive} holds {name!r}, which points outside it. Pack it again without.")
    return plain


def _link(links: dict[Path, str], folder: Path) -> None:
    """Last, so that nothing is written through a link. One that leaves `folder` leads to nothing, and is listed."""
    for link, destination in links.items():
        if not os.path.lexists(link) and (home := link.parent.resolve()).is_relative_to(folder):
            home.mkdir(parents=True, exist_ok=True)
            target = Path(os.path.normpath(home / destination))
            link.symlink_to(os.path.relpath(target, home) if target.is_relative_to(folder) else ".outside")


def size_guard(path: Path) -> Callable[[int, int], None]:
    """Refuses so many bytes in so many files, if they are past the limit or the free space."""
    free = cache.free_bytes()

    def guard(size: int, members: int) -> None:
        check_unpacked_size(path, size, members)
        if size > free:
            raise InputError(
                f"{path} unpacks to more than the {cache.readable_size(free)} that are free in "
                f"{cache.cache_folder()}. Free some space or {cache.HOW_TO_MOVE}."
            )

    return guard
