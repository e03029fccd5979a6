"""Uniform numbers into crops and steps. On small images, numpy's many calls would cost as much as the pixels."""

import math

import numpy as np
from numpy.typing import NDArray

from augsearch.augment.kernels.jit import Floats, Integers, entry

Doubles = NDArray[np.float64]


@entry
def fill_boxes(
    uniforms: Doubles,
    source: tuple[int, int],
    scale: tuple[float, float],
    ratio: tuple[float, float],
    boxes: Integers,
) -> None:
    """`uniforms` holds the attempts' areas, their ratios, then the place. A view with no fit keeps its box."""
    height, width = source
    attempts, log_span = len(uniforms) // 2 - 1, math.log(ratio[1] / ratio[0])
    for n in range(len(boxes)):
        for attempt in range(attempts):
            area = (scale[0] + (scale[1] - scale[0]) * uniforms[attempt, n]) * height * width
            aspect = ratio[0] * math.exp(log_span * uniforms[attempts + attempt, n])
            tall, wide = int(np.rint(math.sqrt(area / aspect))), int(np.rint(math.sqrt(area * aspect)))
            if 0 < tall <= height and 0 < wide <= width:
                boxes[n, 0] = int(uniforms[-2, n] * (height + 1 - tall))
                boxes[n, 1] = int(uniforms[-1, n] * (width + 1 - wide))
                boxes[n, 2], boxes[n, 3] = tall, wide
                break


@entry
def fill_steps(
    uniforms: Doubles,
    cumulative: Doubles,
    shuffled: NDArray[np.bool_],
    steps: Doubles,
    seed_limit: int,
    operations: Integers,
    magnitudes: Floats,
    seeds: Integers,
) -> None:
    """One stage. `uniforms` holds the choice, then each slot's magnitude, sign, seed and place in a shuffle."""
    slots, count = operations.shape
    for n in range(count):
        choice = 0
        while choice < len(cumulative) and uniforms[0, n] >= cumulative[choice]:
            choice += 1
        for step in range(slots):
            slot = 0 if shuffled[choice] else step
            for other in range(slots if shuffled[choice] else 0):
                theirs, own = uniforms[1 + 3 * slots + other, n], uniforms[1 + 3 * slots + step, n]
                slot += theirs < own or (theirs == own and other < step)
            low, width, sign_chance = steps[choice, step, 1], steps[choice, step, 2], steps[choice, step, 3]
            sign = -1.0 if uniforms[1 + slots + slot, n] < sign_chance else 1.0
            operations[slot, n] = int(steps[choice, step, 0])
            magnitudes[slot, n] = sign * (low + width * uniforms[1 + slot, n])
            seeds[slot, n] = int(uniforms[1 + 2 * slots + slot, n] * seed_limit)
