"""Images that a program hands over: PIL images, NumPy arrays with channels last, and tensors with channels first."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from augsearch.errors import InputError

# Another library's resize may overshoot by a rounding error.
_OVERSHOOT = 1e-4
_USUAL_CHANNELS, _CLEARLY_A_SIDE = (1, 3), 16


def is_tensor(value: object) -> bool:
    return hasattr(value, "detach")


def as_array(value: Any) -> NDArray[Any]:
    """A palette image gives its indices."""
    if is_tensor(value):
        value = value.detach().cpu()
        return np.asarray(value.float() if value.is_floating_point() else value)
    return np.asarray(value)


def planes_of(image: Any) -> NDArray[Any]:
    """One image as [C, H, W]: uint8, uint16, or float32 in 0..1."""
    if isinstance(image, Image.Image):
        is_deep = image.mode in ("I", "F") or image.mode.startswith("I;16")
        image = np.asarray(
            image if is_deep else image.convert("L" if image.mode in ("1", "L", "LA") else "RGB")
        )
    if not (is_tensor(image) or isinstance(image, np.ndarray)):
        raise InputError(f"An image must be a PIL image, an array or a tensor, got {type(image).__name__}.")
    values = as_array(image)
    if values.ndim not in (2, 3) or 0 in values.shape:
        raise InputError(f"An image must have 2 or 3 axes, none of them empty, got {list(values.shape)}.")
    planes = values[None] if values.ndim == 2 else values if is_tensor(image) else values.transpose(2, 0, 1)
    check_layout(planes.shape, is_tensor=is_tensor(image))
    if planes.dtype.kind == "f":
        check_range(float(planes.min()), float(planes.max()))
        return planes.clip(0, 1).astype(np.float32)
    if planes.dtype.kind != "u" or planes.dtype.itemsize > 2:
        raise InputError(f"Images must be uint8, uint16 or float in 0..1, got {planes.dtype}. Convert them.")
    return planes.astype(planes.dtype.newbyteorder("="), order="C")


def check_layout(shape: tuple[int, ...], *, is_tensor: bool) -> None:
    """`shape` is [C, H, W] as it was understood."""
    channels, height, width = shape
    if channels >= _CLEARLY_A_SIDE and (width if is_tensor else height) in _USUAL_CHANNELS:
        rule = "Tensors have their channels before" if is_tensor else "NumPy arrays have their channels after"
        raise InputError(
            f"{rule} the height and the width, so this image would have {channels} channels of {height}x{width}. "
            "Move the axis."
        )


def check_range(low: float, high: float) -> None:
    if not -_OVERSHOOT <= low <= high <= 1 + _OVERSHOOT:
        raise InputError(
            f"Float images must lie in 0..1, but these run from {low:g} to {high:g}. Divide 0..255 by "
            "255, replace NaN, and standardise after augmenting rather than before."
        )
