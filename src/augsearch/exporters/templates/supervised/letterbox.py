"""What `data/decode/resize.py` does to an image before any view is cut from it, for arrays and tensors alike.

Both are [H, W, ...] here. A test holds this to the pixels that scoring sees.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from augsearch.exporters.templates.arrays import nearest


def same_aspect(exact: Any, rounded: Any) -> bool:
    """Whether one factor scales the size `exact` to `rounded`, however the sides were rounded."""
    (height, width), (down, across) = exact, rounded
    return any(
        (down + low) * width < (across + low + 1) * height
        and (across + low) * height < (down + low + 1) * width
        for low in (-1, -0.5, 0)
    )


def scaled(size: Any, factor: float) -> tuple[int, int]:
    return max(1, round(size[0] * factor)), max(1, round(size[1] * factor))


def frame_for(typical: Any, view: Any, fit: str) -> tuple[int, int]:
    """The typical image, padded to a view's aspect, and shrunk to at most twice a view's size."""
    if fit != "stretch" and not same_aspect(typical, view):
        typical = scaled(view, max(typical[0] / view[0], typical[1] / view[1]))
    return scaled(typical, min(1, 2 * max(view[0] / typical[0], view[1] / typical[1])))


def without_margins(image: Any, frame: tuple[int, int]) -> tuple[slice, slice]:
    """Margins of one colour go, as far as that keeps the image at the scale of the others."""
    height, width = image.shape[:2]
    if width * frame[0] > height * frame[1]:
        return without_margins(image.swapaxes(0, 1), frame[::-1])[::-1]
    most = round(height - math.sqrt(height * width * frame[0] / frame[1])) // 2
    margin = 0
    while margin < most and (image[[margin, -1 - margin]] == image[0, 0]).all():
        margin += 1
    return slice(margin, height - margin), slice(None)


def centred_on(fills: Any, values: Any, frame: tuple[int, int]) -> Any:
    """`values` in the middle of `frame`, and around them one of `fills` for each band."""
    rows, columns = (np.arange(frame[n]) - (frame[n] - values.shape[n]) // 2 for n in (0, 1))
    within = rows.clip(0, values.shape[0] - 1), columns.clip(0, values.shape[1] - 1)
    framed = values[within[0]][:, within[1]]
    for band, fill in enumerate(fills):
        framed[rows != within[0], :, band] = framed[:, columns != within[1], band] = fill
    return framed


def letterbox(
    image: Any, mask: Any, resize: Callable[..., Any], view: Any, fit: str, typical: Any = None
) -> tuple[Any, Any]:
    """An image [H, W, C] and its mask [H, W, K] or None, whole, in the frame to cut views from.

    An image of another aspect is padded with the median colour of its edges, and its mask with
    255. The `fit` "trim" first cuts off blank margins, and "stretch" fills the frame instead.
    """
    frame = frame_for(typical or image.shape[:2], view, fit)
    if fit == "trim" and not same_aspect(image.shape[:2], frame):
        kept = without_margins(image, frame)
        image, mask = image[kept], None if mask is None else mask[kept]
    (height, width), size = image.shape[:2], frame
    if fit != "stretch" and not same_aspect((height, width), frame):
        size = scaled((height, width), min(frame[0] / height, frame[1] / width))
    if size != (height, width):
        image = resize(image, *size).clip(0, 1)
        mask = None if mask is None else mask[nearest(height, size[0])][:, nearest(width, size[1])]
    if size != frame:
        edges = image[[0, -1]] if size[0] < frame[0] else image[:, [0, -1]]
        image = centred_on(np.median(edges.tolist(), (0, 1)).tolist(), image, frame)
        mask = None if mask is None else centred_on([255] * mask.shape[2], mask, frame)
    return image, mask
