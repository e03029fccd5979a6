"""Bringing every picture to the data set's one size, channel count and intensity scale."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from augsearch.data.format import Picture, Size, UnreadableError

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_HEADROOM = 0.001


@dataclass(frozen=True)
class Form:
    """What the cache holds."""

    size: Size
    channels: int
    dtype: str
    scale: tuple[float, float]
    scale_is_set: bool = False
    """Whether the user gave the scale, which then overrules what files say."""

    @property
    def shape(self) -> tuple[int, int, int]:
        return (self.channels, *self.size)


def own_range(picture: Picture) -> tuple[float, float] | None:
    """Black and white, where the file or its depth leaves no doubt."""
    return picture.shown_range or {"uint8": (0, 255), "bool": (0, 1)}.get(picture.values.dtype.name)


def fitting_range(values: NDArray[Any], whole_numbers: bool) -> tuple[float, float]:
    """For unsigned whole numbers, the fewest bits that hold them. A few hot pixels do not count."""
    values = values[np.isfinite(values)]
    if not values.size:
        return 0, 1
    low, high = (float(end) for end in np.quantile(values, [_HEADROOM, 1 - _HEADROOM], method="nearest"))
    if low == high:
        low, high = float(values.min()), float(values.max())
    if low >= 0 and (whole_numbers or high <= 1):
        top = 2 ** max(1, int(high).bit_length()) - 1
        # Thermal cameras and the like use a narrow band of their range, far from 0.
        if low == high or high - low > top / 16:
            return 0, top
    return (low, high) if low < high else (min(low, 0), max(high, 0))


def conform(picture: Picture, form: Form) -> tuple[NDArray[Any], int]:
    """[C, H, W] as the cache holds it, and how many of the picture's values were NaN or infinite."""
    values = picture.values
    if values.shape[2] != form.channels and not {values.shape[2], form.channels} <= {1, 3}:
        if (values.shape[2], form.channels) != (4, 3):
            raise UnreadableError(f"has {values.shape[2]} channels, but most images have {form.channels}")
        values = values[..., :3]
    plain = values.dtype == np.uint8 and picture.shown_range is None and not picture.inverted
    if plain and form.dtype == "uint8" and not form.scale_is_set and values.shape[2] in (1, 3):
        return _conform_bytes(values, form), 0
    low, high = _range_of(picture, form)
    unit = (values.astype(np.float32) - np.float32(low)) / np.float32(high - low)
    missing = ~np.isfinite(unit)
    unit = np.where(missing, np.float32(0), np.clip(1 - unit if picture.inverted else unit, 0, 1))
    if (unit.shape[2], form.channels) == (3, 1):
        unit = (unit @ _LUMA)[..., None]
    bands = np.moveaxis(unit, -1, 0)
    if bands.shape[1:] != form.size:
        bands = np.stack([np.asarray(_resized(Image.fromarray(band), form.size)) for band in bands])
    bands = np.broadcast_to(np.clip(bands, 0, 1), form.shape)
    if form.dtype != "float32":
        bands = np.rint(bands * np.iinfo(form.dtype).max)
    return bands.astype(form.dtype), int(missing.sum())


def _range_of(picture: Picture, form: Form) -> tuple[float, float]:
    if form.scale_is_set:
        return form.scale
    if own := own_range(picture):
        return own
    if form.dtype == "uint8":
        # A deep stray among 8-bit images would be white on their scale.
        return fitting_range(picture.values.ravel(), picture.values.dtype.kind != "f")
    return form.scale


def _conform_bytes(values: NDArray[Any], form: Form) -> NDArray[Any]:
    if values.shape != (*form.size, form.channels):
        image = Image.fromarray(values[..., 0] if values.shape[2] == 1 else values)
        values = np.atleast_3d(_resized(image, form.size).convert("L" if form.channels == 1 else "RGB"))
    return values.transpose(2, 0, 1)


def _resized(image: Image.Image, size: Size) -> Image.Image:
    """The whole picture, antialiased: nothing is cropped or padded."""
    return image.resize((size[1], size[0]), Image.Resampling.BILINEAR, reducing_gap=3)
