"""Text files that list the images of each split, as Pascal VOC's `ImageSets/Segmentation/val.txt` does."""

import re
from collections import defaultdict
from pathlib import Path

from augsearch.data.catalog import SPLIT_WORDS, Catalog, File, Split, some
from augsearch.data.dataset import Skipped
from augsearch.data.discover.pairing import folder_words
from augsearch.data.discover.tables.cells import MAX_BYTES, read_text
from augsearch.data.discover.tables.finding import LABEL_LIST
from augsearch.data.discover.tables.matching import FileFinder
from augsearch.data.groups.paths import recording_folders
from augsearch.errors import InputError
from augsearch.settings.data import DataSettings
from augsearch.wording import counted

_FILLERS = {"list", "lists", "split", "set", "ids", "id", "files", "images", "names"}
_PRECEDENCE = ("trainval", "train", "validation", "test")
"""An image in several lists goes to the last, so that no test image is trained on."""

Lines = list[tuple[int, str, list[str]]]
"""Each line's number and text, and the paths of the files that it fits."""


def read_split_lists(catalog: Catalog, settings: DataSettings) -> dict[str, str]:
    """Returns the class that the lists give each file, by its path."""
    lists = _lists(catalog)
    if not lists or settings.split_column == "none":
        return {}
    finder, frames = FileFinder(catalog.items), defaultdict(list)
    for item in catalog.items:
        frames[item.path].append(item)
    folders: dict[str, list[tuple[File, str, Lines]]] = defaultdict(list)
    units = _units(catalog, settings)
    for file, kind in lists:
        lines = _lines(file, finder, units)
        if any(paths for *_, paths in lines):
            # Folds have a folder each, or a number, as in trainlist01.txt.
            folder, _, name = file.name.rpartition("/")
            folders["/".join(filter(None, [folder, *re.findall("[0-9]+", name)]))].append((file, kind, lines))
    chosen = [each for folder in _chosen(catalog, folders, settings) for each in folders[folder]]
    for file, kind, lines in sorted(chosen, key=lambda each: _PRECEDENCE.index(each[1])):
        split: Split = SPLIT_WORDS[kind]
        catalog.assign(file.path, "label")
        for number, text, paths in lines:
            fitting = paths if len(paths) < 2 else [path for path in paths if frames[path][0].split == split]
            if paths and not fitting:
                raise InputError(
                    f"{file.path}, line {number}: {text!r} could be {some(frames[path][0].name for path in paths)}. "
                    "Write the path with its folder, or ignore the lists with --set split_column=none."
                )
            for item in (item for path in fitting for item in frames[path]):
                # A folder for validation says more than a list of all that is not tested on.
                item.split = item.split if kind == "trainval" and item.split == "validation" else split
                item.group = item.group or (text[:-1] if text.endswith("/") else None)
        if missing := [(number, text) for number, text, paths in lines if not paths]:
            catalog.warnings.append(
                f"The list of the {split} split has {counted(len(missing), 'line')} with no file."
            )
            catalog.left_out += [
                Skipped(text, f"line {number} of {Path(file.path).name} names it, but it is missing")
                for number, text in missing
            ]
    return _classes([lines for *_, lines in chosen])


def _lists(catalog: Catalog) -> list[tuple[File, str]]:
    """Each with its split. `tiles-train.txt` is one, unlike the `cat_train.txt` beside `dog_train.txt` in VOC."""
    families: dict[tuple[str, ...], list[tuple[File, str]]] = defaultdict(list)
    for file in catalog.unclaimed(".txt"):
        words = [
            word for word in folder_words(Path(file.name).stem) if word not in _FILLERS and not word.isdigit()
        ]
        named = "".join(word for word in words if word in SPLIT_WORDS)
        if named in SPLIT_WORDS and file.size <= MAX_BYTES:
            family = tuple(word for word in words if word not in SPLIT_WORDS)
            families[family].append((file, named if named == "trainval" else SPLIT_WORDS[named]))
    if () in families or len(families) != 1:
        return families[()]
    ((family, lists),) = families.items()
    # Those named after labels are read as tables.
    is_divided = len({kind for _, kind in lists}) > 1 and not LABEL_LIST.search(" ".join(family))
    return lists if is_divided else []


def _units(catalog: Catalog, settings: DataSettings) -> dict[str, set[str]]:
    """The files below each name of a folder, where the folders can be videos or patients and are no classes."""
    units: dict[str, set[str]] = defaultdict(set)
    if any(item.split for item in catalog.items) or settings.folders == "classes":
        return units
    if catalog.task == "segmentation" or settings.folders != "auto" or recording_folders(catalog):
        for item in catalog.items:
            for part in item.name.split("/")[:-1]:
                units[part].add(item.path)
    return units


def _lines(file: File, finder: FileFinder, units: dict[str, set[str]]) -> Lines:
    """A line is a name, or begins with one. That of a folder stands for a line for each of its files."""
    found: Lines = []
    for number, line in enumerate(read_text(Path(file.path)).splitlines(), 1):
        if (text := line.strip()) and not text.startswith("#"):
            first = re.split(r"[\s,;]", text)[0]
            names = (text, text.rsplit(None, 1)[0], first)
            paths = next(
                filter(
                    None, (find(name) for find in (finder.ending_in, finder.moved_from) for name in names)
                ),
                [],
            )
            unit = next((name for name in names if name in units), None)
            if unit and not paths:
                found += [(number, f"{unit}/", [path]) for path in sorted(units[unit])]
            else:
                found.append((number, text, paths))
    return found


def _chosen(
    catalog: Catalog, folders: dict[str, list[tuple[File, str, Lines]]], settings: DataSettings
) -> list[str]:
    """The folders whose lists count. Those of several tasks or folds divide the same images in other ways."""
    usual = "Segmentation" if catalog.task == "segmentation" else "Main"
    for asked in (settings.split_column, usual):
        if named := [folder for folder in folders if asked and f"/{folder}".endswith(f"/{asked}")]:
            return named
    splits: dict[str, tuple[str, str]] = {}
    for folder, lists in folders.items():
        for path, kind in (
            (path, kind) for _, kind, lines in lists for *_, paths in lines for path in paths[:1]
        ):
            earlier, home = splits.setdefault(path, (kind, folder)) if kind != "trainval" else (kind, folder)
            if earlier != kind and home != folder:
                raise InputError(
                    f"The lists in {some(folders)} split the images in different ways. Choose some with "
                    f"--set split_column={Path(home).name or home}, or ignore them with --set split_column=none."
                )
    return list(folders)


def _classes(lists: list[Lines]) -> dict[str, str]:
    """By path, where every line ends in a class's number, as Caffe's lists do."""
    lines = [(text.split(), paths) for each in lists for _, text, paths in each if len(paths) == 1]
    labelled = {paths[0]: cells[1] for cells, paths in lines if len(cells) > 1 and cells[1].isdecimal()}
    return labelled if 1 < len(set(labelled.values())) < len(labelled) else {}
