"""Hands the kernels their memory, and shares the views among threads."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from augsearch.augment.draws import ViewDraws
from augsearch.augment.kernels.crop import crop_for, spare_for_crop
from augsearch.augment.kernels.jit import Floats
from augsearch.augment.kernels.lanes import WIDE
from augsearch.augment.kernels.steps import kernel_table, make_views, spare_for_steps
from augsearch.augment.threads import side_by_side

_VALUES_WORTH_A_THREAD = 300_000


def run_kernels(
    images: NDArray[Any],
    draws: ViewDraws,
    names: tuple[str | None, ...],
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
    rows, stride = images.shape[2:]
    crop, scale = crop_for(images.dtype)
    shared = (
        crop if slots.start == 0 else 0,
        images.view(np.uint8),
        stride,
        scale,
        draws.boxes,
        views,
        kernel_table(names),
        draws.operations[slots],
        draws.magnitudes[slots],
        draws.seeds[slots],
        np.zeros(1, np.int64),
    )
    spare = WIDE + max(spare_for_crop(rows, stride, *draws.size), spare_for_steps(*views.shape[1:]))
    side_by_side(lambda: make_views(*shared, _spare(spare)), threads, views.size // _VALUES_WORTH_A_THREAD)


def _spare(count: int) -> Floats:
    return np.empty(count, np.float32)
