"""Stacks of images and their labels, as array files hold them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from augsearch.data.catalog import Label
from augsearch.data.dataset import UNKNOWN
from augsearch.data.decode.format import Picture
from augsearch.errors import InputError

MOST_BANDS = 32
"""More pages than this, with nothing to say what they are, count as frames."""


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


def as_labels(values: NDArray[Any], class_names: Sequence[str], where: str) -> list[Label | None]:
    """Class numbers (negative or NaN for none), names, or rows of 0 and 1."""
    if values.ndim == 2 and values.shape[1] > 1:
        if not np.isin(values, (0, 1, UNKNOWN)).all():
            raise InputError(f"{where} has several columns, so each value must be 0, 1 or -1 (unknown).")
        return list(values.astype(int).tolist())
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
