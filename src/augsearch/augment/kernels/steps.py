"""Each view's drawn operations, one after another while it is in the CPU's cache.

To give an operation a kernel, add its name in capitals to `Kernel`, and a branch for it to `apply_steps`.
Any other operation runs through its torch function.
"""

import math
from enum import IntEnum

import numpy as np

from augsearch.augment.kernels import colour, spatial
from augsearch.augment.kernels.jit import Floats, Integers, entry

f32 = np.float32

Kernel = IntEnum(
    "Kernel",
    "FLIP_X FLIP_Y ROTATE90 SHARPNESS BLUR ROTATE SHEAR_X SHEAR_Y TRANSLATE_X TRANSLATE_Y BRIGHTNESS "
    "BRIGHTNESS_ADD CONTRAST BAND_GAIN SATURATION GREY SATURATION_HSV HUE SOLARIZE POSTERIZE NOISE",
)
NOTHING = 0
_TURNS = Kernel.FLIP_X, Kernel.FLIP_Y, Kernel.ROTATE90
_WARPS = Kernel.ROTATE, Kernel.SHEAR_X, Kernel.SHEAR_Y, Kernel.TRANSLATE_X, Kernel.TRANSLATE_Y
_GAINS = Kernel.BRIGHTNESS, Kernel.BRIGHTNESS_ADD, Kernel.CONTRAST, Kernel.BAND_GAIN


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
    """Apply the `Kernel`s in `codes` [slots, N] to views `start` to `stop`.

    `views` [N, C, H, W], `planes` [N, C, HW] and `values` [N, CHW] are the same memory.
    The dispatch is one flat function because every level of calls is optimised again with all below it.
    """
    _, channels, height, width = views.shape
    for n in range(start, stop):
        for slot in range(len(codes)):
            code, amount, seed = codes[slot, n], magnitudes[slot, n], seeds[slot, n]
            if code == NOTHING:
                continue
            if code in _TURNS:
                turns = 1 + int(3 * colour.uniform(seed, 0)) if height == width else 2
                for band in range(channels):
                    if code == Kernel.ROTATE90 and turns != 2:
                        spatial.transpose_square(views[n, band])
                    if code == Kernel.FLIP_Y or (code == Kernel.ROTATE90 and turns != 3):
                        spatial.flip_y(views[n, band], spare)
                    if code == Kernel.FLIP_X or (code == Kernel.ROTATE90 and turns != 1):
                        spatial.flip_x(views[n, band])
            elif code == Kernel.SHARPNESS:
                for band in range(channels):
                    spatial.sharpness(views[n, band], amount, spare)
            elif code == Kernel.BLUR:
                for band in range(channels):
                    spatial.blur(views[n, band], amount, spare)
            elif code in _WARPS:
                angle = math.radians(float(amount)) if code == Kernel.ROTATE else 0.0
                inverse = (
                    math.cos(angle),
                    float(amount) if code == Kernel.SHEAR_X else -math.sin(angle),
                    float(amount) if code == Kernel.SHEAR_Y else math.sin(angle),
                    -float(amount) * width if code == Kernel.TRANSLATE_X else 0.0,
                    -float(amount) * height if code == Kernel.TRANSLATE_Y else 0.0,
                )
                for band in range(channels):
                    spatial.warp(views[n, band], inverse, spare)
            elif code in _GAINS:
                factor, offset = (f32(1), amount) if code == Kernel.BRIGHTNESS_ADD else (amount, f32(0))
                if code == Kernel.CONTRAST and channels == 3:
                    means = colour.mean(planes[n, 0]), colour.mean(planes[n, 1]), colour.mean(planes[n, 2])
                    offset = (f32(1) - amount) * colour.luma(*means)
                for band in range(channels):
                    if code == Kernel.CONTRAST and channels != 3:
                        offset = (f32(1) - amount) * colour.mean(planes[n, band])
                    elif code == Kernel.BAND_GAIN:
                        factor = f32(1 + amount * (2 * colour.uniform(seed, band) - 1))
                    colour.scale_and_shift(planes[n, band], factor, offset)
            elif code in (Kernel.SATURATION, Kernel.GREY):
                factor = f32(0) if code == Kernel.GREY else amount
                colour.saturation(planes[n, 0], planes[n, 1], planes[n, 2], factor)
            elif code == Kernel.SATURATION_HSV:
                colour.saturation_hsv(planes[n, 0], planes[n, 1], planes[n, 2], amount)
            elif code == Kernel.HUE:
                colour.hue(planes[n, 0], planes[n, 1], planes[n, 2], amount)
            elif code == Kernel.SOLARIZE:
                colour.solarize(values[n], amount)
            elif code == Kernel.POSTERIZE:
                colour.posterize(values[n], amount)
            elif code == Kernel.NOISE:
                colour.noise(values[n], amount, seed)
