"""Crop, antialiased bilinear resize and conversion to float, in one pass over blocks of 8x8 pixels.

A strip of eight output rows is filtered down the source and stored transposed, so that the filter across is
the same vector code. The last block of a side overlaps the one before, so sides must be at least 8.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from augsearch.augment.kernels.jit import Floats, Integers, entry, inlined, inner
from augsearch.augment.kernels.lanes import LANES, add_product, at_most_one, load, repeat, store, transpose

u64 = np.uint64


def crop_workspace(source: tuple[int, int], size: tuple[int, int]) -> tuple[Integers, Floats, Floats]:
    """The last three arguments of `crop_and_resize`."""
    taps = 2 + 2 * max(source[0] // size[0], source[1] // size[1])
    return (
        np.empty((2, max(size)), np.int64),
        np.empty((2, taps, max(size)), np.float32),
        np.empty(source[1] * LANES, np.float32),
    )


@inner
def _make_filter(
    start: int, length: int, side: int, stride: int, scale: float, firsts: Integers, weights: Floats
) -> int:
    """Each output's first offset and its taps' weights. Returns the number of taps."""
    taps = min(max(2, (2 * length + side - 1) // side), length)
    step = length / side
    reach = max(step, 1.0)
    for i in range(side):
        centre = (i + 0.5) * step
        first = min(max(int(centre - reach + 0.5), 0), length - taps)
        firsts[i] = (start + first) * stride
        total, tap = 0.0, 0
        while tap < taps:
            weights[tap, i] = max(reach - abs(first + tap + 0.5 - centre), 0.0)
            total += weights[tap, i]
            tap += 1
        norm = np.float32(scale / total)
        while tap > 0:
            tap -= 1
            weights[tap, i] *= norm
    return taps


@inlined
def _filter_block(
    data: NDArray[Any], at: int, stride: int, firsts: Integers, weights: Floats, taps: int, output: int
) -> Any:
    """Eight outputs from `output` on, for eight neighbouring lanes from `at` on, transposed."""
    i0, i1, i2, i3 = u64(output), u64(output + 1), u64(output + 2), u64(output + 3)
    i4, i5, i6, i7 = u64(output + 4), u64(output + 5), u64(output + 6), u64(output + 7)
    a = b = c = d = e = f = g = h = repeat(0.0)
    for tap in range(taps):
        a = add_product(a, repeat(weights[tap, i0]), load(data, at + firsts[i0]))
        b = add_product(b, repeat(weights[tap, i1]), load(data, at + firsts[i1]))
        c = add_product(c, repeat(weights[tap, i2]), load(data, at + firsts[i2]))
        d = add_product(d, repeat(weights[tap, i3]), load(data, at + firsts[i3]))
        e = add_product(e, repeat(weights[tap, i4]), load(data, at + firsts[i4]))
        f = add_product(f, repeat(weights[tap, i5]), load(data, at + firsts[i5]))
        g = add_product(g, repeat(weights[tap, i6]), load(data, at + firsts[i6]))
        h = add_product(h, repeat(weights[tap, i7]), load(data, at + firsts[i7]))
        at += stride
    return transpose((a, b, c, d, e, f, g, h))


@inlined
def _store_block(block: Any, target: Floats, at: int, stride: int) -> None:
    for k in range(LANES):
        store(target, at + k * stride, at_most_one(block[k]))


@entry
def crop_and_resize(
    images: NDArray[Any],
    scale: float,
    boxes: Integers,
    views: Floats,
    start: int,
    stop: int,
    firsts: Integers,
    weights: Floats,
    strip: Floats,
) -> None:
    """Fill `views` [N, C, h, w] from `start` to `stop` with their `boxes` of `images`, times `scale`."""
    _, channels, height, width = views.shape
    stride = images.shape[3]
    down, across, down_weights, across_weights = firsts[0], firsts[1], weights[0], weights[1]
    for n in range(start, stop):
        top, left, tall, wide = boxes[n, 0], boxes[n, 1], boxes[n, 2], boxes[n, 3]
        down_taps = _make_filter(top, tall, height, stride, scale, down, down_weights)
        across_taps = _make_filter(left, wide, width, len(strip) // stride, 1.0, across, across_weights)
        for channel in range(channels):
            plane, view = images[n % len(images), channel], views[n, channel]
            for row in range(0, height, LANES):
                y = min(row, height - LANES)
                for column in range(left, left + wide, LANES):
                    x = min(column, stride - LANES)
                    block = _filter_block(plane, x, stride, down, down_weights, down_taps, y)
                    _store_block(block, strip, x * LANES, LANES)
                for column in range(0, width, LANES):
                    x = min(column, width - LANES)
                    block = _filter_block(strip, 0, LANES, across, across_weights, across_taps, x)
                    _store_block(block, view, y * width + x, width)
