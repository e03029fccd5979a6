"""Which file a table's cell names."""

import unicodedata
from collections.abc import Sequence

from augsearch.data.catalog import Item
from augsearch.data.decode.format import formats_by_suffix


class FileFinder:
    """Matches the ends of paths, in any letter case, with either slash, with or without the extension."""

    def __init__(self, items: Sequence[Item]) -> None:
        self._by_end: dict[str, list[str]] = {}
        self._by_name: dict[str, list[str]] = {}
        self._depths: set[int] = set()
        self._paths: dict[str, list[str]] = {}
        for path, name in {item.path: item.name for item in items}.items():
            self._paths[path] = _parts(path)
            self._by_name.setdefault("/".join(_parts(name)), []).append(path)

    def ending_in(self, cell: str) -> list[str]:
        """The files whose paths end in the whole cell."""
        parts = _parts(cell)
        if not parts:
            return []
        if len(parts) not in self._depths:
            self._depths.add(len(parts))
            for path, own in self._paths.items():
                if len(own) >= len(parts):
                    self._by_end.setdefault("/".join(own[-len(parts) :]), []).append(path)
        key = "/".join(parts)
        return _closest(self._by_name.get(key) or self._by_end.get(key, []), cell)

    def moved_from(self, cell: str) -> list[str]:
        """The files whose whole name below the data's folder ends the cell: the table was written elsewhere."""
        parts = _parts(cell)
        found = (self._by_name.get("/".join(parts[start:])) for start in range(1, len(parts)))
        return _closest(next(filter(None, found), []), cell)

    def names_a_file(self, cell: str) -> bool:
        return bool(self.ending_in(cell) or self.moved_from(cell))


def _parts(path: str) -> list[str]:
    text = unicodedata.normalize("NFC", path).casefold().replace("\\", "/")
    stem, dot, suffix = text.rpartition(".")
    if dot + suffix in formats_by_suffix():
        text = stem
    return [part for part in text.split("/") if part not in ("", ".", "..")]


def _closest(paths: list[str], cell: str) -> list[str]:
    """Of files that differ only in case or extension, those spelt as in the cell."""
    if len(paths) < 2:
        return paths
    name = "/" + cell.replace("\\", "/").removeprefix("./").lstrip("/")
    return [
        path for path in paths if name in (path[-len(name) :], path.rpartition(".")[0][-len(name) :])
    ] or paths
