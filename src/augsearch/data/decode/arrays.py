"""Stacks of images and their labels, as array files hold them."""

import functools
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from augsearch.data.catalog import SPLIT_WORDS, Label, Split, Tags
from augsearch.data.dataset import UNKNOWN
from augsearch.data.decode.format import Picture
from augsearch.errors import InputError

MOST_BANDS = 32
"""More pages than this, with nothing to say what they are, count as frames."""
KEY_ROLES = {
    **dict.fromkeys(["images", "image", "imgs", "img", "x", "data", "arr"], "images"),
    **dict.fromkeys(["labels", "label", "y", "targets", "target"], "labels"),
    **dict.fromkeys(["groups", "group"], "groups"),
    **dict.fromkeys(["classnames", "classes", "labelnames", "targetnames", "listclasses"], "class_names"),
}
SPLIT_ORDER: tuple[Split | None, ...] = (None, "train", "validation", "test")
"""In which the frames of a file with an array for each split are numbered."""


def band_axis(shape: Sequence[int]) -> int:
    """Of three axes, the first or the last: the one that leaves a square, or else the shorter."""
    first, middle, last = shape
    if (first == middle) != (middle == last):
        return 2 if first == middle else 0
    return 0 if first < last and last not in (3, 4) else 2


def holds_frames(shape: Sequence[int]) -> bool:
    """Whether three unnamed axes are [N, H, W], and not one image with bands."""
    first, middle, last = shape
    if band_axis(shape) == 0:
        return first > MOST_BANDS
    return last > MOST_BANDS and first != middle and first >= last


def as_picture(image: NDArray[Any]) -> Picture:
    """From [H, W], [H, W, C] or [C, H, W]."""
    return Picture(np.moveaxis(image, band_axis(image.shape), -1) if image.ndim == 3 else image[..., None])


def key_role(key: str) -> str | None:
    """What the array of that name holds: `images`, `labels`, `groups` or `class_names`."""
    name = "".join(word for word in re.findall("[a-z]+", key.lower()) if word not in (*SPLIT_WORDS, "set"))
    return "labels" if key == "arr_1" else KEY_ROLES.get(name or "images")


def unread_masks(keys: Iterable[str]) -> str | None:
    """A warning, if one of the arrays is named like masks."""
    if not any(re.search("mask|seg|(?<![a-z])gt|truth", key.lower()) for key in keys):
        return None
    return "An array of masks is not read. To judge policies by them, save images and masks as PNG or NIfTI files."


def group_names(groups: NDArray[Any], split: Split | None) -> list[str]:
    # Numbers often start again in each split; names do not.
    prefix = f"{split} " if split and groups.dtype.kind not in "US" else ""
    return [prefix + name for name in groups.astype(str).ravel().tolist()]


def column_names(labels: NDArray[Any], class_names: Sequence[str]) -> Sequence[str]:
    """The classes of an array of labels, where it declares them. Columns without names are numbered."""
    return class_names or (_numbers(labels.shape[1]) if labels.ndim == 2 and labels.shape[1] > 1 else ())


@functools.lru_cache(maxsize=1)
def _numbers(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(count)))


def as_tags(row: NDArray[Any], class_names: Sequence[str]) -> Tags | None:
    """From 1, 0 or UNKNOWN for each class."""
    present, unknown = (
        [class_names[n] for n in np.flatnonzero(row == mark).tolist()] for mark in (1, UNKNOWN)
    )
    return None if len(unknown) == len(row) else Tags.of(present, unknown)


def as_labels(values: NDArray[Any], class_names: Sequence[str], where: str) -> list[Label | None]:
    """Class numbers (negative or NaN for none), names, or rows of 0 and 1."""
    if values.ndim == 2 and values.shape[1] > 1:
        if not np.isin(values, (0, 1, UNKNOWN)).all():
            raise InputError(f"{where} has several columns, so each value must be 0, 1 or -1 (unknown).")
        if class_names and len(class_names) != values.shape[1]:
            raise InputError(f"{where} has {values.shape[1]} label columns for {len(class_names)} classes.")
        return [as_tags(row, column_names(values, class_names)) for row in values]
    if values.size != len(values):
        raise InputError(
            f"{where} has the shape {values.shape}. Give [N] classes or [N, classes] of 0 and 1."
        )
    if values.dtype.kind in "US":
        return [name or None for name in values.ravel().astype(str).tolist()]
    numbers = np.nan_to_num(values.ravel().astype(float), nan=UNKNOWN)
    if (numbers % 1).any():
        raise InputError(f"{where} holds fractions. Labels must be classes: whole numbers or names.")
    if class_names and numbers.max(initial=0) >= len(class_names):
        raise InputError(f"{where} holds class {numbers.max():g}, but only {len(class_names)} are named.")
    whole = numbers.astype(int).tolist()
    return [None if n < 0 else class_names[n] if class_names else str(n) for n in whole]
