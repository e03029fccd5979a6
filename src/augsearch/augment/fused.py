"""The sampled path for the CPU: a few views at a time go through the crop and every kernel while in cache."""

import functools
import itertools
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import torch
from torch import Tensor

from augsearch.augment.draws import ViewDraws
from augsearch.augment.functions import apply_operation
from augsearch.augment.kernels.crop import crop_and_resize, crop_workspace
from augsearch.augment.kernels.lanes import LANES
from augsearch.augment.kernels.spatial import spare_for
from augsearch.augment.kernels.steps import NOTHING, Kernel, apply_steps
from augsearch.augment.recycling import empty_views
from augsearch.policy.operations import operation

_KERNELS = {kernel.name.lower(): kernel.value for kernel in Kernel}
_VALUES_IN_CACHE = 64_000
_VALUES_WORTH_A_THREAD = 300_000


def can_fuse(images: Tensor, draws: ViewDraws) -> bool:
    """The kernels read and write whole vectors, which a side under 8 pixels cannot hold."""
    return images.is_cpu and min(images.shape[3], *draws.size) >= LANES


def render_fused(images: Tensor, draws: ViewDraws, threads: int = 1) -> Tensor:
    """[N, C, height, width] float32 views of `images` [B, C, H, W], the same for any number of `threads`."""
    assert can_fuse(images, draws)
    source = (images.float() if images.is_floating_point() else images).contiguous().numpy()
    scale = 1.0 if images.is_floating_point() else 1 / torch.iinfo(images.dtype).max
    count, channels = len(draws.boxes), images.shape[1]
    result = empty_views((count, channels, *draws.size))
    views = result.numpy()
    layouts = views, views.reshape(count, channels, -1), views.reshape(count, -1)
    at_once = max(1, _VALUES_IN_CACHE // views[0].size)
    threads = max(1, min(threads, views.size // _VALUES_WORTH_A_THREAD))

    usable = {k: name for k, name in enumerate(draws.names, 1) if operation(name).suits(channels)}
    without_kernel = {k: name for k, name in usable.items() if name not in _KERNELS}
    kernels = [_KERNELS.get(usable.get(k, ""), NOTHING) for k in range(1 + len(draws.names))]
    codes = np.array(kernels, np.int64)[draws.operations]

    def run_kernels(slots: slice, firsts: Iterator[int]) -> None:
        workspace, spare = crop_workspace(source.shape[2:], draws.size), spare_for(*draws.size)
        steps = codes[slots], draws.magnitudes[slots], draws.seeds[slots]
        for first in firsts:
            last = min(first + at_once, count)
            if slots.start == 0:
                crop_and_resize(source, scale, draws.boxes, views, first, last, *workspace)
            if len(steps[0]):
                apply_steps(*layouts, *steps, first, last, spare)

    done = 0
    for slot, (k, name) in itertools.product(range(len(codes)), without_kernel.items()):
        rows = np.flatnonzero(draws.operations[slot] == k)
        if len(rows):
            # The kernels catch up, through this slot, before the torch function takes its own views.
            _share(partial(run_kernels, slice(done, slot + 1)), range(0, count, at_once), threads)
            done = slot + 1
            own = (
                torch.from_numpy(array[rows]) for array in (views, draws.magnitudes[slot], draws.seeds[slot])
            )
            views[rows] = apply_operation(name, *own).numpy()
    _share(partial(run_kernels, slice(done, None)), range(0, count, at_once), threads)
    return result


def _share(run: Callable[[Iterator[int]], None], firsts: range, threads: int) -> None:
    """Each thread takes the next views when it is free, since a blurred view costs several plain ones."""
    remaining = iter(firsts)
    helping = [_pool(os.getpid(), threads - 1).submit(run, remaining) for _ in range(threads - 1)]
    run(remaining)
    for future in helping:
        future.result()


@functools.lru_cache(maxsize=2)
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(threads)
