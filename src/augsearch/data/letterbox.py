"""Fitting a picture whole into a frame of another aspect: scaled, centred and padded."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from augsearch.sizes import Size


def same_aspect(exact: Size, rounded: Size) -> bool:
    """Whether scaling `exact` by one factor can give `rounded`, with sides rounded down, up or to the nearest."""
    (height, width), (down, across) = exact, rounded
    return any(
        (down + low) * width < (across + low + 1) * height
        and (across + low) * height < (down + low + 1) * width
        for low in (-1, -0.5, 0)
    )


def fitted_size(size: Size, frame: Size) -> Size:
    """The largest size with the aspect of `size` that `frame` holds."""
    if same_aspect(size, frame):
        return frame
    factor = min(frame[0] / size[0], frame[1] / size[1])
    return max(1, round(size[0] * factor)), max(1, round(size[1] * factor))


def enclosing_size(size: Size, shape: Size) -> Size:
    """The smallest size with the aspect of `shape` that holds `size`."""
    if same_aspect(size, shape):
        return size
    factor = max(size[0] / shape[0], size[1] / shape[1])
    return round(shape[0] * factor), round(shape[1] * factor)


def without_blank_margins(values: NDArray[Any], frame: Size) -> NDArray[Any]:
    """[H, W, C] less the margins of one single colour at both ends of the side that is too long for `frame`.

    Padding alone shows an upright photograph smaller than its neighbours from the same camera. So as much goes
    as brings the picture to their scale, and no more. The centre stays the centre.
    """
    height, width = values.shape[:2]
    if width * frame[0] > height * frame[1]:
        return without_blank_margins(values.swapaxes(0, 1), (frame[1], frame[0])).swapaxes(0, 1)
    most = round(height - math.sqrt(height * width * frame[0] / frame[1])) // 2
    ends = np.stack([values[:most], values[::-1][:most]])
    margin = int((ends == values[0, 0]).all(axis=(0, 2, 3)).cumprod().sum())
    return values[margin : height - margin]


def centred(size: Size, frame: Size) -> tuple[slice, slice]:
    """The rows and columns of `frame` that a picture of `size` takes."""
    top, left = (frame[0] - size[0]) // 2, (frame[1] - size[1]) // 2
    return slice(top, top + size[0]), slice(left, left + size[1])


def padded(image: NDArray[Any], frame: Size) -> NDArray[Any]:
    """[C, h, w] in the middle of [C, *frame], on the median colour of the two edges that the padding touches.

    That continues a plain background, light or dark, where black would draw two edges that no image has.
    """
    channels, height, width = image.shape
    if (height, width) == frame:
        return image
    edges = image[:, [0, -1]] if height < frame[0] else image[:, :, [0, -1]]
    framed = np.empty((channels, *frame), image.dtype)
    framed[:] = np.median(edges, axis=(1, 2), keepdims=True)
    framed[:, *centred((height, width), frame)] = image
    return framed
