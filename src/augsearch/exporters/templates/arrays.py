"""An image as an array of floats in 0..1, or an error that says why not. Every export starts from these.

The parts of operations that all libraries share are here too.
"""

import io
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from PIL import Image

ONE_IMAGE = "See this file's docstring. If it moves no masks, use the policy in an Augmenter."
RGB_TO_XYZ = (
    (0.433953, 0.376219, 0.189828),
    (0.212671, 0.715160, 0.072169),
    (0.017758, 0.109477, 0.872765),
)


def as_array(image: Any, channels: int) -> np.ndarray:
    """[H, W, C]. A PIL image with a palette, alpha or other colours is converted first."""
    if hasattr(image, "getbands"):
        if channels in (1, 3) and image.mode[0] not in "IF" and image.mode not in ("L", "RGB"):
            image = image.convert("L" if image.mode in ("1", "LA") else "RGB")
    elif not isinstance(image, np.ndarray):
        raise ValueError(f"Expected one image, got {type(image).__name__}. {ONE_IMAGE}")
    image = np.atleast_3d(image)
    if image.ndim != 3:
        raise ValueError(f"An array must be one image [H, W, C], got {list(image.shape)}.")
    return image


def check_channels(found: int, channels: int) -> None:
    if found != channels and {found, channels} != {1, 3}:
        raise ValueError(
            f"The image has {found} channels, and this export is for {channels}. Arrays have them "
            "last and tensors first. For other bands, export the folder of a run on such images."
        )


def as_floats(image: Any, channels: int) -> tuple[np.ndarray, str]:
    """The image's own values as a float array [H, W, C], and the name of its type."""
    image = as_array(np.asarray(image) if hasattr(image, "detach") else image, channels)
    check_channels(image.shape[2], channels)
    return image.astype(np.result_type(image.dtype.name, "float32")), image.dtype.name


def as_rgb(to_unit: Callable[..., np.ndarray], image: Any) -> np.ndarray:
    """A grey image gets three equal channels, as in the run's training."""
    values = to_unit(image)
    return values.repeat(3, 2) if values.shape[2] == 1 else values


class ByType:
    """An image as floats in 0..1, scaled by its type."""

    def __init__(self, channels: int, takes_uint16: bool = True) -> None:
        self.channels, self.takes_uint16 = channels, takes_uint16

    def __call__(self, image: Any) -> Any:
        values, dtype = as_floats(image, self.channels)
        if dtype == "uint8":
            values /= 255
            return values
        low, high = values.min().item(), values.max().item()
        if "float" in dtype:
            if -1e-4 <= low <= high <= 1 + 1e-4:
                return values.clip(0, 1)
            fault = "Floats must lie in 0..1: divide 0..255 by 255, and standardise afterwards."
        elif dtype != "uint16" or not self.takes_uint16:
            fault = "Convert it to uint8, or to floats in 0..1."
        elif low < high < 4096:
            fault = "Divided by 65535, 12 bits or fewer would be black."
        else:
            return values / 65535
        raise ValueError(
            f"This {dtype} image runs from {low:g} to {high:g}. {fault} "
            "For another scale, export again with --set intensity_range=BLACK,WHITE."
        )


class Window:
    """An image as floats in 0..1: `black` becomes 0 and `white` 1. Missing values become 0."""

    advice = "Give values as stored, or export again with --set intensity_range=BLACK,WHITE."

    def __init__(self, channels: int, black: float, white: float) -> None:
        self.channels, self.black, self.white = channels, black, white

    def __call__(self, image: Any) -> Any:
        values, dtype = as_floats(image, self.channels)
        missing = ~(abs(values) < 1e38)
        known = values[~missing] if missing.any() else values
        if 0 not in known.shape:
            low, high = known.min().item(), known.max().item()
            if fault := self.wrong_type(dtype, low) or self.wrong_range(known, dtype, low, high):
                raise ValueError(
                    f"This {dtype} image runs from {low:g} to {high:g}, but {self.black:g} is "
                    f"black and {self.white:g} is white: {fault}. {self.advice}"
                )
        scaled = (values - self.black) / (self.white - self.black)
        scaled[missing] = 0
        return scaled.clip(0, 1)

    def wrong_type(self, dtype: str, low: float) -> str | None:
        if (dtype[0] == "u" and self.black < 0) or (dtype == "uint8" and self.white > 511):
            return "its type cannot hold that scale"
        return None

    def wrong_range(self, values: Any, dtype: str, low: float, high: float) -> str | None:
        start, end = sorted((self.black, self.white))
        if "float" in dtype and low < high and max(-low, high) <= min(10, (end - start) / 50):
            return "it has been scaled or standardised already"
        if start <= low <= high <= end or low == high < start:  # The second is a blank image.
            return None
        if 100 * ((start < values) & (values < end)).sum() <= (values > end).sum():
            return "nothing but black or white would be left"
        # A window clips on purpose, but a range of whole bits (or 0..1) should hold its images.
        if start != 0 or not math.log2(end + 1).is_integer():
            return None
        far = ((values < -end / 2) | (values > 2 * end)).sum()
        return "much of it lies far outside" if 10 * far > math.prod(values.shape) else None


def through_jpeg(image: np.ndarray, quality: float) -> np.ndarray:
    """[H, W, C] saved and read again: RGB as one file, or else band by band. 100 is lossless."""
    if quality >= 99.5:
        return image
    levels, decoded = (255 * image).round().astype(np.uint8), []
    for part in [levels] if image.shape[2] == 3 else np.moveaxis(levels, 2, 0):
        Image.fromarray(part).save(file := io.BytesIO(), "JPEG", quality=int(quality + 0.5))
        decoded.append(np.asarray(Image.open(file)))
    return np.dstack(decoded).astype(np.float32) / 255


def nearest(side: int, count: int) -> np.ndarray:
    """Which of `side` pixels lies under the centre of each of `count`."""
    return (2 * np.arange(count) + 1) * side // (2 * count)


def coarser(side: int, factor: float) -> np.ndarray:
    """Which pixel each one shows, after a side is scaled by `factor` and back."""
    fewer = max(1, int(factor * side + 0.5))
    return nearest(side, fewer)[nearest(fewer, side)]


def box_to_erase(sides: Any, share: float, draws: Any) -> tuple[slice, slice]:
    """From three uniform draws. Height over width is 0.3 to 3.3, as far as the box then fits."""
    height, width = sides
    area = max(share * height * width, 1e-6)
    flattest, tallest = np.clip([0.3, 3.3], area / width**2, height**2 / area)
    ratio = flattest * (tallest / flattest) ** draws[0]
    tall, wide = round(math.sqrt(area * ratio)), round(math.sqrt(area / ratio))
    top, left = int(draws[1] * (height - tall + 1)), int(draws[2] * (width - wide + 1))
    return slice(top, top + tall), slice(left, left + wide)


def line_kernel(length: float, angle: float) -> np.ndarray:
    """An antialiased line through the centre, `length` pixels long, whose weights sum to 1."""
    half = (max(length, 1) + 1) / 2
    x = np.arange(1 - math.ceil(half), math.ceil(half))
    aside = abs(x * math.sin(angle) - x[:, None] * math.cos(angle))
    weights = (half - np.hypot(x, x[:, None])).clip(0, 1) * (1 - aside).clip(0, 1)
    return weights / weights.sum()
