"""Masks in a lossy format, where only black and white can be told apart for certain."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

# AVIF and JPEG 2000 can be lossless, but their headers do not promise it.
_LOSSY_FORMATS = ("JPEG", "MPO", "AVIF", "JPEG2000")
_LOSSY_IN_TIFF = ("jpeg", "tiff_jpeg", "webp")

_MOST_TINT = 48
_MOST_DRIFT = 16
"""How far compression moves an area of plain black or white."""
_RINGING = 64
"""How far it moves the pixels beside an edge."""
_EDGE_WINDOW = 9
"""Pixels: wider than a soft edge, and than a block of JPEG."""
_A_REGION = 100
"""Fewer pixels may be a speck of white that smoothing has dimmed."""
_SHARE_WITH_SPECKS = 0.25


def is_lossy(image: Image.Image, path: str) -> bool:
    if image.format == "WEBP":
        return re.search(rb"VP8L.{4}/", Path(path).read_bytes(), re.DOTALL) is None
    return image.format in _LOSSY_FORMATS or image.info.get("compression") in _LOSSY_IN_TIFF


def count_other_shades(image: Image.Image) -> int:
    """The pixels that are neither black nor white, and that the blur and ringing of an edge do not explain."""
    from scipy.ndimage import maximum_filter, minimum_filter

    grey: NDArray[np.uint8] = np.asarray(image.convert("L"))
    other = np.zeros(grey.shape, bool)
    if image.mode != "L":
        red, green, blue = np.moveaxis(np.asarray(image.convert("RGB"), np.int16), 2, 0)
        other = np.maximum(np.abs(red - green), np.abs(green - blue)) > _MOST_TINT
    pixels = np.bincount(grey.ravel(), minlength=256)
    black, white = pixels[:_MOST_DRIFT].argmax(), 255 - pixels[::-1][:_MOST_DRIFT].argmax()
    if grey.max() <= 127:
        return int((other | (grey != black)).sum())

    # A level patch of grey.
    darkest, brightest = minimum_filter(grey, 5), maximum_filter(grey, 5)
    other |= (darkest > _MOST_DRIFT) & (brightest < 255 - _MOST_DRIFT) & (brightest - darkest < _MOST_DRIFT)
    # Middle grey that does not lie between black and white.
    between = (minimum_filter(grey, _EDGE_WINDOW) <= _RINGING) & (
        maximum_filter(grey, _EDGE_WINDOW) >= 255 - _RINGING
    )
    other |= minimum_filter((grey > _RINGING) & (grey < 255 - _RINGING) & ~between, 3)
    # Nearly black or white, as class 1 is. Ringing is clipped at either, so it leaves no area without them.
    on_an_edge = maximum_filter(grey > 127, 3 * _EDGE_WINDOW) & maximum_filter(grey <= 127, 3 * _EDGE_WINDOW)
    other |= minimum_filter((grey > black) & (grey < white), _EDGE_WINDOW) & ~on_an_edge
    return int(other.sum())


def with_further_classes(other_shades: Mapping[str, int]) -> list[str]:
    """Of the lossy masks, those that show more than two classes: by a region in any, or by specks in many."""
    marked = [path for path, pixels in other_shades.items() if pixels]
    if len(marked) > _SHARE_WITH_SPECKS * len(other_shades):
        return marked
    return [path for path in marked if other_shades[path] >= _A_REGION]
