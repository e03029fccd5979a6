"""Kernels that change each pixel by itself, in place. Each bears its operation's name.

They get `count` pixels from the `start`-th of a view whose `channels` planes have `area` pixels each, so that
several operations can take turns on pixels that are in the nearest cache.
"""

import math
from statistics import NormalDist

import numba
import numpy as np

from augsearch.augment.kernels.jit import inner
from augsearch.augment.kernels.numbers import LEVELS, clamp, exp2, level, log2, uniform
from augsearch.augment.kernels.pointers import FLOATS, Pointer
from augsearch.augment.kernels.stains import DARKEST, RGB_FROM_STAINS, STAINS_FROM_RGB

f32 = np.float32
ARGUMENTS = FLOATS, *[numba.int64] * 4, numba.float32, numba.int64, FLOATS
_NORMALS = np.array([NormalDist().inv_cdf((k + 0.5) / LEVELS) for k in range(LEVELS)], np.float32)
_RED, _GREEN, _BLUE = f32(0.2989), f32(0.587), f32(0.114)
_DARKEST = f32(DARKEST)


def brightness(
    view: Pointer, channels: int, area: int, start: int, count: int, amount: f32, seed: int, spare: Pointer
) -> None:
    for band in range(channels):
        values = view + (band * area + start)
        for i in range(count):
            values[i] = clamp(values[i] * amount)


def brightness_add(
    view: Pointer, channels: int, area: int, start: int, count: int, amount: f32, seed: int, spare: Pointer
) -> None:
    for band in range(channels):
        values = view + (band * area + start)
        for i in range(count):
            values[i] = clamp(values[i] + amount)


def contrast(
    view: Pointer, channels: int, area: int, start: int, count: int, amount: f32, seed: int, spare: Pointer
) -> None:
    """Its first call measures the whole view, so all earlier operations must have finished."""
    if start == 0:
        for band in range(channels):
            # Summed in blocks: float32 vectorises well, but drifts over a large plane.
            total = 0.0
            for first in range(0, area, 4096):
                values, part = view + (band * area + first), f32(0)
                for i in range(min(4096, area - first)):
                    part += values[i]
                total += np.float64(part)
            spare[band] = total / area
    for band in range(channels):
        mean = _RED * spare[0] + _GREEN * spare[1] + _BLUE * spare[2] if channels == 3 else spare[band]
        values, offset = view + (band * area + start), (f32(1) - amount) * mean
        for i in range(count):
            values[i] = clamp(values[i] * amount + offset)


def band_gain(
    view: Pointer, channels: int, area: int, start: int, count: int, amount: f32, seed: int, spare: Pointer
) -> None:
    for band in range(channels):
        values, factor = view + (band * area + start), f32(1 + amount * (2 * uniform(seed, band) - 1))
        for i in range(count):
            values[i] = clamp(values[i] * factor)


def saturation(
    view: Pointer, channels: int, area: int, start: int, count: int, amount: f32, seed: int, spare: Pointer
) -> None:
    red, green, blue = view + start, view + (area + start), view + (2 * area + start)
    for i in range(count):
        r, g, b = red[i], green[i], blue[i]
        base = (f32(1) - amount) * (_RED * r + _GREEN * g + _BLUE * b)
        red[i] = clamp(r * amount + base)
        green[i] = clamp(g * amount + base)
        blue[i] = clamp(b * amount + base)


def grey(
    view: Pointer, channels: int, area: int, start: int, count: int, amount: f32, seed: int, spare: Pointer
) -> None:
    red, green, blue = view + start, view + (area + start), view + (2 * area + start)
    for i in range(count):
        red[i] = green[i] = blue[i] = _RED * red[i] + _GREEN * green[i] + _BLUE * blue[i]


def saturation_hsv(
    view: Pointer, channels: int, area: int, start: int, count: int, amount: f32, seed: int, spare: Pointer
) -> None:
    red, green, blue = view + start, view + (area + start), view + (2 * area + start)
    for i in range(count):
        r, g, b = red[i], green[i], blue[i]
        high = max(r, g, b)
        gain = min(amount, high / max(high - min(r, g, b), f32(1e-6)))
        red[i] = clamp(high - (high - r) * gain)
        green[i] = clamp(high - (high - g) * gain)
        blue[i] = clamp(high - (high - b) * gain)


def hue(
    view: Pointer, channels: int, area: int, start: int, count: int, amount: f32, seed: int, spare: Pointer
) -> None:
    red, green, blue = view + start, view + (area + start), view + (2 * area + start)
    zero, shift = f32(0), f32(6) * amount
    for i in range(count):
        r, g, b = red[i], green[i], blue[i]
        high, low = max(r, g, b), min(r, g, b)
        chroma = high - low
        twice, circle = chroma + chroma, f32(6) * chroma
        angle = g - b if high == r else (b - r + twice if high == g else r - g + twice + twice)
        angle += shift * chroma
        angle += circle if angle < zero else (-circle if angle > circle else zero)
        red[i] = max(min(abs(angle - f32(3) * chroma) - chroma + low, high), low)
        green[i] = max(min(low + twice - abs(angle - twice), high), low)
        blue[i] = max(min(low + twice - abs(angle - f32(4) * chroma), high), low)


def solarize(
    view: Pointer, channels: int, area: int, start: int, count: int, amount: f32, seed: int, spare: Pointer
) -> None:
    for band in range(channels):
        values = view + (band * area + start)
        for i in range(count):
            values[i] = f32(1) - values[i] if values[i] >= amount else values[i]


def posterize(
    view: Pointer, channels: int, area: int, start: int, count: int, amount: f32, seed: int, spare: Pointer
) -> None:
    bits = int(amount + f32(0.5))
    levels = f32(1 << bits)
    for band in range(channels if bits < 8 else 0):
        values = view + (band * area + start)
        for i in range(count):
            values[i] = min(np.floor(values[i] * levels), levels - f32(1)) * (f32(1) / levels)


def noise(
    view: Pointer, channels: int, area: int, start: int, count: int, amount: f32, seed: int, spare: Pointer
) -> None:
    for band in range(channels):
        for i in range(band * area + start, band * area + start + count):
            view[i] = clamp(view[i] + amount * _NORMALS[level(seed, i)])


@inner
def _stain_weights(band: int, spread: np.float32, seed: int) -> tuple[np.float32, ...]:
    """The logarithm of a band afterwards: its weights for those of red, green and blue before, and its offset."""
    red, green, blue, offset = 1.0 * (band == 0), 1.0 * (band == 1), 1.0 * (band == 2), 0.0
    for dye in range(3):
        share = spread * RGB_FROM_STAINS[dye, band]
        gain = share * (2 * uniform(seed, dye) - 1)
        red += gain * STAINS_FROM_RGB[0, dye]
        green += gain * STAINS_FROM_RGB[1, dye]
        blue += gain * STAINS_FROM_RGB[2, dye]
        offset -= share * (2 * uniform(seed, 3 + dye) - 1) / math.log(2)
    return f32(red), f32(green), f32(blue), f32(offset)


def stain(
    view: Pointer, channels: int, area: int, start: int, count: int, amount: f32, seed: int, spare: Pointer
) -> None:
    red, green, blue = view + start, view + (area + start), view + (2 * area + start)
    x, y, z = (
        _stain_weights(0, amount, seed),
        _stain_weights(1, amount, seed),
        _stain_weights(2, amount, seed),
    )
    for i in range(count):
        r, g, b = log2(red[i] + _DARKEST), log2(green[i] + _DARKEST), log2(blue[i] + _DARKEST)
        red[i] = clamp(exp2(x[0] * r + x[1] * g + x[2] * b + x[3]) - _DARKEST)
        green[i] = clamp(exp2(y[0] * r + y[1] * g + y[2] * b + y[3]) - _DARKEST)
        blue[i] = clamp(exp2(z[0] * r + z[1] * g + z[2] * b + z[3]) - _DARKEST)
