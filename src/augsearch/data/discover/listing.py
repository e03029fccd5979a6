"""From a path or a name to a catalog of its images."""

import functools
import os
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from augsearch.console import progress_bar
from augsearch.data import cache
from augsearch.data.catalog import SPLIT_WORDS, Catalog, Item, counted, some, split_named
from augsearch.data.dataset import Skipped
from augsearch.data.decode.format import (
    OWN_FILE,
    Format,
    UnreadableError,
    format_of,
    formats_by_suffix,
    reading,
)
from augsearch.data.discover import archives
from augsearch.data.discover.files import File, describe, list_files
from augsearch.data.discover.named import NAMED, fetched
from augsearch.data.parallel import batches, run_jobs
from augsearch.errors import InputError
from augsearch.paths import expanded
from augsearch.settings.data import DataSettings

_FOREIGN = (
    ".cr2", ".cr3", ".nef", ".arw", ".dng", ".raf", ".orf", ".rw2", ".czi", ".nd2", ".lif", ".svs", ".ndpi", ".nii",
    ".nii.gz", ".nrrd", ".mha", ".h5", ".hdf5", ".exr", ".jxl", ".fits",
)  # fmt: skip


def list_images(data: str | Path, settings: DataSettings) -> Catalog:
    path, name = _locate(data)
    if path.is_dir():
        root, (files, unreadable) = path, list_files(path)
    else:
        root, files, unreadable = path.parent, [describe(path.name, path.stat())], []
    catalog = Catalog(name, root, [], "", unreadable=unreadable)
    prefix = root.as_posix().rstrip("/") + "/"
    readable = _with_formats(catalog, files, prefix)
    catalog.signature = cache.digest(str(root), [file for file, _ in readable])
    catalog.private = any(format.private for _, format in readable)
    stacks = [prefix + file.name for file, format in readable if format.index]
    key = cache.digest("contents", catalog.signature, settings.fps, settings.stacks)
    indexes = iter(cache.remembered(key, lambda: _index_all(stacks, settings)) if stacks else ())
    for file, format in readable:
        item = Item(_as_text(file.name), prefix + file.name, changed=file.changed + file.size)
        if format.index:
            # A data set's file may be named after its split, as SVHN's train_32x32.mat is.
            item.split = split_named(file.name) if format.whole_data_set else None
            _add_frames(catalog, item, next(indexes))
        else:
            catalog.items.append(item)
    if not catalog.items:
        raise _nothing_found(data, catalog)
    return catalog


def _as_text(name: str) -> str:
    """The same on every system: macOS takes accents apart, and Linux allows names that are not text at all."""
    return (
        name if name.isascii() else unicodedata.normalize("NFC", os.fsencode(name).decode(errors="replace"))
    )


def _locate(data: str | Path) -> tuple[Path, str]:
    path = expanded(data).absolute()
    if not str(data) or not path.exists():
        if str(data) in NAMED:
            return fetched(str(data)), str(data)
        raise InputError(
            f"{str(data)!r} does not exist. Give a folder, a file, or one of: {', '.join(NAMED)}."
        )
    if path.is_dir():
        return path.resolve(), path.resolve().name
    name = path.stem.removesuffix(".tar")
    return (archives.unpacked(path) if archives.is_archive(path) else path.parent.resolve() / path.name), name


def _with_formats(catalog: Catalog, files: Sequence[File], prefix: str) -> list[tuple[File, Format]]:
    readable = []
    for file in files:
        format = format_of(prefix + file.name)
        if format is None:
            catalog.other_files.append(file.name)
        elif file.size == 0:
            catalog.unreadable.append(Skipped(file.name, "is empty"))
        else:
            readable.append((file, format))
    if foreign := [name for name in catalog.other_files if name.lower().endswith(_FOREIGN)]:
        catalog.left_out += [Skipped(name, "has a format that is not read") for name in foreign]
        catalog.warnings.append(
            f"Left out {counted(len(foreign), 'file')} of a format that is not read. Convert to TIFF or PNG."
        )
    whole = [file.name for file, format in readable if format.whole_data_set]
    if whole and len(whole) < len(readable):
        catalog.left_out += [Skipped(name, "is a data set of its own") for name in whole]
        catalog.warnings.append(
            f"Read the image files, and not {counted(len(whole), 'data set')} beside them. To read one, give its path."
        )
        return [(file, format) for file, format in readable if not format.whole_data_set]
    # The parts of one data set differ in a split's name or a number: train_32x32.mat, data_batch_2.
    kinds = {_kind(file.name, format) for file, format in readable if format.whole_data_set}
    if len(kinds) > 1:
        raise InputError(f"{catalog.root} holds several data sets: {some(whole)}. Give the path of one.")
    return readable


def _kind(name: str, format: Format) -> object:
    if format.names:
        return format.decode
    words = re.findall("[a-z]+", name.rpartition("/")[2].casefold())
    return tuple(word for word in words if word not in (*SPLIT_WORDS, "extra"))


def _index_all(paths: Sequence[str], settings: DataSettings) -> list[Any]:
    indexes: list[Any] = []
    with progress_bar("Listing frames", len(paths)) as show:
        for found in run_jobs(functools.partial(_index, settings=settings), batches(paths)):
            indexes += found
            show(len(indexes))
    return indexes


def _index(paths: Sequence[str], settings: DataSettings) -> list[Any]:
    """Each file's contents, or the reason why it has none."""
    found: list[Any] = []
    for path in paths:
        format = format_of(path)
        assert format is not None
        assert format.index is not None
        try:
            with reading(path):
                contents = format.index(path, settings)
            found.append(contents if contents.frames else "holds no frames")
        except UnreadableError as error:
            found.append(str(error))
    return found


def _add_frames(catalog: Catalog, file: Item, index: Any) -> None:
    if isinstance(index, str):
        catalog.unreadable.append(Skipped(file.name, index))
        return
    frames, class_names, guess, length = index
    if length:
        catalog.lengths[file.path] = length
    if guess and guess not in catalog.warnings:
        catalog.warnings.append(guess)
    items = [Item(file.name, file.path, *frame) for frame in frames]
    for item in items:
        item.split, item.changed = item.split or file.split, file.changed
        if item.group == OWN_FILE:
            item.group = file.name.rpartition(".")[0] or file.name
    catalog.items += items
    catalog.class_names = catalog.class_names or tuple(class_names)
    label = next((item.label for item in items if item.label is not None), None)
    if isinstance(label, str):
        catalog.task = "multiclass"
    elif label is not None:
        catalog.task = "multilabel"
        catalog.class_names = catalog.class_names or tuple(map(str, range(len(label))))
        if len(catalog.class_names) != len(label):
            raise InputError(
                f"{file.path} has {len(label)} label columns for {len(catalog.class_names)} classes."
            )


def _nothing_found(data: str | Path, catalog: Catalog) -> InputError:
    if catalog.unreadable:
        reasons = some(f"{skipped.path} {skipped.reason}" for skipped in catalog.unreadable)
        return InputError(f"No image in {data} can be read: {reasons}.")
    others = catalog.other_files
    found = (
        f"It holds {counted(len(others), 'other file')} ({some(others, 3)})." if others else "It is empty."
    )
    return InputError(
        f"Found no images in {data}. {found} Give the path of an archive itself, a label table with --labels, "
        f"and images as: {' '.join(sorted(formats_by_suffix()))}."
    )
