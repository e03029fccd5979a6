"""Each view's drawn operations, one after another while it is in the CPU's cache."""

import math

import numpy as np

from augsearch.augment.kernels import colour, spatial
from augsearch.augment.kernels.jit import Floats, Integers, entry

f32 = np.float32

KERNELS = (
    "flip_x", "flip_y", "rotate90", "sharpness", "blur",
    "rotate", "shear_x", "shear_y", "translate_x", "translate_y",
    "brightness", "brightness_add", "contrast", "band_gain",
    "saturation", "grey", "saturation_hsv", "hue", "solarize", "posterize", "noise",
)  # fmt: skip
(
    FLIP_X, FLIP_Y, ROTATE90, SHARPNESS, BLUR,
    ROTATE, SHEAR_X, SHEAR_Y, TRANSLATE_X, TRANSLATE_Y,
    BRIGHTNESS, BRIGHTNESS_ADD, CONTRAST, BAND_GAIN,
    SATURATION, GREY, SATURATION_HSV, HUE, SOLARIZE, POSTERIZE, NOISE,
) = range(len(KERNELS))  # fmt: skip
NOTHING = -1


@entry
def apply_steps(
    views: Floats,
    planes: Floats,
    values: Floats,
    codes: Integers,
    magnitudes: Floats,
    seeds: Integers,
    start: int,
    stop: int,
    spare: Floats,
) -> None:
    """Apply `codes` [slots, N] to views `start` to `stop`, given as [N, C, H, W], [N, C, HW] and [N, CHW].

    The dispatch is one flat function because every level of calls is optimised again with all below it.
    """
    _, channels, height, width = views.shape
    for n in range(start, stop):
        for slot in range(len(codes)):
            code, amount, seed = codes[slot, n], magnitudes[slot, n], seeds[slot, n]
            if code == NOTHING:
                continue
            if code <= ROTATE90:
                turns = 1 + int(3 * colour.uniform(seed, 0)) if height == width else 2
                for band in range(channels):
                    if code == ROTATE90 and turns != 2:
                        spatial.transpose_square(views[n, band])
                    if code == FLIP_Y or (code == ROTATE90 and turns != 3):
                        spatial.flip_y(views[n, band], spare)
                    if code == FLIP_X or (code == ROTATE90 and turns != 1):
                        spatial.flip_x(views[n, band])
            elif code == SHARPNESS:
                for band in range(channels):
                    spatial.sharpness(views[n, band], amount, spare)
            elif code == BLUR:
                for band in range(channels):
                    spatial.blur(views[n, band], amount, spare)
            elif code <= TRANSLATE_Y:
                angle = math.radians(float(amount)) if code == ROTATE else 0.0
                inverse = (
                    math.cos(angle),
                    float(amount) if code == SHEAR_X else -math.sin(angle),
                    float(amount) if code == SHEAR_Y else math.sin(angle),
                    -float(amount) * width if code == TRANSLATE_X else 0.0,
                    -float(amount) * height if code == TRANSLATE_Y else 0.0,
                )
                for band in range(channels):
                    spatial.warp(views[n, band], inverse, spare)
            elif code <= BAND_GAIN:
                factor, offset = (f32(1), amount) if code == BRIGHTNESS_ADD else (amount, f32(0))
                if code == CONTRAST and channels == 3:
                    means = colour.mean(planes[n, 0]), colour.mean(planes[n, 1]), colour.mean(planes[n, 2])
                    offset = (f32(1) - amount) * colour.luma(*means)
                for band in range(channels):
                    if code == CONTRAST and channels != 3:
                        offset = (f32(1) - amount) * colour.mean(planes[n, band])
                    elif code == BAND_GAIN:
                        factor = f32(1 + amount * (2 * colour.uniform(seed, band) - 1))
                    colour.scale_and_shift(planes[n, band], factor, offset)
            elif code <= GREY:
                colour.saturation(
                    planes[n, 0], planes[n, 1], planes[n, 2], f32(0) if code == GREY else amount
                )
            elif code == SATURATION_HSV:
                colour.saturation_hsv(planes[n, 0], planes[n, 1], planes[n, 2], amount)
            elif code == HUE:
                colour.hue(planes[n, 0], planes[n, 1], planes[n, 2], amount)
            elif code == SOLARIZE:
                colour.solarize(values[n], amount)
            elif code == POSTERIZE:
                colour.posterize(values[n], amount)
            elif code == NOISE:
                colour.noise(values[n], amount, seed)
