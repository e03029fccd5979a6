"""The files below a folder, without what operating systems, editors and archivers leave behind."""

import os
import re
import stat
from pathlib import Path
from typing import NamedTuple

from augsearch.data.cache import SECTIONS
from augsearch.data.dataset import Skipped

_LITTER = {
    "__macosx", "__pycache__", "@eadir", "#recycle", "$recycle.bin", "recycler", "system volume information",
    "lost+found", "thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r", "dicomdir", "_vti_cnf",
    "pax_global_header", "network trash folder", "temporary items", "__history",
}  # fmt: skip
_LITTER_PATTERN = re.compile(
    r"(\.|~\$|@__).*|.*~|#.*#|PaxHeaders?(\.[0-9]+)?|(?i:found)\.[0-9]{3}", re.DOTALL
)
_RUN_MARKERS = ("run.json", "trials.jsonl")


class File(NamedTuple):
    name: str
    """Below the root, with forward slashes."""
    size: int
    changed: int


def is_litter(name: str) -> bool:
    return name.lower() in _LITTER or bool(_LITTER_PATTERN.fullmatch(name))


def describe(name: str, status: os.stat_result) -> File:
    # Copying tools restore the time of modification, but not that of the last change.
    return File(name, status.st_size, status.st_mtime_ns + status.st_ctime_ns)


def list_files(root: Path) -> tuple[list[File], list[Skipped]]:
    """In an order that is the same on every system. Links are followed, except in circles."""
    files: list[File] = []
    unreadable: list[Skipped] = []

    def visit(folder: Path, prefix: str, ancestors: frozenset[Path]) -> None:
        real = folder.resolve()
        if real in ancestors:
            return
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            unreadable.append(Skipped(prefix or ".", f"cannot be listed: {error.strerror}"))
            return
        for entry in entries:
            if is_litter(entry.name):
                continue
            try:
                if entry.is_dir():
                    if not _is_ours(Path(entry.path)):
                        visit(Path(entry.path), f"{prefix}{entry.name}/", ancestors | {real})
                elif stat.S_ISREG((status := entry.stat()).st_mode):
                    files.append(describe(prefix + entry.name, status))
            except OSError as error:
                reason = "is a link to nothing" if entry.is_symlink() else f"cannot be read: {error.strerror}"
                unreadable.append(Skipped(prefix + entry.name, reason))

    visit(root, "", frozenset(root.resolve().parents))
    return files, unreadable


def _is_ours(folder: Path) -> bool:
    """A run folder or a part of the cache, which the user may have put among the data."""
    if folder.name in (f"augsearch-{section}" for section in SECTIONS):
        return True
    return all((folder / marker).exists() for marker in _RUN_MARKERS)
