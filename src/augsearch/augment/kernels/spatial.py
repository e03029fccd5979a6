"""Kernels that move pixels or mix neighbours, in place. Each bears its operation's name.

They get one plane, whose sides are at least `LANES`, and may read up to `WIDE` values past its end.
"""

import math

import numba
import numpy as np

from augsearch.augment.kernels.jit import inner
from augsearch.augment.kernels.lanes import (
    LANES,
    WIDE,
    interpolate,
    lane_numbers,
    larger,
    load,
    load_wide,
    reverse,
    smaller,
    store,
    store_some,
    transpose,
    whole_part,
    zeros,
)
from augsearch.augment.kernels.numbers import uniform
from augsearch.augment.kernels.pointers import FLOATS, Pointer, as_integers, as_written, prefetch

f32 = np.float32
ARGUMENTS = FLOATS, numba.int64, numba.int64, numba.float32, numba.int64, FLOATS
_FRAME = 2 * LANES


@inner
def _flip(plane: Pointer, height: int, width: int, across: bool, down: bool, spare: Pointer) -> None:
    as_written()
    for y in range((height + 1) // 2):
        upper, lower = plane + y * width, plane + (height - 1 - y) * width
        for x in range(0, width, WIDE):
            store(spare + x, load_wide(upper + x))
            store(spare + (width + WIDE + x), load_wide(lower + x))
        upper, lower = (lower, upper) if down else (upper, lower)
        for block in range(0, width, LANES):
            x = min(block, width - LANES)
            first, second = load(spare + x), load(spare + (width + WIDE + x))
            if across:
                first, second, x = reverse(first), reverse(second), width - LANES - x
            store(upper + x, first)
            store(lower + x, second)


def flip_x(plane: Pointer, height: int, width: int, amount: f32, seed: int, spare: Pointer) -> None:
    _flip(plane, height, width, True, False, spare)


def flip_y(plane: Pointer, height: int, width: int, amount: f32, seed: int, spare: Pointer) -> None:
    _flip(plane, height, width, False, True, spare)


def rotate90(plane: Pointer, height: int, width: int, amount: f32, seed: int, spare: Pointer) -> None:
    as_written()
    turns = 1 + int(3 * uniform(seed, 0)) if height == width else 2
    if turns == 2:
        _flip(plane, height, width, True, True, spare)
        return
    for i in range(0, height * width, WIDE):
        store(spare + i, load_wide(plane + i))
    last = width - LANES
    for row in range(0, width, LANES):
        for column in range(0, width, LANES):
            y, x = min(row, last), min(column, last)
            if turns == 1:
                transpose(
                    spare + (x * width + last - y), width, plane + ((y + LANES - 1) * width + x), -width
                )
            else:
                transpose(spare + ((width - 1 - x) * width + y), -width, plane + (y * width + x), width)


@inner
def _warp(
    plane: Pointer, height: int, width: int, inverse: tuple[float, float, float, float, float], spare: Pointer
) -> None:
    """Pixel (x, y) from the centre is read at (cos x + xy y + right, yx x + cos y + down), bilinearly.

    Neighbours are read at most one column apart, so a block of them picks from one load in each row it crosses.
    """
    as_written()
    cos, xy, yx, right, down = inverse
    # Black between the copy's rows spares every read a test.
    stride, black = width + _FRAME, zeros()
    for y in range(height + 1):
        row = spare + (_FRAME + y * stride)
        store(spare + y * stride, black)
        store(spare + (y * stride + LANES), black)
        for x in range(0, width if y < height else 0, WIDE):
            store(row + x, load_wide(plane + (y * width + x)))
    centre_x, centre_y = (width - 1) / 2, (height - 1) / 2
    # Both count from the lane that reads furthest left, or highest up.
    least_x, least_y = min(0.0, (LANES - 1) * cos), min(0.0, (LANES - 1) * yx)
    steps_x, steps_y = lane_numbers() * cos - least_x, lane_numbers() * yx - least_y
    for y in range(height):
        first_x = xy * (y - centre_y) - cos * centre_x + centre_x + right + least_x
        first_y = cos * (y - centre_y) - yx * centre_x + centre_y + down + least_y
        for block in range(0, width, LANES):
            x = min(block, width - LANES)
            from_x, from_y = first_x + cos * x, first_y + yx * x
            left, total = math.floor(from_x), black
            if -LANES <= left < width:
                places = larger(steps_x + (from_x - left), 0.0)
                whole = whole_part(smaller(places, LANES - 1.0))
                top, bottom = max(math.floor(from_y), 0), math.ceil(from_y + (LANES - 1) * abs(yx))
                away = steps_y + (from_y - top)
                for line in range(top, min(bottom + 1, height)):
                    row = spare + (_FRAME + line * stride + left)
                    weights = larger(smaller(1.0 - away, 1.0 + away), 0.0)
                    # Adding nothing makes the places new in each round, as `interpolate` needs.
                    total += interpolate(row, whole + away * 0.0, places - whole) * weights
                    away = away - 1.0
            store(plane + (y * width + x), smaller(larger(total, 0.0), 1.0))


def rotate(plane: Pointer, height: int, width: int, amount: f32, seed: int, spare: Pointer) -> None:
    angle = amount * (math.pi / 180)
    _warp(plane, height, width, (math.cos(angle), -math.sin(angle), math.sin(angle), 0.0, 0.0), spare)


def shear_x(plane: Pointer, height: int, width: int, amount: f32, seed: int, spare: Pointer) -> None:
    _warp(plane, height, width, (1.0, np.float64(amount), 0.0, 0.0, 0.0), spare)


def shear_y(plane: Pointer, height: int, width: int, amount: f32, seed: int, spare: Pointer) -> None:
    _warp(plane, height, width, (1.0, 0.0, np.float64(amount), 0.0, 0.0), spare)


def translate_x(plane: Pointer, height: int, width: int, amount: f32, seed: int, spare: Pointer) -> None:
    _warp(plane, height, width, (1.0, 0.0, 0.0, -np.float64(amount) * width, 0.0), spare)


def translate_y(plane: Pointer, height: int, width: int, amount: f32, seed: int, spare: Pointer) -> None:
    _warp(plane, height, width, (1.0, 0.0, 0.0, 0.0, -np.float64(amount) * height), spare)


def sharpness(plane: Pointer, height: int, width: int, amount: f32, seed: int, spare: Pointer) -> None:
    as_written()
    # Sums of three across, so that the rows above are still there once the plane's have changed.
    for i in range(0, height * width - 2, WIDE):
        store(spare + i, load_wide(plane + i) + load_wide(plane + (i + 1)) + load_wide(plane + (i + 2)))
    gain = (amount - f32(1)) / f32(13)
    for y in range(height - 2):
        for x in range(0, width - 2, WIDE):
            sums, at = spare + (y * width + x), plane + ((y + 1) * width + x + 1)
            centre = load_wide(at)
            nine = load_wide(sums) + load_wide(sums + width) + load_wide(sums + 2 * width)
            store_some(at, smaller(larger(centre + (centre * 9.0 - nine) * gain, 0.0), 1.0), width - 2 - x)


def blur(plane: Pointer, height: int, width: int, amount: f32, seed: int, spare: Pointer) -> None:
    """Down into a ring of rows, and from there across into the rows of the plane that nothing reads any more."""
    as_written()
    sigma = amount * f32(min(height, width))
    radius = min(int(f32(3) * sigma + f32(0.5)), min(height, width) - 1)
    if radius <= 0:
        return
    # The centre weighs 1 until the very end, which spares its products.
    weights, total = spare, -1.0
    for offset in range(radius + 1):
        weights[offset] = math.exp(-0.5 * (offset / sigma) ** 2)
        total += 2 * weights[offset]
    norm = f32(1 / total**2)
    margin = (radius + WIDE) // WIDE * WIDE
    pitch = (width + WIDE - 1) // WIDE * WIDE + 2 * margin
    ring, lines = spare + 2 * margin, radius + 2
    # Where each row starts, with the mirrored ones above and below.
    starts = as_integers(ring + lines * pitch) + radius
    for y in range(-radius, height + radius + 1):
        starts[y] = abs(height - 1 - abs(height - 1 - y)) * width
    write = read = done = 0
    for y in range(0, height, 2):
        # Two rows at a time share their loads.
        upper_line = ring + write * pitch
        write = write + 1 if write + 1 < lines else 0
        lower_line = ring + write * pitch
        write = write + 1 if write + 1 < lines else 0
        for x in range(0, width, WIDE):
            upper = above = load_wide(plane + (starts[y] + x))
            lower = below = load_wide(plane + (starts[y + 1] + x))
            for offset in range(1, radius + 1):
                higher = load_wide(plane + (starts[y - offset] + x))
                deeper = load_wide(plane + (starts[y + 1 + offset] + x))
                upper += (higher + below) * weights[offset]
                lower += (above + deeper) * weights[offset]
                above, below = higher, deeper
            store(upper_line + x, upper)
            store(lower_line + x, lower)
            prefetch(plane + ((y + radius + 4) * width + x), WIDE)
            prefetch(plane + ((y + radius + 5) * width + x), WIDE)
        for line in upper_line, lower_line:
            for offset in range(1, radius + 1):
                line[-offset], line[width - 1 + offset] = line[offset], line[width - 1 - offset]
        while done < (y + 2 - radius if y + 2 < height else height):
            line = ring + read * pitch
            read = read + 1 if read + 1 < lines else 0
            for x in range(0, width, WIDE):
                sums = load_wide(line + x)
                for offset in range(1, radius + 1):
                    pair = load_wide(line + (x - offset)) + load_wide(line + (x + offset))
                    sums += pair * weights[offset]
                store_some(plane + (done * width + x), smaller(sums * norm, 1.0), width - x)
            done += 1


def erase(plane: Pointer, height: int, width: int, amount: f32, seed: int, spare: Pointer) -> None:
    area = max(amount * f32(height) * f32(width), f32(1e-6))
    least, most = area / f32(width**2), f32(height**2) / area
    flattest, tallest = min(max(f32(0.3), least), most), min(max(f32(3.3), least), most)
    ratio = flattest * (tallest / flattest) ** f32(uniform(seed, 0))
    tall, wide = min(round(math.sqrt(area * ratio)), height), min(round(math.sqrt(area / ratio)), width)
    top, left = int(uniform(seed, 1) * (height - tall + 1)), int(uniform(seed, 2) * (width - wide + 1))
    for y in range(top, top + tall):
        for i in range(y * width + left, y * width + left + wide):
            plane[i] = 0
