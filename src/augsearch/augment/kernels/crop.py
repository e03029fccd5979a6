"""Crop, flips, antialiased bilinear resize and conversion to float, in one pass.

A strip of a few output rows is filtered down the source, and then across while it is in the nearest cache. The
last strip and the last block of a row overlap those before them. So a view's sides must be at least `LANES`, and
the source's rows must be at least `WIDE` long.
"""

import functools
from typing import Any

import numba
import numpy as np

from augsearch.augment.kernels.jit import compiled, inner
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
    whole_part,
    zeros,
)
from augsearch.augment.kernels.pointers import (
    CACHE_LINE_BYTES,
    FLOATS,
    Pointer,
    as_integers,
    as_written,
    prefetch,
)

_ROWS = 4
_STRIP = 1024
"""How many floats a strip should hold. Those of narrow boxes thus have more than `_ROWS` rows."""
_ROWS_AHEAD = 8
_LINE = CACHE_LINE_BYTES // 4


@functools.cache
def crop_for(dtype: np.dtype[Any]) -> tuple[int, float]:
    """The kernel's address, and the scale that takes such values to 0..1."""
    whole = numba.int64
    pointer: Any = numba.types.CPointer
    image = pointer(numba.from_dtype(dtype)), whole, whole, whole, numba.float64
    kernel = compiled(_crop, (*image, pointer(whole), whole, whole, FLOATS, whole, whole, FLOATS))
    return kernel.address, 1.0 if dtype.kind == "f" else 1 / np.iinfo(dtype).max


def spare_for_crop(rows: int, stride: int, height: int, width: int) -> int:
    """How many floats hold the strip and the tables of any box."""
    return 2 * rows + 5 * height + 24 * stride + 3 * width + 32 * WIDE + _STRIP


@inner
def _plan_down(tall: int, height: int, flip: int, scale: float, firsts: Pointer, weights: Pointer) -> int:
    """Each output row's first row of the box, and its taps' weights. Returns the number of taps."""
    as_written()
    taps, step = min(max(2, (2 * tall + height - 1) // height), tall), tall / height
    reach = max(step, 1.0)
    for y in range(height):
        centre = ((height - 1 - y if flip else y) + 0.5) * step
        if 1 < tall <= height:
            first = min(int(centre - 0.5), tall - 2)
            share = min(max(centre - 0.5 - first, 0.0), 1.0) * scale
            firsts[y], weights[2 * y], weights[2 * y + 1] = first, scale - share, share
            continue
        first = min(max(int(centre - reach + 0.5), 0), tall - taps)
        firsts[y], own, total = first, weights + y * taps, 0.0
        for tap in range(taps):
            own[tap] = max(reach - abs(first + tap + 0.5 - centre), 0.0)
            total += own[tap]
        for tap in range(taps):
            own[tap] *= scale / total
    return taps


@inner
def _plan_across(wide: int, width: int, flip: int, firsts: Pointer, table: Pointer) -> int:
    """Each block of outputs' first column of the box, and its vectors in `table`. Returns how many each has.

    To enlarge, they are the lanes to pick and the shares of their right neighbours. To shrink, they are the
    weights of loads that start one column after another, the first of which may lie left of the box.
    """
    as_written()
    step, lanes = wide / width, lane_numbers()
    terms = 2 if wide <= width else int((LANES + 1) * step) - LANES + 2
    for block in range((width + LANES - 1) // LANES):
        x, own = min(block * LANES, width - LANES), table + block * terms * LANES
        centre = ((width - LANES - x if flip else x) + 0.5) * step - 0.5
        if wide <= width:
            first = int(centre)
            places = smaller(larger(lanes * step + (centre - first), 0.0), wide - 1 - first)
            places = reverse(places) if flip else places
            whole = whole_part(smaller(places, LANES - 1.0))
            store(own, whole)
            store(own + LANES, places - whole)
        else:
            first, totals = int(centre - step + wide) + 1 - wide, zeros()
            for term in range(terms):
                away, column = lanes * (1 - step) + (first + term - centre), lanes + (first + term)
                inside = larger(smaller(smaller(column + 1.0, wide - column), 1.0), 0.0)
                weights = larger(smaller(step - away, step + away), 0.0) * inside
                store(own + term * LANES, weights)
                totals += weights
            for term in range(terms):
                store(own + term * LANES, load(own + term * LANES) / totals)
        firsts[block] = first
    return terms


@inner
def _enlarge(
    strip: Pointer, pitch: int, firsts: Pointer, table: Pointer, target: Pointer, width: int
) -> None:
    as_written()
    for block in range((width + LANES - 1) // LANES):
        # Fetching the rows that come later hides the time that memory takes to hand them over.
        prefetch(target + (_ROWS_AHEAD * width + block * _ROWS * LANES), WIDE)
        source, to = strip + firsts[block], target + min(block * LANES, width - LANES)
        whole, share = load(table + 2 * block * LANES), load(table + (2 * block + 1) * LANES)
        store(to, smaller(interpolate(source, whole, share), 1.0))
        store(to + width, smaller(interpolate(source + pitch, whole, share), 1.0))
        store(to + 2 * width, smaller(interpolate(source + 2 * pitch, whole, share), 1.0))
        store(to + 3 * width, smaller(interpolate(source + 3 * pitch, whole, share), 1.0))


@inner
def _shrink(
    strip: Pointer,
    pitch: int,
    firsts: Pointer,
    table: Pointer,
    terms: int,
    flip: int,
    target: Pointer,
    width: int,
) -> None:
    as_written()
    for block in range((width + LANES - 1) // LANES):
        prefetch(target + (_ROWS_AHEAD * width + block * _ROWS * LANES), WIDE)
        source, to = strip + firsts[block], target + min(block * LANES, width - LANES)
        a = b = c = d = zeros()
        for term in range(terms):
            weights = load(table + (block * terms + term) * LANES)
            a += load(source + term) * weights
            b += load(source + (term + pitch)) * weights
            c += load(source + (term + 2 * pitch)) * weights
            d += load(source + (term + 3 * pitch)) * weights
        if flip:
            a, b, c, d = reverse(a), reverse(b), reverse(c), reverse(d)
        store(to, smaller(a, 1.0))
        store(to + width, smaller(b, 1.0))
        store(to + 2 * width, smaller(c, 1.0))
        store(to + 3 * width, smaller(d, 1.0))


def _crop(
    image: Pointer,
    channels: int,
    rows: int,
    stride: int,
    scale: float,
    box: Pointer,
    flip_x: int,
    flip_y: int,
    view: Pointer,
    height: int,
    width: int,
    spare: Pointer,
) -> None:
    """Fill `view` [channels, height, width] with the `box` of `image` [channels, rows, stride], times `scale`."""
    as_written()
    top, left, tall, wide = box[0], box[1], box[2], box[3]
    start, last = min(left, stride - WIDE), stride - WIDE
    # Loads reach into the margin between the strip's rows, where they weigh nothing but must be numbers.
    margin = (wide // width // 2 + LANES + _LINE) // _LINE * _LINE
    pitch = (left + wide - start + WIDE - 1) // WIDE * WIDE + margin
    at_once = min(max(_STRIP // pitch // _ROWS, 1) * _ROWS, height)
    filled = (at_once * pitch + margin + WIDE) // WIDE * WIDE
    for x in range(0, filled, LANES):
        store(spare + x, zeros())
    # After the strip, `spare` holds the tables.
    strip, blocks = spare + (margin + left - start), (width + LANES - 1) // LANES
    first_rows = as_integers(spare + filled)
    first_columns = first_rows + height
    across = spare + (filled + (2 * (height + blocks) + WIDE) // WIDE * WIDE)
    terms = _plan_across(wide, width, flip_x, first_columns, across)
    down = across + blocks * terms * LANES
    taps = _plan_down(tall, height, flip_y, scale, first_rows, down)
    ahead = _ROWS_AHEAD * stride * max(1, taps // 2)

    for channel in range(channels):
        plane = image + (channel * rows + top) * stride
        for block in range(0, height, at_once):
            first, end = min(block, height - _ROWS), min(block + at_once, height)
            for column in range(start, left + wide, WIDE):
                x = min(column, last)
                to = strip + (x - left)
                if taps == 2:  # enlarging, the usual case, is spared a loop over taps
                    for y in range(first, end):
                        line = plane + (first_rows[y] * stride + x)
                        prefetch(line + ahead, WIDE)
                        store(to, load_wide(line) * down[2 * y] + load_wide(line + stride) * down[2 * y + 1])
                        to = to + pitch
                else:
                    for y in range(first, end):
                        line, weights = plane + (first_rows[y] * stride + x), down + y * taps
                        sums = load_wide(line) * weights[0]
                        for tap in range(1, taps):
                            line = line + stride
                            prefetch(line + ahead, WIDE)
                            sums += load_wide(line) * weights[tap]
                        store(to, sums)
                        to = to + pitch
            for row in range(first, end, _ROWS):
                y = min(row, end - _ROWS)
                source, target = strip + (y - first) * pitch, view + (channel * height + y) * width
                if wide <= width:
                    _enlarge(source, pitch, first_columns, across, target, width)
                else:
                    _shrink(source, pitch, first_columns, across, terms, flip_x, target, width)
