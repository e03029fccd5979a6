"""Functions of single numbers that the kernels share. LLVM can vectorise a loop that calls them."""

import math

import numpy as np

from augsearch.augment.kernels.jit import inner

f32 = np.float32
i32 = np.int32
u32 = np.uint32
LEVELS = 4096
_FRACTION_BITS, _EXPONENT_BIAS = 23, 127
_ROOT_OF_HALF = int(f32(math.sqrt(0.5)).view(i32))
_LOG = tuple(f32(2 / math.log(2) / power) for power in (1, 3, 5, 7))
_EXP = tuple(f32(math.log(2) ** power / math.factorial(power)) for power in range(7))


@inner
def clamp(value: f32) -> f32:
    return min(max(value, f32(0)), f32(1))


@inner
def level(seed: int, index: int) -> u32:
    """`colour.seeded_uniforms`, as a level from 0 to 4095."""
    mixed = u32(seed + index * 0x61C88647)
    mixed = u32((mixed ^ (mixed >> u32(16))) * u32(0x21F0AAAD))
    mixed = u32((mixed ^ (mixed >> u32(15))) * u32(0x735A2D97))
    return u32(mixed >> u32(20))


@inner
def uniform(seed: int, index: int) -> float:
    return (float(level(seed, index)) + 0.5) / LEVELS


@inner
def log2(value: f32) -> f32:
    """Of a positive number: its exponent, and the series of artanh for the rest. libm's takes one at a time."""
    bits = f32(value).view(i32)
    exponent = i32(i32(bits - _ROOT_OF_HALF) >> _FRACTION_BITS)
    rest = i32(bits - (exponent << _FRACTION_BITS)).view(f32)
    ratio = (rest - f32(1)) / (rest + f32(1))
    square = ratio * ratio
    return f32(exponent) + ratio * (_LOG[0] + square * (_LOG[1] + square * (_LOG[2] + square * _LOG[3])))


@inner
def exp2(value: f32) -> f32:
    """Of a number from -126 to 127: the nearest whole power, times Taylor's series for the rest."""
    whole = np.rint(value)
    x = value - whole
    rest = _EXP[0] + x * (
        _EXP[1] + x * (_EXP[2] + x * (_EXP[3] + x * (_EXP[4] + x * (_EXP[5] + x * _EXP[6]))))
    )
    return f32(rest * i32((i32(whole) + _EXPONENT_BIAS) << _FRACTION_BITS).view(f32))
