"""HDF5 arrays, named as in an npz file. The labels may have a file of their own, as PatchCamelyon's do."""

import bisect
import itertools
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from augsearch.data.catalog import Split, some, split_named
from augsearch.data.decode.arrays import (
    SPLIT_ORDER,
    as_labels,
    as_picture,
    column_names,
    group_names,
    holds_frames,
    key_role,
    unread_masks,
)
from augsearch.data.decode.format import (
    Contents,
    Format,
    Frame,
    Picture,
    UnreadableError,
    check_size,
    check_unpacked_size,
    require_extra,
)
from augsearch.errors import InputError
from augsearch.settings.data import DataSettings
from augsearch.sizes import Size

_BLOCK_BYTES = 16_000_000
_UNREAD_LABELS = "An array with a value for each image is not read. If it holds the labels, name it `labels`."

Arrays = dict[tuple[str, Split | None], Any]
"""By their role and split."""


@contextmanager
def _open(path: str) -> Iterator[tuple[Arrays, str | None]]:
    """Also a warning of an array that is not read."""
    require_extra("h5py", "hdf5", path)
    import h5py

    with h5py.File(path, "r", locking=False) as file:
        names: list[str] = []
        # Unlike indexing, this follows no link to another file.
        file.visit(names.append)
        found = {name: file[name] for name in names if isinstance(file[name], h5py.Dataset)}
        arrays: Arrays = {}
        for name, array in found.items():
            role = key_role(name) or key_role(name.rpartition("/")[2])
            if role and arrays.setdefault((role, split_named(name)), array) is not array:
                raise InputError(
                    f"{path} has several arrays of {role}: {some(found)}. Keep one for each split."
                )
        others = [array for array in found.values() if array not in arrays.values()]
        stacks = [array for array in others if array.ndim in (3, 4) and "mask" not in array.name]
        roles = {role for role, _ in arrays}
        if "images" not in roles and "mask" not in Path(path).name:
            if len(stacks) == 1 and all(split is None for _, split in arrays):
                arrays["images", None] = stacks[0]
            elif stacks or "labels" not in roles:
                raise UnreadableError(
                    f"has the keys {some(found, 10)}. Name the images `images` or `train_images`"
                )
        if any(array.external or array.is_virtual for array in arrays.values()):
            raise UnreadableError("keeps its values in other files. Copy them into it")
        check_unpacked_size(path, sum(array.nbytes for array in arrays.values()))
        lengths = {array.shape[:1] for (role, _), array in arrays.items() if role == "images"}
        if "labels" not in roles and any(array.shape in lengths for array in others):
            yield arrays, _UNREAD_LABELS
        else:
            yield arrays, unread_masks(found) if lengths else None


def _values(array: Any) -> NDArray[Any]:
    return np.array(array.asstr()[()], str) if array.dtype.kind in "OS" else np.asarray(array[()])


def _count(arrays: Arrays, split: Split | None, path: str) -> int | None:
    """None where the array is a single image."""
    images, labels = arrays["images", split], arrays.get(("labels", split))
    if images.ndim not in (2, 3, 4) or images.dtype.kind not in "buif":
        raise InputError(
            f"{path}: {images.name} is {images.dtype} {images.shape}. Images are numbers, as [N, H, W, C]."
        )
    has_a_label_each = labels is not None and labels.ndim < 3 and labels.shape[:1] == images.shape[:1]
    is_stack = images.ndim == 4 or (
        images.ndim == 3
        and (has_a_label_each or holds_frames(images.shape) or not images.name.endswith("image"))
    )
    is_stack &= not (images.ndim == 3 and images.shape[2] in (1, 3, 4))
    check_size(path, *sorted(images.shape[is_stack:], reverse=True))
    check_unpacked_size(path, 0, len(images) * is_stack)
    return len(images) if is_stack else None


def index(path: str, settings: DataSettings) -> Contents:
    with _open(path) as (arrays, warning):
        named = arrays.get(("class_names", None))
        class_names: Sequence[str] = [] if named is None else _values(named).astype(str).ravel().tolist()
        has_images = any(role == "images" for role, _ in arrays)
        frames: list[Frame] = []
        for split in SPLIT_ORDER:
            if ("images" if has_images else "labels", split) not in arrays:
                continue
            count = (_count(arrays, split, path) or 1) if has_images else len(arrays["labels", split])
            check_unpacked_size(path, 0, count)
            labels: Sequence[Any] = [None] * count
            groups: Sequence[str | None] = [None] * count
            if (array := arrays.get(("labels", split))) is not None:
                values = _one_each(array, count, path)
                labels = as_labels(values, class_names, f"{path}: {array.name}")
                class_names = column_names(values, class_names)
            if (array := arrays.get(("groups", split))) is not None:
                groups = group_names(_one_each(array, count, path), split)
            frames += [Frame(len(frames) + n, None, groups[n], split, labels[n]) for n in range(count)]
    return Contents(
        frames, class_names, warning, role="image" if has_images else "label" if frames else "sidecar"
    )


def _one_each(array: Any, count: int, path: str) -> NDArray[Any]:
    values = np.atleast_1d(_values(array))
    if values.size == count:
        return values.ravel()
    if values.ndim > 2 or (count == 1 and values.ndim == 2):
        raise InputError(
            f"{path}: {array.name} is a mask, and those are not read from HDF5. Save them as NIfTI or PNG."
        )
    if len(values) != count:
        raise InputError(
            f"{path}: {array.name} has the shape {array.shape}, but there are {count:,} images. Give one each."
        )
    return values


def decode(path: str, frames: Sequence[int | None], size: Size | None) -> Iterator[Picture]:
    wanted, first = [frame or 0 for frame in frames], 0
    with _open(path) as (arrays, _):
        for split in (split for split in SPLIT_ORDER if ("images", split) in arrays):
            images, count = arrays["images", split], _count(arrays, split, path)
            end = first + (count or 1)
            numbers = [
                n - first for n in wanted[bisect.bisect_left(wanted, first) : bisect.bisect_left(wanted, end)]
            ]
            if count is None:
                yield from (as_picture(images[()]) for _ in numbers)
            else:
                yield from _from_stack(images, numbers)
            first = end


def _from_stack(images: Any, numbers: Sequence[int]) -> Iterator[Picture]:
    """Many at a time, since a compressed chunk may span them."""
    step = _BLOCK_BYTES // (math.prod(images.shape[1:]) * images.dtype.itemsize) + 1
    for _, run in itertools.groupby(numbers, key=lambda number: number // step):
        inside = list(run)
        block = images[inside[0] : inside[-1] + 1]
        yield from (as_picture(block[number - inside[0]]) for number in inside)


FORMAT = Format((".h5", ".hdf5"), decode, index, whole_data_set=True)
