"""A look at the pixels of a few files, where names alone cannot say what they are."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from augsearch.data import cache
from augsearch.data.catalog import Catalog, Item
from augsearch.data.decode.format import Picture
from augsearch.data.decode.pictures import read_pictures

_SIDE = 256
_FRAMES = 5
_FEW, _MOST_REGIONS = 32, 256
_EDGE_SHARE = 0.03
"""Of the pixels of a black and white mask that compression or smoothing has left grey."""

Kind = Literal["blank", "regions", "shaded", "photograph"]
"""One value; a few values; many, though most pixels have a few of them; and many throughout."""


class Look(NamedTuple):
    kind: Kind
    values: int
    size: tuple[int, int]
    channels: int
    is_eight_bit: bool


def look_at(catalog: Catalog, frames: Sequence[Item]) -> Look | None:
    """Of one file, by the most varied of a few of its `frames`. None if it cannot be read."""
    places = sorted({len(frames) * n // (_FRAMES + 1) for n in range(1, _FRAMES + 1)})
    addresses = [frames[place].address for place in places]

    def look() -> Look | None:
        pictures = (each for each in read_pictures(addresses) if not isinstance(each, str))
        return max(map(_look, pictures), key=lambda each: each.values, default=None)

    found = cache.remembered(cache.digest("look", addresses, frames[0].changed), look)
    if found is None:
        return None
    kind, values, (height, width), channels, is_eight_bit = found
    return Look(kind, values, (height, width), channels, is_eight_bit)


def _look(picture: Picture) -> Look:
    height, width, channels = picture.values.shape
    step = min(height, width) // _SIDE + 1
    small = np.nan_to_num(picture.values[::step, ::step, :3].astype(np.float64))
    numbers = small @ 65537.0 ** np.arange(small.shape[2])
    pixels = np.sort(np.unique(numbers, return_counts=True)[1])
    is_eight_bit = picture.values.dtype == np.uint8
    return Look(
        _kind(numbers, pixels, small if is_eight_bit else None),
        len(pixels),
        (height, width),
        channels,
        is_eight_bit,
    )


def _kind(numbers: NDArray[Any], pixels: NDArray[Any], levels: NDArray[Any] | None) -> Kind:
    """`pixels` counts each value, in rising order. `levels` are the values of an 8-bit picture."""
    if len(pixels) == 1:
        return "blank"
    is_flat = numbers.shape[1] > 1 and (numbers[:, 1:] == numbers[:, :-1]).mean() > 0.9
    if len(pixels) <= min(_FEW, numbers.size / 4) or (
        is_flat and len(pixels) <= min(_MOST_REGIONS, numbers.size / 100)
    ):
        return "regions"
    if levels is not None and levels.min() < 16 and levels.max() > 240:
        grey_share = ((levels > 24) & (levels < 232)).mean()
        if grey_share < min(_EDGE_SHARE, (levels >= 232).mean() / 4):
            return "regions"
    # Even a mask that compression has smeared has most of its pixels at a few values.
    return "photograph" if len(pixels) > 40 and 2 * pixels[-8:].sum() < pixels.sum() else "shaded"
