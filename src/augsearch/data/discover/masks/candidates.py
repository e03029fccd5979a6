"""The sets of files that may be masks, by their names and by a look at some of each."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

from augsearch.data.catalog import Catalog, Item
from augsearch.data.discover.looks import Look, holds_pictures, look_at
from augsearch.data.discover.pairing import IMAGE_WORD, MASK_WORD, folder_words, parse

Frames = list[Item]
"""The rows of one file."""

_NEGATED_FOLDER = re.compile(f"(^|/)(no|non|not|un|without)[-_ ]?({MASK_WORD.pattern})(/|$)", re.IGNORECASE)
_COMMON = 1 / 200
"""A word in fewer of the paths names one image or class, and not a sort of file."""
_MOST_SORTS = 400
_FILES_TRIED = 4
_MOST_NUMBERED_KINDS = 4


@dataclass(eq=False)
class Sort:
    """Files whose paths differ only in numbers and rare words."""

    files: list[Frames]
    is_named: bool
    """Whether a word in their paths speaks of masks."""
    is_plainly_named: bool = False
    """Whether they lie in a folder such as `masks`, and other files in one such as `images`."""
    numbered_at: int | None = None
    """The word, counted from the end of a name, whose number alone tells them from their images."""
    look: Look | None = None
    """Of the most varied of those that were looked at."""


def by_file(items: list[Item]) -> list[Frames]:
    files = defaultdict(list)
    for item in items:
        files[item.path].append(item)
    return list(files.values())


def mask_sorts(catalog: Catalog, files: list[Frames]) -> list[Sort]:
    """Those that are named like masks and are no photographs, and those that hold few values."""
    names = [parse(frames[0].name) for frames in files]
    folders = [frames[0].name.rpartition("/")[0] for frames in files]
    in_folder = Counter(folders)
    counts = Counter(word for name in names for word in {*name.folders, *name.stem})
    parts: Counter[str] = Counter()
    for folder, count in in_folder.items():
        parts.update(dict.fromkeys(folder.split("/"), count))
    fewest = max(2, _COMMON * len(files))
    # A word in every path, as in Kvasir-SEG/, tells no files apart. Nor does `mask` beside `no_mask`.
    are_classes = any(map(_NEGATED_FOLDER.search, in_folder))
    mask_words = {
        word for word, n in counts.items() if n < len(files) and MASK_WORD.fullmatch(word) and not are_classes
    }
    common = {word for word, count in counts.items() if count >= fewest and not word.isdigit()} | mask_words
    homes = {
        folder: tuple(part if parts[part] >= fewest else "" for part in folder.split("/"))
        for folder in in_folder
    }
    roles = {folder: _folder_role(folder) for folder in in_folder}
    sorts: dict[object, Sort] = {}
    for frames, name, folder in zip(files, names, folders, strict=True):
        words = tuple(word for word in (*name.folders, *name.stem) if word in common)
        is_named = not mask_words.isdisjoint(words)
        key = homes[folder], words, frames[0].name.rpartition(".")[2]
        if key not in sorts:
            sorts[key] = Sort([], is_named, is_named and roles[folder] == "masks")
        sorts[key].files.append(frames)
    has_images = "images" in roles.values()
    found = []
    for sort in sorted(sorts.values(), key=lambda sort: (not sort.is_named, -len(sort.files)))[:_MOST_SORTS]:
        sort.is_plainly_named &= has_images
        if _may_be_masks(catalog, sort):
            found.append(sort)
        elif not sort.is_named:
            found += [part for part in _by_number(sort) if _may_be_masks(catalog, part)]
    # Where the images hold few values too, as drawings do, only names can tell.
    if sum(len(sort.files) for sort in found) == len(files):
        found = [sort for sort in found if sort.is_named]
    return found if sum(len(sort.files) for sort in found) < len(files) else []


def _by_number(sort: Sort) -> list[Sort]:
    """`5_0.png` and `5_1.png` are of two sorts, if that place holds only a few numbers."""
    stems = [parse(frames[0].name).stem for frames in sort.files]
    length = min(map(len, stems))
    numbers = {place: {stem[place] for stem in stems} for place in range(-1, -length - 1, -1) if length > 1}
    places = [
        place
        for place, found in numbers.items()
        if 1 < len(found) <= min(_MOST_NUMBERED_KINDS, len(stems) / 2) and all(map(str.isdigit, found))
    ]
    if not places:
        return []
    place = min(places, key=lambda place: len(numbers[place]))
    parts = {number: Sort([], False, numbered_at=place) for number in sorted(numbers[place])}
    for frames, stem in zip(sort.files, stems, strict=True):
        parts[stem[place]].files.append(frames)
    return list(parts.values())


def _folder_role(folder: str) -> str | None:
    """By the last word of the innermost folder that has a telling one."""
    for part in reversed(folder.split("/")):
        *_, word = "", *(word for word in folder_words(part) if word not in ("tr", "ts", "dir", "class"))
        if IMAGE_WORD.fullmatch(word) or MASK_WORD.fullmatch(word):
            return "images" if IMAGE_WORD.fullmatch(word) else "masks"
    return None


def _may_be_masks(catalog: Catalog, sort: Sort) -> bool:
    if not holds_pictures(sort.files[0][0].path):
        return False
    # Many masks are empty, so the largest file comes first.
    largest = max(sort.files, key=lambda frames: catalog.files[frames[0].path].size)
    step = len(sort.files) // (_FILES_TRIED - 1) + 1
    looks = []
    for frames in (largest, *sort.files[step // 2 :: step]):
        if look := look_at(catalog, frames):
            looks.append(look)
            if not sort.is_named and look.kind not in ("blank", "regions"):
                return False
            if sort.numbered_at and look.is_noisy:
                return False
    sort.look = max(looks, key=lambda look: look.values, default=None)
    if sort.is_named:
        return sort.is_plainly_named or any(look.kind != "photograph" for look in looks)
    return bool(looks)
