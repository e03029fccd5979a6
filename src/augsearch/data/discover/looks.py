"""A look at the pixels of a few files, where names alone cannot say what they are."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from augsearch.data import cache
from augsearch.data.catalog import Catalog, Item
from augsearch.data.decode.format import Picture, format_of
from augsearch.data.decode.pictures import read_pictures

_SIDE = 256
_FRAMES = 24
_FEW, _MOST_REGIONS = 32, 2000
"""Values in any picture, and in one of flat areas such as instances or superpixels."""
_FLAT_SHARE, _NOISY_SHARE = 0.9, 0.7
"""Of the pixels, those that equal their neighbour."""
_EDGE_SHARE = 0.03
"""Of the pixels of a black and white mask that compression or smoothing has left grey."""
_GROUND_SHARE = 0.2
"""Of the pixels. Compression leaves so many of a mask's background at exactly one value."""
_RINGING = 12
_WHITE = 232

Kind = Literal["blank", "regions", "smeared", "shaded", "photograph"]
"""One value; a few; a few that compression has spread; many, though most pixels have a few; and many throughout."""


class Look(NamedTuple):
    kind: Kind
    values: int
    size: tuple[int, int]
    channels: int
    is_eight_bit: bool
    is_on_white: bool
    """As drawings and silhouettes are."""
    is_noisy: bool
    """As a dark photograph is, which holds few values too."""


def holds_pictures(path: str) -> bool:
    """Unlike a recording or a whole data set, which is no image's mask."""
    format = format_of(path)
    return format is not None and not (format.frames_alike or format.whole_data_set)


def look_at(catalog: Catalog, frames: Sequence[Item]) -> Look | None:
    """Of one file, by the most varied of a few of its `frames`. None if it cannot be read."""
    places = sorted({len(frames) * n // (_FRAMES + 1) for n in range(1, _FRAMES + 1)})
    addresses = [frames[place].address for place in places]

    def look() -> Look | None:
        pictures = (each for each in read_pictures(addresses, (_SIDE, _SIDE)) if not isinstance(each, str))
        return max(map(_look, pictures), key=lambda each: each.values, default=None)

    found = cache.remembered(cache.digest("look", Look._fields, addresses, frames[0].changed), look)
    return None if found is None else Look(*found)._replace(size=(found[2][0], found[2][1]))


def _look(picture: Picture) -> Look:
    height, width, channels = picture.values.shape
    step, is_eight_bit = min(height, width) // _SIDE + 1, picture.values.dtype == np.uint8
    rows = np.nan_to_num(picture.values[::step, :, :3].astype(np.float64))
    numbers = rows @ 65537.0 ** np.arange(rows.shape[2])
    pixels = np.sort(np.unique(numbers[:, ::step], return_counts=True)[1])
    flat_share = (numbers[:, 1:] == numbers[:, :-1]).mean() if width > 1 else 0
    most = max(
        min(_FEW, height * width / 4), min(_MOST_REGIONS, height * width / 100) * (flat_share > _FLAT_SHARE)
    )
    kind: Kind
    if len(pixels) == 1:
        kind = "blank"
    elif len(pixels) <= most or (is_eight_bit and _is_black_and_white(rows)):
        kind = "regions"
    elif is_eight_bit and pixels[-1] > _GROUND_SHARE * pixels.sum() and _has_level_areas(rows[:, ::step]):
        kind = "smeared"
    else:
        # Even a mask that compression has smeared has most of its pixels at a few values.
        kind = "photograph" if len(pixels) > 40 and 2 * pixels[-8:].sum() < pixels.sum() else "shaded"
    is_on_white = bool(
        is_eight_bit and np.median(np.concatenate([rows[[0, -1]], rows[:, [0, -1]]], None)) >= _WHITE
    )
    is_noisy = bool(len(pixels) <= _FEW and flat_share < _NOISY_SHARE)
    size = picture.stored_size or (height, width)
    return Look(kind, len(pixels), size, channels, is_eight_bit, is_on_white, is_noisy)


def _has_level_areas(levels: NDArray[Any]) -> bool:
    """Whether what stands on the ground makes narrow peaks in the histogram. A shaded object makes none."""
    picture = Image.fromarray((levels if levels.shape[2] == 3 else levels[..., 0]).astype(np.uint8))
    pixels = np.array(picture.convert("L").filter(ImageFilter.MedianFilter(5)).histogram())
    pixels[np.abs(np.arange(256) - pixels.argmax()) <= _RINGING] = 0
    near, around = (np.convolve(pixels, np.ones(width), "same") for width in (9, 33))
    return bool(2 * pixels[near > 0.7 * around].sum() > pixels.sum())


def _is_black_and_white(levels: NDArray[Any]) -> bool:
    black, white = (levels <= 24).mean(), (levels >= _WHITE).mean()
    return bool(1 - black - white < min(_EDGE_SHARE, black / 4, white / 4))
