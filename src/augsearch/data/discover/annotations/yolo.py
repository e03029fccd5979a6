"""YOLO's text files: one for each image, with a line for each box or polygon."""

import json
import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from augsearch.data.catalog import SPLIT_WORDS, Catalog, File, Split
from augsearch.data.discover.annotations.objects import Annotated, Annotations, check_size, namesakes
from augsearch.data.discover.tables.cells import read_text
from augsearch.errors import InputError

_NAME_LISTS = ("classes.txt", "obj.names", "classes.names", "_darknet.labels", "labels.txt")
_OVERHANG = 1.5
"""Coordinates are shares of a side, and tools let them stray a little past it."""
_MOST_SETTINGS_BYTES = 1_000_000

Rows = list[list[float]]


def read(catalog: Catalog, files: Sequence[File]) -> Annotations:
    images = {item.path: item.name for item in catalog.items if item.frame is None}
    texts = namesakes(
        images,
        [
            file
            for file in files
            if file.name.lower().endswith(".txt") and Path(file.name).name not in _NAME_LISTS
        ],
    )
    filled = [file for file, _ in texts if file.size]
    tried = [_rows(file) for file in filled[:: len(filled) // 20 + 1]]
    if 2 * sum(isinstance(rows, list) and bool(rows) for rows in tried) <= sum(map(bool, tried)):
        return Annotations()
    described, settings = _description([*files, *catalog.unclaimed(".yaml", ".yml", *_NAME_LISTS)])
    names = settings.get("names", {})
    names = {
        str(n): str(name) for n, name in (names.items() if isinstance(names, dict) else enumerate(names))
    }
    annotations = Annotations(files=described, class_order=list(names.values()))
    for file, path in texts:
        rows = _rows(file)
        if isinstance(rows, int):
            raise InputError(
                f"{file.path}, line {rows}, is not a class's number and coordinates from 0 to 1, as in the other "
                "YOLO files. Correct or remove it."
            )
        # Small objects are drawn last, since they stand in front of or lie on large ones.
        rows.sort(key=lambda row: -math.prod(max(row[n::2]) - min(row[n::2]) for n in (1, 2)))
        numbers = [f"{row[0]:.0f}" for row in rows]
        if names and (unnamed := set(numbers) - names.keys()):
            raise InputError(
                f"{file.path} has the class {min(unnamed)}, which {described[0].path} lacks. Add its name."
            )
        are_polygons = [
            "kpt_shape" not in settings and len(row) > 6 and len(row) % 2 and max(row[1:]) <= _OVERHANG
            for row in rows
        ]
        shapes = [
            json.dumps([row[1:]]) if is_one else None for row, is_one in zip(rows, are_polygons, strict=True)
        ]
        annotations.images[path] = Annotated([names.get(number, number) for number in numbers], shapes)
        annotations.files.append(file)
    # An image without a file shows nothing, unless its folder is mostly not annotated yet.
    homes = {path: name.rpartition("/")[0] for path, name in images.items()}
    sizes, done = Counter(homes.values()), Counter(homes[path] for path in annotations.images)
    for path, home in homes.items():
        if 2 * done[home] >= sizes[home]:
            found = annotations.images.get(path, Annotated([]))
            annotations.images[path] = found._replace(split=_split(home, settings))
    return annotations


def _rows(file: File) -> Rows | int:
    """Or the number of the first line that is not YOLO's."""
    rows = []
    for number, line in enumerate(read_text(check_size(file)).splitlines(), 1):
        try:
            row = [float(cell.replace(",", ".")) for cell in line.split()]
        except ValueError:
            return number
        if row:
            if (
                len(row) < 5
                or row[0] < 0
                or row[0] % 1
                or not all(abs(value) <= _OVERHANG for value in row[1:5])
            ):
                return number
            rows.append(row)
    return rows


def _description(files: Sequence[File]) -> tuple[list[File], dict[str, Any]]:
    """The file that names the classes, if there is one, and its settings."""
    import yaml

    small = [file for file in files if file.size < _MOST_SETTINGS_BYTES]
    for file in (file for file in small if file.name.lower().endswith((".yaml", ".yml"))):
        try:
            # As text, so that a class called `no` is not false.
            settings = yaml.load(read_text(Path(file.path)), yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError) as error:
            raise InputError(
                f"{file.path} is not valid YAML ({' '.join(str(error).split())}). Correct it."
            ) from None
        names = settings.get("names") if isinstance(settings, dict) else None
        listed = list(names.values()) if isinstance(names, dict) else names
        if isinstance(listed, list) and all(isinstance(name, str) for name in listed):
            return [file], settings
    for file in (file for file in small if Path(file.name).name in _NAME_LISTS):
        return [file], {"names": [line.strip() for line in read_text(Path(file.path)).strip().splitlines()]}
    return [], {}


def _split(folder: str, settings: dict[str, Any]) -> Split | None:
    """Where only one of the settings `train`, `val` and `test` names the folder."""
    splits = set()
    for key in settings.keys() & SPLIT_WORDS.keys():
        for path in settings[key] if isinstance(settings[key], list) else [settings[key]]:
            if isinstance(path, str) and folder:
                ours, theirs = f"/{folder}", "/" + path.replace("\\", "/").strip("./")
                splits |= {SPLIT_WORDS[key]} if ours.endswith(theirs) or theirs.endswith(ours) else set()
    return splits.pop() if len(splits) == 1 else None
