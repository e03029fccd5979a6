"""The sampled path for the CPU: a few images at a time go through the crop and every kernel while in cache."""

import itertools
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor

from augsearch.augment.crop_kernel import STRIP, crop_and_resize
from augsearch.augment.draws import ViewDraws
from augsearch.augment.functions import apply_operation
from augsearch.augment.operation_kernels import KERNELS, NOTHING, apply_steps, spare_for
from augsearch.policy.operations import operation

_VALUES_IN_CACHE = 64_000
_VALUES_WORTH_A_THREAD = 500_000


def render_fused(images: Tensor, draws: ViewDraws, threads: int = 1) -> Tensor:
    """[N, C, height, width] float32 views of `images` [B, C, H, W]. The result does not depend on `threads`."""
    source = (images.float() if images.is_floating_point() else images).contiguous().numpy()
    scale = 1.0 if images.is_floating_point() else 1 / torch.iinfo(images.dtype).max
    count, channels, (height, width) = len(draws.boxes), images.shape[1], draws.size
    # numpy asks for huge pages where torch does not, and page faults are much of the cost of a large view.
    views = np.empty((count, channels, height, width), np.float32)
    shapes = views, views.reshape(count, channels, -1), views.reshape(count, -1)
    usable = {k: name for k, name in enumerate(draws.names, 1) if operation(name).suits(channels)}
    kernel_of = np.full(1 + len(draws.names), NOTHING, np.int64)
    for k, name in usable.items():
        kernel_of[k] = KERNELS.index(name) if name in KERNELS else NOTHING
    codes = kernel_of[draws.operations]
    at_once = max(1, _VALUES_IN_CACHE // views[0].size)

    def run(slots: slice, start: int, stop: int) -> None:
        spare = spare_for(height, width)
        taps = max(4, math.ceil(2 * source.shape[2] / height), math.ceil(2 * source.shape[3] / width))
        work = (
            np.empty((2, max(height, width)), np.uint64),
            np.empty((2, max(height, width), taps), np.float32),
            np.zeros((STRIP, source.shape[3] + 4), np.float32),
        )
        steps = codes[slots], draws.magnitudes[slots], draws.seeds[slots]
        for first in range(start, stop, at_once):
            last = min(first + at_once, stop)
            if slots.start == 0:
                crop_and_resize(source, scale, draws.boxes, views, first, last, *work)
            if len(steps[0]):
                apply_steps(*shapes, *steps, first, last, spare)

    threads = max(1, min(threads, views.size // _VALUES_WORTH_A_THREAD))
    result, done = torch.from_numpy(views), 0
    without_kernel = {k: name for k, name in usable.items() if name not in KERNELS}
    for slot in range(len(codes)) if without_kernel else ():
        for k, name in without_kernel.items():
            rows = np.flatnonzero(draws.operations[slot] == k)
            if len(rows) == 0:
                continue
            if done <= slot:
                _share(run, slice(done, slot + 1), count, threads)
                done = slot + 1
            drawn = (
                torch.from_numpy(array[rows]) for array in (views, draws.magnitudes[slot], draws.seeds[slot])
            )
            views[rows] = apply_operation(name, *drawn).numpy()
    _share(run, slice(done, None), count, threads)
    return result


def _share(run: Callable[[slice, int, int], None], slots: slice, count: int, threads: int) -> None:
    if threads == 1:
        run(slots, 0, count)
        return
    # A pool for each call, since threads that are kept do not survive a fork.
    with ThreadPoolExecutor(threads) as pool:
        edges = (count * part // threads for part in range(threads + 1))
        for future in [pool.submit(run, slots, *part) for part in itertools.pairwise(edges)]:
            future.result()
