"""Every random number of a batch, drawn once and apart from the paths that turn them into pixels."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from augsearch.policy.schema import Crop, Policy, Stage, View

_CROP_ATTEMPTS = 10
_CROP_NUMBERS = 2 * _CROP_ATTEMPTS + 2
_NUMBERS_PER_STEP = 4
SEED_LIMIT = 2**31


@dataclass(frozen=True)
class ViewDraws:
    """What happens to N = count x batch views of one entry. View n is of image n % batch."""

    size: tuple[int, int]
    boxes: NDArray[np.int64]
    """[N, 4] top, left, height and width of each crop."""
    names: tuple[str, ...]
    operations: NDArray[np.int64]
    """[slots, N] in the order applied: 0 does nothing, and k is `names[k - 1]`."""
    magnitudes: NDArray[np.float32]
    """[slots, N]."""
    seeds: NDArray[np.int64]
    """[slots, N] for the operations that need more random numbers than a magnitude, such as noise."""


@dataclass(frozen=True)
class _StageTable:
    """A stage as arrays. The last row is "do nothing", and short choices are padded with it."""

    cumulative: NDArray[np.float64]
    shuffled: NDArray[np.bool_]
    steps: NDArray[np.float64]
    """[choices + 1, slots, 4] of operation, lower end, width, and the chance of a negative sign."""

    @property
    def slots(self) -> int:
        return int(self.steps.shape[1])


def draw_views(
    policy: Policy, batch: int, source: tuple[int, int], size: tuple[int, int], seed: Sequence[int]
) -> list[ViewDraws]:
    """The draws for each view entry of `policy`, on `batch` images with sides `source`.

    Each view has a stream of its own, read crop first and then stage by stage. So two policies get the
    same crops, and the same draws for as long as their stages agree, whatever follows.
    """
    drawn = []
    first = 0
    for view in policy.views:
        names, tables = _tabulate(view)
        rows = _CROP_NUMBERS + sum(1 + _NUMBERS_PER_STEP * table.slots for table in tables)
        streams = (np.random.SeedSequence(seed, spawn_key=(first + n,)) for n in range(view.count))
        uniforms = np.hstack([np.random.default_rng(stream).random((rows, batch)) for stream in streams])
        first += view.count
        view_size = view.size(size)
        boxes = _boxes(view.crop, source, view_size, uniforms[:_CROP_NUMBERS])
        drawn.append(ViewDraws(view_size, boxes, names, *_steps(tables, uniforms[_CROP_NUMBERS:])))
    return drawn


def _boxes(
    crop: Crop | None, source: tuple[int, int], size: tuple[int, int], uniforms: NDArray[np.float64]
) -> NDArray[np.int64]:
    """As torchvision: the first of ten boxes that fits, or else the largest central box of a valid ratio."""
    height, width = source
    count = uniforms.shape[1]
    if crop is None:
        return np.tile(np.array([0, 0, height, width], np.int64), (count, 1))
    aspect = size[1] / size[0] if crop.relative_ratio else 1.0
    narrowest, widest = crop.ratio[0] * aspect, crop.ratio[1] * aspect
    least, most = crop.scale[0] * height * width, crop.scale[1] * height * width
    areas = least + (most - least) * uniforms[:_CROP_ATTEMPTS]
    ratios = narrowest * np.exp(np.log(widest / narrowest) * uniforms[_CROP_ATTEMPTS:-2])
    heights, widths = np.rint(np.sqrt(areas / ratios)), np.rint(np.sqrt(areas * ratios))
    fits = (heights > 0) & (heights <= height) & (widths > 0) & (widths <= width)
    attempt = fits.argmax(axis=0), np.arange(count)

    boxes = np.empty((count, 4), np.int64)
    boxes[:, 2], boxes[:, 3] = heights[attempt], widths[attempt]
    boxes[:, 0] = uniforms[-2] * (height + 1 - boxes[:, 2])
    boxes[:, 1] = uniforms[-1] * (width + 1 - boxes[:, 3])
    tall, wide = max(1, min(height, round(width / narrowest))), max(1, min(width, round(height * widest)))
    boxes[~fits[attempt]] = (height - tall) // 2, (width - wide) // 2, tall, wide
    return boxes


def _steps(
    tables: Sequence[_StageTable], uniforms: NDArray[np.float64]
) -> tuple[NDArray[np.int64], NDArray[np.float32], NDArray[np.int64]]:
    count = uniforms.shape[1]
    slots = sum(table.slots for table in tables)
    steps, numbers = np.empty((slots, count, 4)), np.empty((_NUMBERS_PER_STEP, slots, count))
    row = slot = 0
    for table in tables:
        here = slice(slot, slot + table.slots)
        chosen = table.cumulative.searchsorted(uniforms[row], side="right")
        end = row + 1 + _NUMBERS_PER_STEP * table.slots
        numbers[:, here] = uniforms[row + 1 : end].reshape(_NUMBERS_PER_STEP, table.slots, count)
        order = np.arange(table.slots)[:, None]
        if table.slots > 1:
            order = np.where(table.shuffled[chosen], numbers[3, here].argsort(axis=0), order)
        steps[here] = table.steps.reshape(-1, 4).take(chosen * table.slots + order, axis=0)
        row, slot = end, here.stop
    operations, low, width, sign_chance = steps.transpose(2, 0, 1)
    magnitudes = (low + width * numbers[0]) * np.where(numbers[1] < sign_chance, -1, 1)
    seeds = numbers[2] * SEED_LIMIT
    return operations.astype(np.int64), magnitudes.astype(np.float32), seeds.astype(np.int64)


@functools.lru_cache(maxsize=256)
def _tabulate(view: View) -> tuple[tuple[str, ...], tuple[_StageTable, ...]]:
    names = tuple(dict.fromkeys(step.op for stage in view.stages for choice in stage for step in choice.ops))
    return names, tuple(_stage_table(stage, names) for stage in view.stages if any(c.ops for c in stage))


def _stage_table(stage: Stage, names: tuple[str, ...]) -> _StageTable:
    steps = np.zeros((len(stage) + 1, max(len(choice.ops) for choice in stage), 4))
    for row, choice in enumerate(stage):
        for slot, step in enumerate(choice.ops):
            low, high = step.range or (0.0, 0.0)
            steps[row, slot] = 1 + names.index(step.op), low, high - low, 0.5 * step.random_sign
    return _StageTable(
        cumulative=np.cumsum([choice.p for choice in stage], dtype=np.float64),
        shuffled=np.array([*(choice.shuffle for choice in stage), False]),
        steps=steps,
    )
