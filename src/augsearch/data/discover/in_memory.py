"""A torch Dataset or arrays. The pixels go into the cache, and the rest becomes the rows of a catalog as it is.

The rows are kept beside the pixels, so that `explain` can open a run's data again.
"""

import hashlib
import itertools
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import tifffile
from numpy.typing import NDArray

from augsearch.console import progress_bar
from augsearch.data import cache
from augsearch.data.catalog import Label, Split, some
from augsearch.data.dataset import UNKNOWN
from augsearch.data.decode.arrays import as_tags
from augsearch.data.discover.saved_rows import ROWS, Row, SavedRows
from augsearch.data.source import Source
from augsearch.errors import InputError
from augsearch.images import as_array, planes_of


class _Sample(NamedTuple):
    image: NDArray[Any]
    label: NDArray[Any] | None
    """A class, a row of 0 and 1, or a mask."""
    group: object


def source_in_cache(data: Any, labels: Any, masks: Any, groups: Any, test: Any, *, no_labels: bool) -> Source:
    """Each of `labels`, `masks` and `groups` is None, or has an entry for each image of `data`."""
    if labels is not None and masks is not None:
        raise InputError("Give labels or masks, and not both.")
    samples: list[tuple[Split | None, Iterator[_Sample]]] = [
        (None if test is None else "train", _samples(data, masks if labels is None else labels, groups))
    ]
    if test is not None:
        samples.append(("test", _samples(*(test if isinstance(test, tuple) else (test,)))))
    features = getattr(data, "features", None)
    declared = (
        getattr(features.get("label"), "names", ())
        if isinstance(features, Mapping)
        else getattr(data, "classes", ())
    )
    classes = _class_names(declared if labels is None else ())
    each = ((split, sample) for split, part in samples for sample in part)
    folder = kept_in_cache(lambda folder: _write(folder, each, _length(data), classes))
    # The rows hold the groups, and the files' numbers must suggest no others.
    return Source(folder, folder / ROWS, no_labels, group_by="none")


def kept_in_cache(write: Callable[[Path], str]) -> Path:
    """`write` fills a new folder, and returns a digest of its content."""
    section = cache.section("unpacked")
    with cache.writing(), tempfile.TemporaryDirectory(dir=section) as scratch:
        written = Path(scratch, "set")
        (written / "arrays").mkdir(parents=True)
        digest = write(written / "arrays")
        # Its name becomes that of the run folder.
        name = (written / "arrays").rename(written / f"arrays-{digest[:8]}").name
        with cache.locked(section / digest):
            if not (section / digest).exists():
                written.rename(section / digest)
    return section / digest / name


def _class_names(classes: Iterable[object]) -> list[str]:
    names: dict[str, None] = {}
    for index, name in enumerate(map(str, classes)):
        names[f"{name} ({index})" if name in names else name] = None
    return list(names)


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
    folder: Path, samples: Iterator[tuple[Split | None, _Sample]], count: int, classes: list[str]
) -> str:
    hashed, rows = hashlib.sha256(), []
    columns: list[str] = []
    (folder / "images").mkdir()
    with progress_bar("Reading the Dataset", count) as show:
        for index, (split, (image, label, group)) in enumerate(samples):
            row = Row(
                _save_image(folder, index, image), split, None if group is None else str(as_array(group))
            )
            if label is not None and label.ndim >= 2:
                row = row._replace(mask=_save_mask(folder, index, label))
                hashed.update(label.tobytes())
            elif label is not None and label.ndim == 1:
                columns = columns or (
                    classes if len(classes) == len(label) else list(map(str, range(len(label))))
                )
                row = row._replace(label=_tags(label, columns))
            elif label is not None:
                row = row._replace(label=_class(label.item(), classes))
            rows.append(row)
            hashed.update(repr((image.shape, image.dtype, row)).encode() + image.tobytes())
            show(min(index + 1, count))
    kinds = {"mask" if row.mask else type(row.label) for row in rows} - {type(None)}
    if len(kinds) > 1:
        raise InputError(
            "The labels are of several kinds. Give every image a class, a row of 0 and 1, or a mask."
        )
    SavedRows(rows, columns).write(folder)
    return cache.digest(hashed.digest(), columns)


def _save_image(folder: Path, index: int, planes: NDArray[Any]) -> str:
    """An npy file is quicker, and a TIFF can say that its axis is one of bands."""
    name = f"images/{index:09}"
    if len(planes) in (1, 3):
        np.save(folder / f"{name}.npy", planes[0] if len(planes) == 1 else planes.transpose(1, 2, 0))
        return f"{name}.npy"
    tifffile.imwrite(folder / f"{name}.tif", planes, photometric="minisblack", planarconfig="separate")
    return f"{name}.tif"


def _save_mask(folder: Path, index: int, mask: NDArray[Any]) -> str:
    if mask.ndim > 2 or (mask != mask.astype(np.int32)).any():
        raise InputError(
            f"A mask must be [H, W] of whole class numbers, got {mask.dtype} {list(mask.shape)}."
        )
    (folder / "masks").mkdir(exist_ok=True)
    np.save(folder / (name := f"masks/{index:09}.npy"), mask.astype(np.int32))
    return name


def _tags(flags: NDArray[Any], columns: list[str]) -> Label | None:
    marks = np.where(pd.isna(flags), UNKNOWN, flags.astype(object))
    if len(flags) != len(columns) or not set(marks) <= {0, 1, UNKNOWN}:
        raise InputError(
            f"Several labels for an image are a row of 0, 1 or -1 (unknown) for each class, got {some(flags, 8)}."
        )
    return as_tags(marks, columns)


def _class(value: Any, classes: list[str]) -> str | None:
    """-1 and NaN mean that there is no label, as in scikit-learn."""
    if pd.isna(value) or value in (UNKNOWN, ""):
        return None
    if not isinstance(value, int | float):
        return value.decode() if isinstance(value, bytes) else str(value)
    if value % 1:
        raise InputError(f"The label {value} is a measurement, not a class. Give whole numbers or names.")
    return classes[int(value)] if 0 <= value < len(classes) else str(int(value))
