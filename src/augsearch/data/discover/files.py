"""The files below a folder, and which of them operating systems, editors and archivers left behind."""

import os
import re
import stat
import unicodedata
from pathlib import Path

from augsearch.data.cache import SECTIONS
from augsearch.data.catalog import File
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


_LEFT_BEHIND = "is hidden, or was left behind by a system, an editor or an archiver"
_BACKUPS = (".bak", ".tmp", ".swp", ".orig", ".part", ".crdownload", ":zone.identifier")


def is_litter(name: str) -> bool:
    return name.lower() in _LITTER or bool(_LITTER_PATTERN.fullmatch(name))


def describe(name: str, path: str, status: os.stat_result) -> File:
    # Copying tools restore the time of modification, but not that of the last change.
    return File(name, path, status.st_size, status.st_mtime_ns + status.st_ctime_ns)


def list_files(root: Path, prefix: str = "") -> tuple[list[File], list[Skipped]]:
    """In an order that is the same on every system. Links are followed, except in circles.

    Litter has its role, and every other file none yet. Names begin with `prefix`.
    """
    files: list[File] = []
    unreadable: list[Skipped] = []

    def visit(folder: str, prefix: str, ancestors: frozenset[Path]) -> None:
        real = Path(folder).resolve()
        if real in ancestors:
            return
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            unreadable.append(Skipped(prefix or ".", f"cannot be listed: {error.strerror}"))
            return
        for entry in entries:
            name, path = prefix + _as_text(entry.name), folder + entry.name
            try:
                if is_litter(entry.name) or entry.name.lower().endswith(_BACKUPS):
                    files.extend(_litter(name, path, entry.is_dir(follow_symlinks=False)))
                elif not entry.is_dir():
                    is_regular = stat.S_ISREG((status := entry.stat()).st_mode)
                    files.extend([describe(name, path, status)] if is_regular else _litter(name, path, False))
                elif _is_ours(Path(path)):
                    files.append(
                        File(f"{name}/", path, role="litter", passed_over="is a folder of augsearch's own")
                    )
                else:
                    visit(f"{path}/", f"{name}/", ancestors | {real})
            except OSError as error:
                reason = "is a link to nothing" if entry.is_symlink() else f"cannot be read: {error.strerror}"
                files.append(File(name, path, passed_over=reason))
                unreadable.append(Skipped(name, reason))

    visit(root.as_posix().rstrip("/") + "/", prefix, frozenset(root.resolve().parents))
    return files, unreadable


def _litter(name: str, path: str, is_folder: bool) -> list[File]:
    paths = [f"{home}/{each}" for home, _, names in os.walk(path) for each in names] if is_folder else [path]
    return [
        File(name + _as_text(each[len(path) :]), each, role="litter", passed_over=_LEFT_BEHIND)
        for each in sorted(paths)
    ]


def _as_text(name: str) -> str:
    """The same on every system: macOS takes accents apart, and Linux allows names that are not text at all."""
    return (
        name if name.isascii() else unicodedata.normalize("NFC", os.fsencode(name).decode(errors="replace"))
    )


def _is_ours(folder: Path) -> bool:
    """A run folder or a part of the cache, which the user may have put among the data."""
    if folder.name in (f"augsearch-{section}" for section in SECTIONS):
        return True
    return all((folder / marker).exists() for marker in _RUN_MARKERS)
