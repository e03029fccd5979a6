"""Kernels that change each pixel's value in place. Their arrays are flat."""

import numpy as np
from scipy.special import ndtri

from augsearch.augment.kernels.jit import Floats, inner

f32 = np.float32
_LEVELS = 4096
_NORMALS = ndtri((np.arange(_LEVELS) + 0.5) / _LEVELS).astype(np.float32)
_RED, _GREEN, _BLUE = f32(0.2989), f32(0.587), f32(0.114)


@inner
def clamp(value: np.float32) -> np.float32:
    return min(max(value, f32(0)), f32(1))


@inner
def _level(seed: int, index: int) -> np.uint32:
    """`colour.seeded_uniforms`, as a level from 0 to 4095."""
    mixed = np.uint32(seed + index * 0x61C88647)
    mixed = np.uint32((mixed ^ (mixed >> np.uint32(16))) * np.uint32(0x21F0AAAD))
    mixed = np.uint32((mixed ^ (mixed >> np.uint32(15))) * np.uint32(0x735A2D97))
    return np.uint32(mixed >> np.uint32(20))


@inner
def uniform(seed: int, index: int) -> float:
    return (float(_level(seed, index)) + 0.5) / _LEVELS


@inner
def scale_and_shift(values: Floats, factor: np.float32, offset: np.float32) -> None:
    for i in range(len(values)):
        values[i] = clamp(values[i] * factor + offset)


@inner
def mean(values: Floats) -> np.float32:
    """Summed in blocks: float32 vectorises well, but drifts over a large plane."""
    total = 0.0
    for start in range(0, len(values), 4096):
        part = f32(0)
        for i in range(min(4096, len(values) - start)):
            part += values[np.uint64(start + i)]
        total += float(part)
    return f32(total / len(values))


@inner
def luma(red: np.float32, green: np.float32, blue: np.float32) -> np.float32:
    return _RED * red + _GREEN * green + _BLUE * blue


@inner
def saturation(red: Floats, green: Floats, blue: Floats, factor: np.float32) -> None:
    for i in range(len(red)):
        r, g, b = red[i], green[i], blue[i]
        base = (f32(1) - factor) * luma(r, g, b)
        red[i] = clamp(r * factor + base)
        green[i] = clamp(g * factor + base)
        blue[i] = clamp(b * factor + base)


@inner
def saturation_hsv(red: Floats, green: Floats, blue: Floats, factor: np.float32) -> None:
    for i in range(len(red)):
        r, g, b = red[i], green[i], blue[i]
        high = max(r, g, b)
        gain = min(factor, high / max(high - min(r, g, b), f32(1e-6)))
        red[i] = clamp(high - (high - r) * gain)
        green[i] = clamp(high - (high - g) * gain)
        blue[i] = clamp(high - (high - b) * gain)


@inner
def hue(red: Floats, green: Floats, blue: Floats, turns: np.float32) -> None:
    zero, shift = f32(0), f32(6) * turns
    for i in range(len(red)):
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


@inner
def solarize(values: Floats, threshold: np.float32) -> None:
    for i in range(len(values)):
        values[i] = f32(1) - values[i] if values[i] >= threshold else values[i]


@inner
def posterize(values: Floats, bits: np.float32) -> None:
    whole = int(bits + f32(0.5))
    if whole < 8:
        levels = f32(1 << whole)
        for i in range(len(values)):
            values[i] = min(np.floor(values[i] * levels), levels - f32(1)) * (f32(1) / levels)


@inner
def noise(values: Floats, deviation: np.float32, seed: int) -> None:
    for i in range(len(values)):
        values[i] = clamp(values[i] + deviation * _NORMALS[_level(seed, i)])
