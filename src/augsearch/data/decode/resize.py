"""Bringing every picture to the data set's one size, channel count and intensity scale."""

import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from augsearch.data.dataset import Task
from augsearch.data.decode.format import Picture, UnreadableError
from augsearch.data.decode.formats.photo import without_alpha
from augsearch.data.letterbox import fitted_size, padded, without_blank_margins
from augsearch.settings.data import DataSettings
from augsearch.sizes import Size
from augsearch.wording import counted

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_HEADROOM = 0.001
_LARGEST_MEASURED = 1e38
_RANGES = {np.dtype(np.uint8).char: (0, 255), np.dtype(bool).char: (0, 1)}


ScaleOrigin = Literal["files", "values", "user"]
Fit = Literal["pad", "trim", "stretch"]


@dataclass(frozen=True)
class Form:
    """What the cache holds."""

    size: Size
    channels: int
    dtype: str
    scale: tuple[float, float]
    scale_from: ScaleOrigin = "files"
    """The user's scale overrules all that files say; one fitted to the values overrules only their depth."""
    fit: Fit = "pad"
    """For a picture of another aspect. `trim` pads too, after it has cut off blank margins."""

    def content_size(self, stored: Size) -> Size:
        """Of a picture in the cache, without its padding."""
        return self.size if self.fit == "stretch" else fitted_size(stored, self.size)

    @property
    def shape(self) -> tuple[int, int, int]:
        return (self.channels, *self.size)

    @property
    def bytes(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize

    @property
    def white(self) -> int:
        return 1 if self.dtype == "float32" else int(np.iinfo(self.dtype).max)


class Resized(NamedTuple):
    image: NDArray[Any]
    """[C, H, W], as the cache holds it."""
    content_size: Size
    """Without the padding."""
    missing: int = 0
    """How many values stood for "no data"."""
    clipped: float = 0
    """The share of the values that lay outside the data set's scale."""


def fit_for(settings: DataSettings, task: Task) -> Fit:
    """A mask may give a blank margin a class, so its image keeps it."""
    return "trim" if settings.resize == "pad" and task != "segmentation" else settings.resize


def own_range(picture: Picture) -> tuple[float, float] | None:
    """Black and white, where the file or its depth leaves no doubt."""
    return picture.shown_range or _RANGES.get(picture.values.dtype.char)


def depth_range(picture: Picture) -> tuple[float, float] | None:
    return None if picture.bits is None else (0, 2**picture.bits - 1)


def _is_missing(values: NDArray[Any]) -> NDArray[np.bool_]:
    """NaN, infinity, or the largest float, with which map software marks "no data"."""
    present: NDArray[np.bool_] = np.abs(values) < _LARGEST_MEASURED
    return ~present


def fitting_range(values: NDArray[Any]) -> tuple[float, float]:
    """For whole numbers from 0, the fewest bits that hold them. A few hot pixels do not count."""
    values = values[~_is_missing(values)]
    if not values.size:
        return 0, 1
    low, high = (float(end) for end in np.quantile(values, [_HEADROOM, 1 - _HEADROOM], method="nearest"))
    if low == high:
        low, high = float(values.min()), float(values.max())
    if low >= 0 and not (values % 1).any():
        top = 2 ** max(1, int(high).bit_length()) - 1
        # Thermal cameras and the like use a narrow band of their range, far from 0.
        if low == high or high - low > top / 16:
            return 0, top
    elif low >= 0 and high <= 1 and (high > 0.25 or low == high):
        return 0, 1
    return (low, high) if low < high else (min(low, 0), max(high, 0))


def resize(picture: Picture, form: Form) -> Resized:
    values = picture.values
    size = form.content_size(picture.stored_size or values.shape[:2])
    if form.fit == "trim" and size != form.size:
        values = without_blank_margins(values, form.size)
        size = form.content_size(values.shape[:2])
    if values.shape[2] != form.channels:
        if picture.has_alpha or (values.shape[2], form.channels) == (4, 3):
            values = without_alpha(values) if picture.has_alpha else values[..., :3]
        if values.shape[2] != form.channels and {values.shape[2], form.channels} != {1, 3}:
            raise UnreadableError(
                f"has {counted(values.shape[2], 'channel')}, but most images have {form.channels}"
            )
    plain = values.dtype == np.uint8 and own_range(picture) == (0, 255) and not picture.inverted
    if plain and form.dtype == "uint8" and form.scale_from != "user" and values.shape[2] in (1, 3):
        return Resized(padded(_resize_bytes(values, size, form.channels), form.size), size)
    low, high = _range_of(picture, form)
    precise = np.float64 if values.dtype.itemsize > 2 else np.float32
    values = values.astype(precise)
    missing = _is_missing(values)
    unit = ((np.where(missing, low, values) - low) / (high - low)).astype(np.float32)
    # A window that the file itself asks for clips on purpose.
    on_purpose = picture.shown_range is not None and form.scale_from != "user"
    clipped = 0 if on_purpose else np.count_nonzero((unit < 0) | (unit > 1)) / unit.size
    unit = np.where(missing, np.float32(0), np.clip(1 - unit if picture.inverted else unit, 0, 1))
    if (unit.shape[2], form.channels) == (3, 1):
        unit = (unit @ _LUMA)[..., None]
    bands = np.moveaxis(unit, -1, 0)
    if bands.shape[1:] != size:
        bands = np.stack([np.asarray(_resized(Image.fromarray(band), size)) for band in bands])
    bands = np.broadcast_to(padded(np.clip(bands, 0, 1), form.size), form.shape)
    if form.dtype != "float32":
        bands = np.rint(bands * form.white)
    return Resized(bands.astype(form.dtype), size, int(missing.sum()), float(clipped))


def _range_of(picture: Picture, form: Form) -> tuple[float, float]:
    if form.scale_from == "user":
        return form.scale
    if own := own_range(picture):
        return own
    if form.scale_from == "files" and (depth := depth_range(picture)):
        return depth
    if form.dtype == "uint8":
        # A deep stray among 8-bit images would be white on their scale.
        return fitting_range(picture.values.ravel())
    return form.scale


def _resize_bytes(values: NDArray[Any], size: Size, channels: int) -> NDArray[Any]:
    if values.shape != (*size, channels):
        image = Image.fromarray(values[..., 0] if values.shape[2] == 1 else values)
        image = _resized(image, size).convert("L" if channels == 1 else "RGB")
        values = np.atleast_3d(np.asarray(image))
    return values.transpose(2, 0, 1)


def _resized(image: Image.Image, size: Size) -> Image.Image:
    return image.resize((size[1], size[0]), Image.Resampling.BILINEAR, reducing_gap=3)
