"""Which file a table's cell names."""

import bisect
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cached_property

from augsearch.data.catalog import Catalog, File, Item, split_named, without_suffix
from augsearch.data.decode.format import formats_by_suffix

_CELLS_TRIED = 300
_NEARLY_ALL = 0.8


class FileFinder:
    """Matches the ends of paths, in any letter case, with either slash, with or without the extension."""

    def __init__(self, items: Sequence[Item], folder: str = "") -> None:
        """Names are taken to be relative to `folder`, which ends in a slash."""
        self._by_end: dict[str, list[str]] = {}
        self._by_name: dict[str, list[str]] = {}
        self._depths: set[int] = set()
        self._paths: dict[str, list[str]] = {}
        self.items = items
        for path, item in {item.path: item for item in items}.items():
            # No file bears the name of an image with several, and a shard's lie in the cache.
            self._paths[path] = _parts(item.name if item.bands or ".parquet/" in item.name else path)
            self._by_name.setdefault("/".join(_parts(item.name.removeprefix(folder))), []).append(path)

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


class Finders:
    """Where `train/` and `test/` both have a 0001.png, a table means the one in its own folder or split."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    @cached_property
    def everywhere(self) -> FileFinder:
        return FileFinder(self._catalog.items)

    @cached_property
    def _sorted(self) -> list[Item]:
        return sorted(self._catalog.items, key=lambda item: item.name)

    def below(self, folder: str) -> list[Item]:
        ends = (bisect.bisect_left(self._sorted, folder + end, key=lambda item: item.name) for end in "/0")
        return self._sorted[slice(*ends)]

    def nearest(self, file: File) -> Iterator[FileFinder]:
        """Of the images in the file's folder, of those in the split that it is named after, and of all."""
        folder, _, name = file.name.rpartition("/")
        if folder and (inside := self.below(folder)):
            yield FileFinder(inside, f"{folder}/")
        split = split_named(name) or split_named(folder)
        if split and (inside := self._catalog.inside(split)):
            yield FileFinder(inside)
        yield self.everywhere

    def for_file(self, file: File, cells: Sequence[str]) -> FileFinder:
        """The nearest that knows nearly as many of the `cells` as any does."""
        tried = cells[:: len(cells) // _CELLS_TRIED + 1]
        hits = []
        for finder in self.nearest(file):
            hits.append((sum(map(finder.names_a_file, tried)), finder))
            if hits[-1][0] == len(tried):
                break
        most = max(count for count, _ in hits)
        return next((finder for count, finder in hits if count > _NEARLY_ALL * most), hits[-1][1])


def _parts(path: str) -> list[str]:
    text = unicodedata.normalize("NFC", path).casefold().replace("\\", "/")
    if text.removeprefix(stem := without_suffix(text)) in formats_by_suffix():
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
