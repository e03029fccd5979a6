"""Whether a picture is made of level areas, in a way that compression and soft edges do not hide."""

from typing import Literal

import numpy as np
from PIL import Image, ImageFilter

from augsearch.data import cache
from augsearch.data.catalog import Item
from augsearch.data.decode.format import Picture
from augsearch.data.decode.pictures import read_pictures

_SIDE = 256
_STEP, _STEP_SHARE = 24, 0.002
"""A bare wall or sky is level too, but shows no steps from one area to the next."""

Texture = Literal["level", "rich", "neither"]
"""The gap between the two is wide, so that no set of drawings or digits has many of both."""


def texture_of(item: Item) -> Texture:
    def measure() -> Texture:
        picture = next(iter(read_pictures([item.address], (_SIDE, _SIDE))))
        return "neither" if isinstance(picture, str) else _texture(picture)

    found: Texture = cache.remembered(cache.digest("texture", item.address, item.changed), measure)
    return found


def _texture(picture: Picture) -> Texture:
    step = min(picture.values.shape[:2]) // _SIDE + 1
    values = np.nan_to_num(picture.values[::step, ::step, :3].astype(np.float64), posinf=0, neginf=0)
    grey = values @ (0.3, 0.59, 0.11) if values.shape[2] == 3 else values[..., 0]
    if picture.values.dtype != np.uint8:
        grey = (grey - grey.min()) * 255 / (np.ptp(grey) or 1)
    if min(grey.shape) < 2:
        return "neither"
    calm = np.asarray(Image.fromarray(grey.round().astype(np.uint8)).filter(ImageFilter.MedianFilter(5)), int)
    change = np.maximum(np.abs(np.diff(calm, axis=0))[:, 1:], np.abs(np.diff(calm, axis=1))[1:])
    flat, ground = (change <= 1).mean(), (np.abs(calm - np.bincount(calm.ravel()).argmax()) <= 3).mean()
    if flat < 0.7 and ground < 0.65:
        return "rich"
    is_level = flat > 0.85 or (flat > 0.6 and ground > 0.65)
    return "level" if is_level and (change > _STEP).mean() > _STEP_SHARE else "neither"
