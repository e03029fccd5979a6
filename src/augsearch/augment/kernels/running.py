"""Hands the kernels their memory, and shares the views among threads."""

import functools
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from augsearch.augment.draws import ViewDraws
from augsearch.augment.kernels.crop import crop_address, spare_for_crop
from augsearch.augment.kernels.jit import Floats
from augsearch.augment.kernels.lanes import WIDE
from augsearch.augment.kernels.memory import empty_floats
from augsearch.augment.kernels.steps import kernel_table, make_views, spare_for_steps

_VALUES_AT_ONCE = 16_000
_VALUES_WORTH_A_THREAD = 300_000


def run_kernels(
    images: NDArray[Any],
    draws: ViewDraws,
    names: Sequence[str | None],
    slots: slice,
    views: Floats,
    threads: int,
) -> None:
    """Apply the `slots` of `draws` to `views`, which come from `empty_views`. With slot 0 comes the crop.

    `images` [B, C, H, W] are contiguous. `names` stand for those of `draws`, with None for one to leave out.
    """
    if images.shape[3] < WIDE:
        images, narrow = np.zeros((*images.shape[:3], WIDE), images.dtype), images
        images[..., : narrow.shape[3]] = narrow
    batch, _, rows, columns = images.shape
    scale = 1.0 if images.dtype.kind == "f" else 1 / np.iinfo(images.dtype).max
    threads = max(1, min(threads, views.size // _VALUES_WORTH_A_THREAD))
    spare = max(spare_for_crop((rows, columns), draws.size), spare_for_steps(*views.shape[1:]))
    spares = empty_floats((threads, spare + -spare % WIDE))
    shared = (
        crop_address(images.dtype) if slots.start == 0 else 0,
        (images.ctypes.data, batch, images.nbytes // batch, rows, columns, scale),
        draws.boxes,
        views,
        kernel_table(tuple(names)),
        (draws.operations[slots], draws.magnitudes[slots], draws.seeds[slots]),
        # Each thread takes the next views when it is free, since a blurred view costs several plain ones.
        np.zeros(1, np.int64),
        max(1, _VALUES_AT_ONCE * len(views) // views.size),
    )
    helping = [
        _pool(os.getpid(), threads - 1).submit(make_views, *shared, spares[k]) for k in range(1, threads)
    ]
    try:
        make_views(*shared, spares[0])
    finally:
        # The helpers hold only the images' address.
        for future in helping:
            future.result()


@functools.lru_cache(maxsize=2)
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(threads)
