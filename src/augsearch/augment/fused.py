"""The sampled path for the CPU: each view goes through the crop and every kernel while it is in cache."""

import itertools

import numpy as np
import torch
from torch import Tensor

from augsearch.augment.draws import ViewDraws
from augsearch.augment.functions import apply_operation
from augsearch.augment.kernels.lanes import LANES
from augsearch.augment.kernels.memory import empty_views
from augsearch.augment.kernels.running import run_kernels
from augsearch.augment.kernels.steps import KERNELS
from augsearch.policy.operations import operation


def can_fuse(images: Tensor, draws: ViewDraws) -> bool:
    """The kernels write whole vectors, which a side under 8 pixels cannot hold."""
    return images.is_cpu and min(draws.size) >= LANES


def render_fused(images: Tensor, draws: ViewDraws, threads: int = 1) -> Tensor:
    """[N, C, height, width] float32 views of `images` [B, C, H, W], the same for any number of `threads`."""
    assert can_fuse(images, draws)
    source = (images.float() if images.is_floating_point() else images).contiguous().numpy(force=True)
    channels = source.shape[1]
    views = empty_views((len(draws.boxes), channels, *draws.size))

    kernels: list[str | None] = [None] * len(draws.names)
    without_kernel = {}
    for k, record in enumerate(map(operation, draws.names)):
        if record.suits(channels) and record.name in KERNELS and not record.is_own:
            kernels[k] = record.name
        elif record.suits(channels):
            without_kernel[1 + k] = record.name

    done = 0
    for slot, (k, name) in itertools.product(range(len(draws.operations)), without_kernel.items()):
        rows = np.flatnonzero(draws.operations[slot] == k)
        if len(rows):
            # The kernels catch up, through this slot, before the torch function takes its own views.
            run_kernels(source, draws, tuple(kernels), slice(done, slot + 1), views, threads)
            done = slot + 1
            own = (
                torch.from_numpy(array[rows]) for array in (views, draws.magnitudes[slot], draws.seeds[slot])
            )
            with torch.no_grad():
                views[rows] = apply_operation(name, *own).numpy()
    run_kernels(source, draws, tuple(kernels), slice(done, None), views, threads)
    return torch.from_numpy(views)
