"""A torch Dataset or arrays, written once into the cache as files and a table, and then read as any folder is."""

import csv
import hashlib
import itertools
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import tifffile
from numpy.typing import NDArray

from augsearch.console import progress_bar
from augsearch.data import cache
from augsearch.data.discover.tables.columns import is_missing
from augsearch.data.source import Source
from augsearch.errors import InputError
from augsearch.images import as_array, planes_of

_TABLE = "labels.csv"


class _Sample(NamedTuple):
    image: NDArray[Any]
    label: NDArray[Any] | None
    """A class, a row of 0 and 1, or a mask."""
    group: object


def source_in_cache(data: Any, labels: Any, masks: Any, groups: Any, test: Any, *, no_labels: bool) -> Source:
    """Each of `labels`, `masks` and `groups` is None, or has an entry for each image of `data`."""
    if labels is not None and masks is not None:
        raise InputError("Give labels or masks, and not both.")
    samples = [("train", _samples(data, masks if labels is None else labels, groups))]
    if test is not None:
        samples.append(("test", _samples(*(test if isinstance(test, tuple) else (test,)))))
    classes = _class_names(getattr(data, "classes", ()) if labels is None else ())
    section = cache.section("unpacked")
    with cache.writing(), tempfile.TemporaryDirectory(dir=section) as scratch:
        written = Path(scratch, "set")
        each = ((split, sample) for split, part in samples for sample in part)
        digest, columns = _write(written / "arrays", each, _length(data), classes, test is not None)
        # Its name becomes that of the run folder.
        name = (written / "arrays").rename(written / f"arrays-{digest[:8]}").name
        with cache.locked(section / digest):
            if not (section / digest).exists():
                written.rename(section / digest)
    folder = section / digest / name
    return Source(
        folder,
        folder / _TABLE if len(columns) > 1 else None,
        no_labels,
        None,
        "group" if "group" in columns else None,
    )


def _class_names(classes: Iterable[object]) -> list[str]:
    names: list[str] = []
    for index, name in enumerate(map(_as_cell, map(str, classes))):
        names.append(f"{name} ({index})" if name in names else name)
    return names


def _as_cell(text: str) -> str:
    """So that a table's reader takes it for one name, and not for a list or an empty cell."""
    return f"({text})" if is_missing(text.strip()) else re.sub("[|;]", "/", text)


def _length(data: Any) -> int:
    if not (hasattr(data, "__len__") and hasattr(data, "__getitem__")) or len(data) == 0:
        raise InputError(
            f"data must be a path, a name, an array, or a Dataset with a length above 0; got {type(data).__name__}."
        )
    return len(data)


def _samples(data: Any, labels: Any = None, groups: Any = None) -> Iterator[_Sample]:
    count = _length(data)
    for name, values in (("labels and masks", labels), ("group_by", groups)):
        if values is not None and (isinstance(values, str | Path) or len(values) != count):
            given = values if isinstance(values, str | Path) else f"{len(values):,}"
            raise InputError(
                f"With data in memory, {name} need an entry for each of its {count:,} images; got {given}."
            )
    if isinstance(data, Mapping | pd.DataFrame):
        raise InputError(
            f"data must give an image for each index, which a {type(data).__name__} does not. Pass the images."
        )
    first, again = (planes_of(_image_and_label(data[0])[0]) for _ in range(2))
    if not np.array_equal(first, again):
        raise InputError(
            "The Dataset gives other pixels each time. Remove its random transforms: augsearch adds its own."
        )
    # By position, which indexing a filtered pandas column is not.
    given_labels, given_groups = (
        itertools.repeat(None)
        if values is None
        else iter(values.to_numpy() if hasattr(values, "iloc") else values)
        for values in (labels, groups)
    )
    if groups is not None and pd.isna(np.asarray(groups, dtype=object)).any():
        raise InputError("group_by lacks a group for some images. Give each one, or leave those images out.")
    for index in range(count):
        image, label = _image_and_label(data[index])
        label = label if labels is None else next(given_labels)
        yield _Sample(
            planes_of(image), None if label is None else as_array(label).squeeze(), next(given_groups)
        )


def _image_and_label(item: Any) -> tuple[Any, Any]:
    if isinstance(item, Mapping):
        if "image" not in item:
            raise InputError(
                f"An item that is a dict needs the key 'image', and may have 'label' or 'mask'; got {list(item)}."
            )
        return item["image"], item.get("label", item.get("mask"))
    image, label, *_ = (*item, None) if isinstance(item, tuple | list) else (item, None)
    return image, label


def _write(
    folder: Path, samples: Iterator[tuple[str, _Sample]], count: int, classes: list[str], has_test: bool
) -> tuple[str, list[str]]:
    hashed, rows = hashlib.sha256(), []
    (folder / "images").mkdir(parents=True)
    with progress_bar("Reading the Dataset", count) as show:
        for index, (split, (image, label, group)) in enumerate(samples):
            row = {"file": _save_image(folder, index, image)} | ({"split": split} if has_test else {})
            if label is not None and label.ndim >= 2:
                _save_mask(folder, index, label)
                hashed.update(label.tobytes())
            elif label is not None:
                row |= _label_cells(label, classes)
            rows.append(row | ({} if group is None else {"group": str(as_array(group))}))
            hashed.update(repr((image.shape, image.dtype, rows[-1])).encode() + image.tobytes())
            show(min(index + 1, count))
    columns = list(dict.fromkeys(name for row in rows for name in row))
    if len(columns) > 1:
        with (folder / _TABLE).open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, columns)
            writer.writeheader()
            # Where only one of the data and the test set has groups, the other's images are a group each.
            writer.writerows(({"group": row["file"]} if "group" in columns else {}) | row for row in rows)
    return hashed.hexdigest()[:32], columns


def _save_image(folder: Path, index: int, planes: NDArray[Any]) -> str:
    """An npy file is quicker, and a TIFF can say that its axis is one of bands."""
    name = f"images/{index:09}"
    if len(planes) in (1, 3):
        np.save(folder / f"{name}.npy", planes[0] if len(planes) == 1 else planes.transpose(1, 2, 0))
        return f"{name}.npy"
    tifffile.imwrite(folder / f"{name}.tif", planes, photometric="minisblack", planarconfig="separate")
    return f"{name}.tif"


def _save_mask(folder: Path, index: int, mask: NDArray[Any]) -> None:
    if mask.ndim > 2 or (mask != mask.astype(np.int32)).any():
        raise InputError(
            f"A mask must be [H, W] of whole class numbers, got {mask.dtype} {list(mask.shape)}."
        )
    (folder / "masks").mkdir(exist_ok=True)
    np.save(folder / "masks" / f"{index:09}.npy", mask.astype(np.int32))


def _label_cells(label: NDArray[Any], classes: list[str]) -> dict[str, str]:
    """-1 and NaN mean that there is no label, as in scikit-learn."""

    def cell(value: Any) -> str:
        if pd.isna(value) or value == -1:
            return ""
        return (
            str(int(value))
            if isinstance(value, bool | int | float) and value == int(value)
            else _as_cell(str(value))
        )

    if label.ndim == 1:
        names = classes if len(classes) == len(label) else range(len(label))
        return {f"class {name}": cell(value) for name, value in zip(names, label.tolist(), strict=True)}
    text = cell(label.item())
    is_named = text.isdecimal() and int(text) < len(classes)
    return {"label": classes[int(text)] if is_named else text}
