"""Kernels that move pixels or mix neighbours, in place, in one plane [H, W] whose sides are at least 8."""

import math

import numpy as np

from augsearch.augment.kernels.colour import clamp
from augsearch.augment.kernels.jit import Floats, inlined, inner
from augsearch.augment.kernels.lanes import LANES, add, add_product, at_most_one, load, repeat, reverse, store

f32, u64 = np.float32, np.uint64


def spare_for(height: int, width: int) -> Floats:
    """Working memory: a plane with the widest margins that blur may need. Most of it is never touched."""
    return np.empty((3 * height + 4) * (width + 3), np.float32)


@inlined
def _copy(source: Floats, start: int, target: Floats, to: int, count: int) -> None:
    for block in range(0, count, LANES):
        x = min(block, count - LANES)
        store(target, to + x, load(source, start + x))


@inner
def flip_x(plane: Floats) -> None:
    height, width = plane.shape
    for y in range(height):
        left, right = y * width, (y + 1) * width - LANES
        # The middle blocks may overlap those before them, so they are read first and written last.
        inner_left = left + max(0, (width + 1) // 2 - LANES)
        inner_right = left + right - inner_left
        middle = load(plane, inner_left), load(plane, inner_right)
        while left < inner_left:
            pair = load(plane, left), load(plane, right)
            store(plane, left, reverse(pair[1]))
            store(plane, right, reverse(pair[0]))
            left, right = left + LANES, right - LANES
        store(plane, inner_left, reverse(middle[1]))
        store(plane, inner_right, reverse(middle[0]))


@inner
def flip_y(plane: Floats, spare: Floats) -> None:
    height, width = plane.shape
    for y in range(height // 2):
        upper, lower = y * width, (height - 1 - y) * width
        _copy(plane, upper, spare, 0, width)
        _copy(plane, lower, plane, upper, width)
        _copy(spare, 0, plane, lower, width)


@inner
def transpose_square(plane: Floats) -> None:
    for y in range(len(plane)):
        for x in range(y):
            plane[y, x], plane[x, y] = plane[x, y], plane[y, x]


@inner
def warp(plane: Floats, inverse: tuple[float, float, float, float, float], spare: Floats) -> None:
    """Pixel (x, y) from the centre is read at (cos x + xy y + right, yx x + cos y + down), bilinearly."""
    height, width = plane.shape
    cos, xy, yx, right, down = inverse
    # A black frame around the copy spares every read a test.
    stride = width + 3
    for i in range((height + 3) * stride):
        spare[i] = 0
    for y in range(height):
        _copy(plane, y * width, spare, (y + 1) * stride + 1, width)
    centre_x, centre_y = (width - 1) / 2, (height - 1) / 2
    for y in range(height):
        first_x = f32(xy * (y - centre_y) - cos * centre_x + centre_x + right + 1)
        first_y = f32(cos * (y - centre_y) - yx * centre_x + centre_y + down + 1)
        for x in range(width):
            from_x = min(max(first_x + f32(cos) * f32(x), f32(0)), f32(width + 1))
            from_y = min(max(first_y + f32(yx) * f32(x), f32(0)), f32(height + 1))
            left, top = int(from_x), int(from_y)
            at, below, part = top * stride + left, (top + 1) * stride + left, from_x - f32(left)
            upper = spare[u64(at)] + part * (spare[u64(at + 1)] - spare[u64(at)])
            lower = spare[u64(below)] + part * (spare[u64(below + 1)] - spare[u64(below)])
            plane[y, x] = clamp(upper + (from_y - f32(top)) * (lower - upper))


@inner
def sharpness(plane: Floats, factor: np.float32, spare: Floats) -> None:
    height, width = plane.shape
    # Sums of three across, so that the rows above are still there once the plane's have changed.
    for y in range(height):
        for x in range(width - 2):
            spare[u64(y * width + x)] = plane[y, x] + plane[y, x + 1] + plane[y, x + 2]
    gain = (factor - f32(1)) / f32(13)
    for y in range(height - 2):
        for x in range(width - 2):
            at, centre = y * width + x, plane[y + 1, x + 1]
            nine = spare[u64(at)] + spare[u64(at + width)] + spare[u64(at + 2 * width)]
            plane[y + 1, x + 1] = clamp(centre + gain * (f32(9) * centre - nine))


@inlined
def _convolve(
    spare: Floats, centre: int, stride: int, radius: int, target: Floats, to: int, count: int
) -> None:
    """One row of a symmetric filter, whose taps lie `stride` apart and whose weights open `spare`."""
    last = count - LANES
    for block in range(0, count, 4 * LANES):
        i, j = min(block, last), min(block + LANES, last)
        k, m = min(block + 2 * LANES, last), min(block + 3 * LANES, last)
        a = b = c = d = repeat(0.0)
        for offset in range(radius + 1):
            weight, before, after = repeat(spare[offset]), centre - offset * stride, centre + offset * stride
            a = add_product(a, weight, add(load(spare, before + i), load(spare, after + i)))
            b = add_product(b, weight, add(load(spare, before + j), load(spare, after + j)))
            c = add_product(c, weight, add(load(spare, before + k), load(spare, after + k)))
            d = add_product(d, weight, add(load(spare, before + m), load(spare, after + m)))
        store(target, to + i, at_most_one(a))
        store(target, to + j, at_most_one(b))
        store(target, to + k, at_most_one(c))
        store(target, to + m, at_most_one(d))


@inner
def blur(plane: Floats, share: np.float32, spare: Floats) -> None:
    height, width = plane.shape
    sigma = share * f32(min(height, width))
    radius = min(int(f32(3) * sigma + f32(0.5)), min(height, width) - 1)
    if radius == 0:
        return
    total = 0.0
    for offset in range(radius + 1):
        # The centre is its own mirror image, so it is counted twice at half its weight.
        spare[offset] = math.exp(-0.5 * (offset / sigma) ** 2) if offset else 0.5
        total += 2 * spare[offset]
    for offset in range(radius + 1):
        spare[offset] /= total

    # After the weights, `spare` holds one row with mirrored ends, then the rows filtered across.
    line = 2 * radius + 1
    rows = line + width + radius + radius * width
    for y in range(height):
        _copy(plane, y * width, spare, line, width)
        for offset in range(1, radius + 1):
            spare[u64(line - offset)] = plane[y, u64(offset)]
            spare[u64(line + width - 1 + offset)] = plane[y, u64(width - 1 - offset)]
        _convolve(spare, line, 1, radius, spare, rows + y * width, width)
    bottom = rows + (height - 1) * width
    for offset in range(1, radius + 1):
        _copy(spare, rows + offset * width, spare, rows - offset * width, width)
        _copy(spare, bottom - offset * width, spare, bottom + offset * width, width)
    for y in range(height):
        _convolve(spare, rows + y * width, width, radius, plane, y * width, width)
