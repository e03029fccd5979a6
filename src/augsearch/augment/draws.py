"""Every random number of a batch, drawn once and apart from the paths that turn them into pixels."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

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

    def of_part(self, index: int, parts: int, images: int) -> "ViewDraws":
        """The draws of the `index`-th among `parts` runs of `images` that make up the batch."""
        rows = np.arange(len(self.boxes)).reshape(-1, parts, images)[:, index].ravel()
        steps: Any = (array.take(rows, axis=1) for array in (self.operations, self.magnitudes, self.seeds))
        return ViewDraws(self.size, self.boxes[rows], self.names, *steps)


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
    # numba takes 100 MB, which a process that only hands out trials should not pay.
    from augsearch.augment.kernels.drawing import fill_boxes

    height, width = source
    count = uniforms.shape[1]
    if crop is None:
        return np.tile(np.array([0, 0, height, width], np.int64), (count, 1))
    aspect = size[1] / size[0] if crop.relative_ratio else 1.0
    narrowest, widest = crop.ratio[0] * aspect, crop.ratio[1] * aspect
    tall, wide = max(1, min(height, round(width / narrowest))), max(1, min(width, round(height * widest)))
    boxes = np.empty((count, 4), np.int64)
    boxes[:] = (height - tall) // 2, (width - wide) // 2, tall, wide
    fill_boxes(uniforms, source, crop.scale, (narrowest, widest), boxes)
    return boxes


def _steps(
    tables: Sequence[_StageTable], uniforms: NDArray[np.float64]
) -> tuple[NDArray[np.int64], NDArray[np.float32], NDArray[np.int64]]:
    from augsearch.augment.kernels.drawing import fill_steps

    shape = sum(table.slots for table in tables), uniforms.shape[1]
    drawn = np.empty(shape, np.int64), np.empty(shape, np.float32), np.empty(shape, np.int64)
    row = slot = 0
    for table in tables:
        end = row + 1 + _NUMBERS_PER_STEP * table.slots
        here: Any = [array[slot : slot + table.slots] for array in drawn]
        fill_steps(uniforms[row:end], table.cumulative, table.shuffled, table.steps, SEED_LIMIT, *here)
        row, slot = end, slot + table.slots
    return drawn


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
