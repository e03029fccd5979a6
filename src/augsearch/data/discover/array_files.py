"""Arrays that are described row by row in other files, as PatchCamelyon's `_x.h5` is by `_y.h5` and `_meta.csv`."""

import re
from pathlib import Path

from augsearch.data.catalog import Catalog, without_suffix
from augsearch.data.decode.arrays import KEY_ROLES
from augsearch.data.decode.format import Contents
from augsearch.data.discover.frames import Index
from augsearch.data.discover.tables.cells import as_table, read_rows
from augsearch.errors import InputError

_SLIDE_COLUMN = "wsi"


def array_words(name: str) -> tuple[str, ...]:
    """A file's name without the word that says which part of the data it holds."""
    words = re.findall("[a-z]+|[0-9]+", without_suffix(name).casefold())
    return tuple(word for word in words if word not in KEY_ROLES and word not in ("meta", "mask"))


def join_labels(catalog: Catalog, indexes: dict[str, Index]) -> None:
    """Gives the frames in `indexes` the labels and groups of the files that are named like theirs."""
    arrays = {
        path: index
        for path, index in indexes.items()
        if isinstance(index, Contents) and path.endswith((".h5", ".hdf5"))
    }
    images = {array_words(catalog.files[path].name): path for path in arrays if arrays[path].role == "image"}
    for path, labels in arrays.items():
        if labels.role == "label":
            if (home := images.get(array_words(catalog.files[path].name))) is None:
                raise InputError(
                    f"{path} holds labels, but no file of images is named like it. Give their folder."
                )
            _check_rows(path, len(labels.frames), home, arrays[home])
            frames = [
                frame._replace(label=row.label, group=frame.group or row.group)
                for frame, row in zip(arrays[home].frames, labels.frames, strict=True)
            ]
            arrays[home] = arrays[home]._replace(frames=frames, class_names=labels.class_names)
    for file in catalog.unclaimed("meta.csv") if images else ():
        (_, header), *rows = read_rows(Path(file.path))
        if (home := images.get(array_words(file.name))) and _SLIDE_COLUMN in header:
            _check_rows(file.path, len(rows), home, arrays[home])
            slides = as_table(Path(file.path), header, rows).columns[_SLIDE_COLUMN]
            frames = [
                frame._replace(group=slide or None)
                for frame, slide in zip(arrays[home].frames, slides, strict=True)
            ]
            arrays[home] = arrays[home]._replace(frames=frames)
            catalog.assign(file.path, "label")
    indexes |= arrays


def _check_rows(path: str, rows: int, home: str, images: Contents) -> None:
    if rows != len(images.frames):
        raise InputError(
            f"{path} has {rows:,} rows, but {home} has {len(images.frames):,} images. Give one each."
        )
