"""The rows of files that can hold several images: videos, volumes, stacks and arrays."""

import functools
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, get_args

from augsearch.console import progress_bar
from augsearch.data import cache
from augsearch.data.catalog import Catalog, Item, Split, Tags, split_named, without_suffix
from augsearch.data.dataset import Skipped
from augsearch.data.decode.format import (
    OWN_FILE,
    Contents,
    Format,
    Frame,
    UnreadableError,
    format_of,
    reading,
)
from augsearch.data.parallel import batches, run_jobs
from augsearch.errors import InputError
from augsearch.settings.data import DataSettings

Index = Contents | str
"""A file's contents, or the reason why it has none."""


def index_files(paths: Sequence[str], signature: str, settings: DataSettings) -> dict[str, Index]:
    """`signature` changes when the files do."""

    def index_all() -> list[Index]:
        indexes: list[Index] = []
        with progress_bar("Listing frames", len(paths)) as show:
            for found in run_jobs(functools.partial(_index, settings=settings), batches(paths)):
                indexes += found
                show(len(indexes))
        return indexes

    key = cache.digest("contents", signature, settings.fps, settings.stacks)
    return dict(zip(paths, map(_from_json, cache.remembered(key, index_all) if paths else ()), strict=True))


def _index(paths: Sequence[str], settings: DataSettings) -> list[Index]:
    found: list[Index] = []
    for path in paths:
        format = format_of(path)
        assert format is not None
        assert format.index is not None
        try:
            with reading(path):
                contents = format.index(path, settings)
            found.append(contents if contents.frames or contents.role != "image" else "holds no frames")
        except UnreadableError as error:
            found.append(str(error))
    return found


def _from_json(index: Any) -> Index:
    if isinstance(index, str):
        return index
    frames = [
        Frame(number, time, group, split, Tags(*map(tuple, label)) if isinstance(label, list) else label)
        for number, time, group, split, label in index[0]
    ]
    return Contents(frames, *index[1:])


def frames_of(
    catalog: Catalog, file: Item, format: Format, index: Index, parts: Collection[str]
) -> list[Item]:
    """`parts` name the files that others read their bands from."""
    if not isinstance(index, str) and index.role == "band" and Path(file.path).name not in parts:
        index = "is part of a series whose first channel is missing, or whose files were renamed"
    if isinstance(index, str):
        catalog.unreadable.append(Skipped(file.name, index))
        return []
    if index.role != "image":
        catalog.assign(file.path, index.role, "holds no array of images" if index.role == "sidecar" else None)
        return []
    if index.length:
        catalog.lengths[file.path] = index.length
    if index.guess and index.guess not in catalog.warnings:
        catalog.warnings.append(index.guess)
    # A data set's file may be named after its split, as SVHN's train_32x32.mat is.
    split = split_named(file.name) if format.whole_data_set else None
    items = [Item(file.name, file.path, *frame, changed=file.changed) for frame in index.frames]
    for item in items:
        item.split = item.split or split
        if item.group == OWN_FILE:
            item.group = without_suffix(file.name)
    catalog.class_names = catalog.class_names or tuple(index.class_names)
    label = next((item.label for item in items if item.label is not None), None)
    if label is not None:
        catalog.task = "multiclass" if isinstance(label, str) else "multilabel"
    if isinstance(label, Tags):
        catalog.classes_are_columns = True
        if set(catalog.class_names) != set(index.class_names):
            raise InputError(
                f"{file.path} has other label columns than the files before it. Give all the same."
            )
    return items


def group_by_position(catalog: Catalog, indexes: dict[str, Index]) -> None:
    """Where the files are too few to fill the splits, their fields of view are the groups."""
    if len({item.path for item in catalog.items}) < len(get_args(Split)):
        for item in catalog.items:
            if isinstance(index := indexes.get(item.path), Contents) and index.positions:
                item.group = f"{item.group} position {index.positions[item.frame or 0] + 1}"
