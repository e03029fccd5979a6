"""Stacks of images and their labels, as array files hold them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from augsearch.data.catalog import Label
from augsearch.data.dataset import UNKNOWN
from augsearch.data.format import Picture
from augsearch.errors import InputError


def as_picture(image: NDArray[Any]) -> Picture:
    """[H, W], [H, W, C] or [C, H, W]: the channels are last, unless the first axis is the shorter."""
    if image.ndim == 3 and image.shape[0] < image.shape[2] and image.shape[2] not in (3, 4):
        image = np.moveaxis(image, 0, -1)
    return Picture(np.atleast_3d(image))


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
