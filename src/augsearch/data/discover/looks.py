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
_FRAMES = 24
_FEW, _MOST_REGIONS = 32, 2000
"""Values in any picture, and in one of flat areas such as instances or superpixels."""
_FLAT_SHARE = 0.9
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
        pictures = (each for each in read_pictures(addresses, (_SIDE, _SIDE)) if not isinstance(each, str))
        return max(map(_look, pictures), key=lambda each: each.values, default=None)

    found = cache.remembered(cache.digest("look", addresses, frames[0].changed), look)
    if found is None:
        return None
    kind, values, (height, width), channels, is_eight_bit = found
    return Look(kind, values, (height, width), channels, is_eight_bit)


def _look(picture: Picture) -> Look:
    height, width, channels = picture.values.shape
    step, is_eight_bit = min(height, width) // _SIDE + 1, picture.values.dtype == np.uint8
    rows = np.nan_to_num(picture.values[::step, :, :3].astype(np.float64))
    numbers = rows @ 65537.0 ** np.arange(rows.shape[2])
    pixels = np.sort(np.unique(numbers[:, ::step], return_counts=True)[1])
    is_flat = width > 1 and (numbers[:, 1:] == numbers[:, :-1]).mean() > _FLAT_SHARE
    most = max(min(_FEW, height * width / 4), min(_MOST_REGIONS, height * width / 100) * is_flat)
    kind: Kind
    if len(pixels) == 1:
        kind = "blank"
    elif len(pixels) <= most or (is_eight_bit and _is_black_and_white(rows)):
        kind = "regions"
    else:
        # Even a mask that compression has smeared has most of its pixels at a few values.
        kind = "photograph" if len(pixels) > 40 and 2 * pixels[-8:].sum() < pixels.sum() else "shaded"
    return Look(kind, len(pixels), picture.stored_size or (height, width), channels, is_eight_bit)


def _is_black_and_white(levels: NDArray[Any]) -> bool:
    black, white = (levels <= 24).mean(), (levels >= 232).mean()
    return bool(1 - black - white < min(_EDGE_SHARE, black / 4, white / 4))
