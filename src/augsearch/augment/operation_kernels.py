"""The operations as loops that change one float32 image [C, H, W] in place, while it is in the CPU's cache.

The torch functions in `colour` and `spatial` define what each does, and tests hold these to them.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from augsearch.augment.jit import entry, inner

Floats = NDArray[np.float32]
f32 = np.float32

KERNELS = (
    *("flip_x", "flip_y", "rotate90", "rotate", "shear_x", "shear_y", "translate_x", "translate_y"),
    *("sharpness", "blur", "brightness", "brightness_add", "contrast", "saturation", "saturation_hsv"),
    *("hue", "grey", "solarize", "posterize", "noise", "band_gain"),
)
(
    FLIP_X, FLIP_Y, ROTATE90, ROTATE, SHEAR_X, SHEAR_Y, TRANSLATE_X, TRANSLATE_Y,
    SHARPNESS, BLUR, BRIGHTNESS, BRIGHTNESS_ADD, CONTRAST, SATURATION, SATURATION_HSV,
    HUE, GREY, SOLARIZE, POSTERIZE, NOISE, BAND_GAIN,
) = range(len(KERNELS))  # fmt: skip
NOTHING = -1

_LEVELS = 4096
_NORMALS = ndtri((np.arange(_LEVELS) + 0.5) / _LEVELS).astype(np.float32)
_RED, _GREEN, _BLUE = f32(0.2989), f32(0.587), f32(0.114)


@inner
def _clamp(value: np.float32) -> np.float32:
    return min(max(value, f32(0)), f32(1))


@inner
def _level(seed: int, index: int) -> np.uint32:
    """`colour.seeded_uniforms`, as a level from 0 to 4095."""
    mixed = np.uint32(seed + index * 0x61C88647)
    mixed = np.uint32((mixed ^ (mixed >> np.uint32(16))) * np.uint32(0x21F0AAAD))
    mixed = np.uint32((mixed ^ (mixed >> np.uint32(15))) * np.uint32(0x735A2D97))
    return np.uint32(mixed >> np.uint32(20))


@inner
def _uniform(seed: int, index: int) -> float:
    return (float(_level(seed, index)) + 0.5) / _LEVELS


@inner
def _copy(source: Floats, target: Floats, count: int) -> None:
    for i in range(count):
        target[i] = source[i]


@inner
def _scale_and_shift(values: Floats, factor: np.float32, offset: np.float32) -> None:
    for i in range(len(values)):
        values[i] = _clamp(values[i] * factor + offset)


@inner
def _mean(values: Floats) -> np.float32:
    """Summed in blocks: float32 vectorises well, but drifts over a large plane."""
    total = 0.0
    for start in range(0, len(values), 4096):
        block, part = values[start : start + 4096], f32(0)
        for i in range(len(block)):
            part += block[i]
        total += float(part)
    return f32(total / len(values))


@inner
def _contrast(planes: Floats, factor: np.float32) -> None:
    is_rgb = len(planes) == 3
    luma = (
        _RED * _mean(planes[0]) + _GREEN * _mean(planes[1]) + _BLUE * _mean(planes[2]) if is_rgb else f32(0)
    )
    for channel in range(len(planes)):
        mean = luma if is_rgb else _mean(planes[channel])
        _scale_and_shift(planes[channel], factor, (f32(1) - factor) * mean)


@inner
def _saturation(red: Floats, green: Floats, blue: Floats, factor: np.float32) -> None:
    for i in range(len(red)):
        r, g, b = red[i], green[i], blue[i]
        base = (f32(1) - factor) * (_RED * r + _GREEN * g + _BLUE * b)
        red[i] = _clamp(r * factor + base)
        green[i] = _clamp(g * factor + base)
        blue[i] = _clamp(b * factor + base)


@inner
def _saturation_hsv(red: Floats, green: Floats, blue: Floats, factor: np.float32) -> None:
    for i in range(len(red)):
        r, g, b = red[i], green[i], blue[i]
        high = max(r, g, b)
        gain = min(factor, high / max(high - min(r, g, b), f32(1e-6)))
        red[i] = _clamp(high - (high - r) * gain)
        green[i] = _clamp(high - (high - g) * gain)
        blue[i] = _clamp(high - (high - b) * gain)


@inner
def _hue(red: Floats, green: Floats, blue: Floats, turns: np.float32) -> None:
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
def _solarize(values: Floats, threshold: np.float32) -> None:
    for i in range(len(values)):
        values[i] = f32(1) - values[i] if values[i] >= threshold else values[i]


@inner
def _posterize(values: Floats, bits: np.float32) -> None:
    whole = int(bits + f32(0.5))
    if whole < 8:
        levels = f32(1 << whole)
        for i in range(len(values)):
            values[i] = min(np.floor(values[i] * levels), levels - f32(1)) * (f32(1) / levels)


@inner
def _noise(values: Floats, deviation: np.float32, seed: int) -> None:
    for i in range(len(values)):
        values[i] = _clamp(values[i] + deviation * _NORMALS[_level(seed, i)])


@inner
def _flip_x(plane: Floats, spare: Floats) -> None:
    height, width = plane.shape
    last = np.uint64(width - 1)
    for y in range(height):
        row = plane[y]
        for x in range(width // 2):
            mirror = last - np.uint64(x)
            row[x], row[mirror] = row[mirror], row[x]


@inner
def _flip_y(plane: Floats) -> None:
    height, width = plane.shape
    for y in range(height // 2):
        upper, lower = plane[y], plane[height - 1 - y]
        for x in range(width):
            upper[x], lower[x] = lower[x], upper[x]


@inner
def _rotate90(plane: Floats, seed: int, spare: Floats) -> None:
    height, width = plane.shape
    turns = 1 + int(3 * _uniform(seed, 0)) if height == width else 2
    if turns != 2:
        for y in range(height):
            for x in range(y):
                plane[y, x], plane[x, y] = plane[x, y], plane[y, x]
    if turns != 3:
        _flip_y(plane)
    if turns != 1:
        _flip_x(plane, spare)


@inner
def _warp(plane: Floats, code: int, amount: float, spare: Floats) -> None:
    """Bilinear, from a copy in a black frame so that no read needs a test."""
    height, width = plane.shape
    xx, xy, yx, yy, right, down = 1.0, 0.0, 0.0, 1.0, 0.0, 0.0
    if code == ROTATE:
        xx = yy = math.cos(math.radians(amount))
        yx = math.sin(math.radians(amount))
        xy = -yx
    elif code == SHEAR_X:
        xy = amount
    elif code == SHEAR_Y:
        yx = amount
    elif code == TRANSLATE_X:
        right = amount * width
    else:
        down = amount * height

    stride = width + 3
    for i in range((height + 3) * stride):
        spare[i] = 0
    for y in range(height):
        _copy(plane[y], spare[(y + 1) * stride + 1 :], width)
    beside, below, diagonal = spare[1:], spare[stride:], spare[stride + 1 :]
    centre_x, centre_y = (width - 1) / 2, (height - 1) / 2
    for y in range(height):
        row = plane[y]
        first_x = f32(xy * (y - centre_y) - xx * centre_x + centre_x - right + 1)
        first_y = f32(yy * (y - centre_y) - yx * centre_x + centre_y - down + 1)
        for x in range(width):
            from_x = min(max(first_x + f32(xx) * f32(x), f32(0)), f32(width + 1))
            from_y = min(max(first_y + f32(yx) * f32(x), f32(0)), f32(height + 1))
            left, top = np.floor(from_x), np.floor(from_y)
            at = np.uint64(int(top) * stride + int(left))
            upper = spare[at] + (from_x - left) * (beside[at] - spare[at])
            lower = below[at] + (from_x - left) * (diagonal[at] - below[at])
            row[x] = _clamp(upper + (from_y - top) * (lower - upper))


@inner
def _sharpness(plane: Floats, values: Floats, factor: np.float32, spare: Floats) -> None:
    height, width = plane.shape
    _copy(values, spare, height * width)
    gain = (factor - f32(1)) / f32(13)
    for y in range(height - 2):
        up, mid, low, row = (
            spare[y * width :],
            spare[(y + 1) * width :],
            spare[(y + 2) * width :],
            plane[y + 1],
        )
        for x in range(width - 2):
            ring = up[x] + up[x + 1] + up[x + 2] + mid[x] + mid[x + 2] + low[x] + low[x + 1] + low[x + 2]
            row[x + 1] = _clamp(mid[x + 1] + gain * (f32(8) * mid[x + 1] - ring))


@inner
def _convolve(source: Floats, stride: int, weights: Floats, radius: int, target: Floats, count: int) -> None:
    """A symmetric filter whose taps lie `stride` apart, two pairs to a pass. `source` starts at the first tap."""
    centre = source[radius * stride :]
    before, after = source[(radius - 1) * stride :], source[(radius + 1) * stride :]
    w, v = weights[0], weights[1]
    for x in range(count):
        target[x] = min(w * centre[x] + v * (before[x] + after[x]), f32(1))
    for near in range(2, radius + 1, 2):
        far = min(near + 1, radius)
        w, v = weights[near], weights[far] if far > near else f32(0)
        before, after = source[(radius - near) * stride :], source[(radius + near) * stride :]
        first, last = source[(radius - far) * stride :], source[(radius + far) * stride :]
        for x in range(count):
            target[x] = min(target[x] + w * (before[x] + after[x]) + v * (first[x] + last[x]), f32(1))


@inner
def _blur(plane: Floats, values: Floats, share: np.float32, spare: Floats) -> None:
    height, width = plane.shape
    sigma = share * f32(min(height, width))
    radius = min(int(f32(3) * sigma + f32(0.5)), min(height, width) - 1)
    if radius == 0:
        return
    weights, total = spare[: radius + 1], 0.0
    for offset in range(radius + 1):
        weights[offset] = math.exp(-0.5 * (offset / sigma) ** 2)
        total += weights[offset] * (2 if offset else 1)
    _scale_and_shift(weights, f32(1 / total), f32(0))

    stride = width + 2 * radius
    framed = spare[radius + 1 :]
    for y in range(height + 2 * radius):
        mirrored = height - 1 - abs(height - 1 - abs(y - radius))
        source, row = plane[mirrored], framed[y * stride :]
        _copy(source, row[radius:], width)
        for offset in range(1, radius + 1):
            row[radius - offset], row[radius + width - 1 + offset] = (
                source[offset],
                source[width - 1 - offset],
            )
    line = framed[(height + 2 * radius) * stride :]
    for y in range(height):
        _convolve(framed[y * stride :], stride, weights, radius, line, stride)
        _convolve(line, 1, weights, radius, plane[y], width)


@inner
def _move(plane: Floats, values: Floats, code: int, amount: np.float32, seed: int, spare: Floats) -> None:
    if code == FLIP_X:
        _flip_x(plane, spare)
    elif code == FLIP_Y:
        _flip_y(plane)
    elif code == ROTATE90:
        _rotate90(plane, seed, spare)
    elif code == SHARPNESS:
        _sharpness(plane, values, amount, spare)
    elif code == BLUR:
        _blur(plane, values, amount, spare)
    else:
        _warp(plane, code, float(amount), spare)


@inner
def _recolour(planes: Floats, values: Floats, code: int, amount: np.float32, seed: int) -> None:
    if code == BRIGHTNESS:
        _scale_and_shift(values, amount, f32(0))
    elif code == BRIGHTNESS_ADD:
        _scale_and_shift(values, f32(1), amount)
    elif code == CONTRAST:
        _contrast(planes, amount)
    elif code == SATURATION or code == GREY:  # noqa: SIM109 (numba would build the tuple)
        _saturation(planes[0], planes[1], planes[2], amount if code == SATURATION else f32(0))
    elif code == SATURATION_HSV:
        _saturation_hsv(planes[0], planes[1], planes[2], amount)
    elif code == HUE:
        _hue(planes[0], planes[1], planes[2], amount)
    elif code == SOLARIZE:
        _solarize(values, amount)
    elif code == POSTERIZE:
        _posterize(values, amount)
    elif code == NOISE:
        _noise(values, amount, seed)
    elif code == BAND_GAIN:
        for band in range(len(planes)):
            _scale_and_shift(planes[band], f32(1 + amount * (2 * _uniform(seed, band) - 1)), f32(0))


def spare_for(height: int, width: int) -> Floats:
    """Working memory for `apply_steps`: a plane in the widest frame that blur may need. Most is never touched."""
    frame = 2 * min(height, width) + 3
    return np.empty((height + frame + 2) * (width + frame), np.float32)


@entry
def apply_steps(
    views: Floats,
    planes: Floats,
    values: Floats,
    codes: NDArray[np.int64],
    magnitudes: Floats,
    seeds: NDArray[np.int64],
    start: int,
    stop: int,
    spare: Floats,
) -> None:
    """Apply `codes` [slots, N] to views `start` to `stop`, given as [N, C, H, W], [N, C, HW] and [N, CHW]."""
    for n in range(start, stop):
        for slot in range(len(codes)):
            code, amount, seed = codes[slot, n], magnitudes[slot, n], seeds[slot, n]
            if code > BLUR:
                _recolour(planes[n], values[n], code, amount, seed)
            elif code != NOTHING:
                for channel in range(views.shape[1]):
                    _move(views[n, channel], planes[n, channel], code, amount, seed, spare)
