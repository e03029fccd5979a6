"""Every random number of a batch, drawn once and apart from the paths that turn them into pixels."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from augsearch.augment.threads import side_by_side
from augsearch.policy.schema import Crop, Policy, Stage, View

_CROP_ATTEMPTS = 10
_CROP_NUMBERS = 2 * _CROP_ATTEMPTS + 2
_NUMBERS_PER_STEP = 4
_BATCH_WORTH_THREADS = 512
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


class _Plan(NamedTuple):
    """A view entry as plain numbers."""

    views: int
    size: tuple[int, int]
    names: tuple[str, ...]
    slots: int
    numbers: int
    """How many uniform numbers a view takes."""
    crop: tuple[int, int, int, float, float, float, float, int, int]
    """The attempts, the source's sides, the ends of the scale (zeros for no crop) and of the ratio, and the sides
    of the central box that a view gets if no attempt fits."""
    stages: NDArray[np.float64]
    """For each: its numbers of choices and of slots, and the cumulative chances. Then each choice, and last "do
    nothing": whether it shuffles, and each slot's operation, lower end, width and chance of a negative sign."""


@dataclass(frozen=True)
class _ByIdentity:
    """A key for a cache. To hash a whole policy takes as long as to draw from it."""

    identity: int
    policy: Policy = field(compare=False)


def draw_views(
    policy: Policy,
    batch: int,
    source: tuple[int, int],
    size: tuple[int, int],
    seed: Sequence[int],
    threads: int = 1,
) -> list[ViewDraws]:
    """The draws for each view entry of `policy`, on `batch` images with sides `source`.

    Each view has a stream of its own, read crop first and then stage by stage. So two policies get the
    same crops, and the same draws for as long as their stages agree, whatever follows.
    """
    # numba takes 100 MB, which a process that only hands out trials should not pay.
    from augsearch.augment.kernels.drawing import fill_draws

    drawn: list[ViewDraws] = []
    views: list[tuple[_Plan, int, Any]] = []
    for plan in _plans(_ByIdentity(id(policy), policy), (*source,), (*size,)):
        shape = plan.slots, plan.views * batch
        boxes = np.empty((shape[1], 4), np.int64)
        steps = np.empty(shape, np.int64), np.empty(shape, np.float32), np.empty(shape, np.int64)
        drawn.append(ViewDraws(plan.size, boxes, plan.names, *steps))
        views += [(plan, view * batch, (boxes, *steps)) for view in range(plan.views)]
    remaining = enumerate(views)

    def draw() -> None:
        for number, (plan, first, arrays) in remaining:
            stream = np.random.PCG64(np.random.SeedSequence(seed, spawn_key=(number,)))
            uniforms = np.random.Generator(stream).random((plan.numbers, batch))
            fill_draws(uniforms, plan.crop, plan.stages, SEED_LIMIT, first, *arrays)

    side_by_side(draw, threads, len(views) if batch >= _BATCH_WORTH_THREADS else 1)
    return drawn


@functools.lru_cache(maxsize=256)
def _plans(key: _ByIdentity, source: tuple[int, int], size: tuple[int, int]) -> list[_Plan]:
    return [_plan(view, source, view.size(size)) for view in key.policy.views]


def _plan(view: View, source: tuple[int, int], size: tuple[int, int]) -> _Plan:
    names = tuple(dict.fromkeys(step.op for stage in view.stages for choice in stage for step in choice.ops))
    stages = [stage for stage in view.stages if any(choice.ops for choice in stage)]
    slots = sum(max(len(choice.ops) for choice in stage) for stage in stages)
    numbers = _CROP_NUMBERS + len(stages) + _NUMBERS_PER_STEP * slots
    table = np.array([number for stage in stages for number in _stage_numbers(stage, names)], np.float64)
    return _Plan(view.count, size, names, slots, numbers, _crop_numbers(view.crop, source, size), table)


def _crop_numbers(crop: Crop | None, source: tuple[int, int], size: tuple[int, int]) -> Any:
    """As torchvision: the first of ten boxes that fits, or else the largest central box of a valid ratio."""
    height, width = map(int, source)
    if crop is None:
        return _CROP_ATTEMPTS, height, width, 0.0, 0.0, 1.0, 1.0, height, width
    aspect = size[1] / size[0] if crop.relative_ratio else 1.0
    narrowest, widest = crop.ratio[0] * aspect, crop.ratio[1] * aspect
    tall, wide = max(1, min(height, round(width / narrowest))), max(1, min(width, round(height * widest)))
    return _CROP_ATTEMPTS, height, width, *map(float, (*crop.scale, narrowest, widest)), tall, wide


def _stage_numbers(stage: Stage, names: tuple[str, ...]) -> list[float]:
    slots = max(len(choice.ops) for choice in stage)
    numbers: list[float] = [len(stage), slots, *itertools.accumulate(choice.p for choice in stage)]
    for choice in stage:
        numbers.append(choice.shuffle)
        for step in choice.ops:
            low, high = step.range or (0.0, 0.0)
            numbers += [1 + names.index(step.op), low, high - low, 0.5 * step.random_sign]
        numbers += [0] * 4 * (slots - len(choice.ops))
    return numbers + [0] * (1 + 4 * slots)
