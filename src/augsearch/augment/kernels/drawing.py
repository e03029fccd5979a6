"""Uniform numbers into crops and steps. On small images, numpy's many calls would cost as much as the pixels."""

import math

import numpy as np
from numpy.typing import NDArray

from augsearch.augment.kernels.jit import Floats, Integers, entry
from augsearch.augment.kernels.pointers import as_written, start_of

Doubles = NDArray[np.float64]


@entry
def fill_draws(
    uniforms: Doubles,
    crop: tuple[int, int, int, float, float, float, float, int, int],
    stages: Doubles,
    seed_limit: int,
    first: int,
    boxes: Integers,
    operations: Integers,
    magnitudes: Floats,
    seeds: Integers,
) -> None:
    """A batch's draws from the `first` on, from `uniforms` [numbers, batch]. `draws._Plan` describes the tables.

    A view's numbers are the areas of its crop's attempts, their ratios, and the place. Then, for each stage, come
    the choice, and its slots' magnitudes, signs, seeds and places in a shuffle.
    """
    as_written()
    attempts, height, width, least, most, narrowest, widest, tall_at_last, wide_at_last = crop
    batch, views, log_span = uniforms.shape[1], len(boxes), math.log(widest / narrowest)
    for n in range(batch):
        own, box = start_of(uniforms) + n, start_of(boxes) + 4 * (first + n)
        box[0], box[1] = (height - tall_at_last) // 2, (width - wide_at_last) // 2
        box[2], box[3] = tall_at_last, wide_at_last
        for attempt in range(attempts if most else 0):
            area = (least + (most - least) * own[attempt * batch]) * height * width
            aspect = narrowest * math.exp(log_span * own[(attempts + attempt) * batch])
            tall, wide = round(math.sqrt(area / aspect)), round(math.sqrt(area * aspect))
            if 0 < tall <= height and 0 < wide <= width:
                box[0] = int(own[2 * attempts * batch] * (height + 1 - tall))
                box[1] = int(own[(2 * attempts + 1) * batch] * (width + 1 - wide))
                box[2], box[3] = tall, wide
                break

    numbers, stage, row = start_of(uniforms) + (2 * attempts + 2) * batch, start_of(stages), first
    while row < operations.size:
        choices, slots = int(stage[0]), int(stage[1])
        for n in range(batch):
            own, choice = numbers + n, 0
            for k in range(choices):
                choice += own[0] >= stage[2 + k]
            steps, places = stage + (2 + choices + choice * (1 + 4 * slots)), own + (1 + 3 * slots) * batch
            for k in range(slots):
                rank = 0
                for other in range(slots):
                    theirs = places[other * batch]
                    rank += (theirs < places[k * batch]) | ((theirs == places[k * batch]) & (other < k))
                slot = k + int(steps[0]) * (rank - k)
                step, drawn, at = steps + (1 + 4 * k), own + (1 + slot) * batch, row + slot * views + n
                sign = 1 - 2 * (drawn[slots * batch] < step[3])
                start_of(operations)[at] = int(step[0])
                start_of(magnitudes)[at] = sign * (step[1] + step[2] * drawn[0])
                start_of(seeds)[at] = int(drawn[2 * slots * batch] * seed_limit)
        numbers, row = numbers + (1 + 4 * slots) * batch, row + slots * views
        stage = stage + (2 + choices + (choices + 1) * (1 + 4 * slots))
