"""Views for training, in which each image gets its own random crop and operations."""

from collections.abc import Sequence

import torch
from torch import Tensor

from augsearch.augment.batched import render_batched
from augsearch.augment.draws import ViewDraws, draw_views
from augsearch.policy.schema import Policy, View

_UNCHANGED = Policy(views=(View(),))


def sample_views(
    policy: Policy,
    images: Tensor,
    size: tuple[int, int],
    seed: Sequence[int],
    *,
    threads: int = 1,
    part: tuple[int, int] = (0, 1),
) -> list[Tensor]:
    """One float32 tensor in 0..1 for each view of `policy`, as a pure function of the arguments.

    `images` is [B, C, H, W]: uint8 or uint16 over their full range, or float in 0..1. `size` is the height
    and width of a full-size view. `threads` is for the CPU, and changes no value. With `part` (i, n), the
    images are the i-th of n equal parts of a batch, and get the draws that they would get in it.
    """
    batch, channels, height, width = images.shape
    if batch == 0:
        sizes = [view.size(size) for view in policy.views for _ in range(view.count)]
        return [images.new_empty((0, channels, *sides), dtype=torch.float32) for sides in sizes]
    views: list[Tensor] = []
    for whole in draw_views(policy, batch * part[1], (height, width), size, seed, threads):
        rendered = render(images, whole if part[1] == 1 else whole.of_part(*part, batch), threads)
        # Slices rather than `split`, whose results may not be changed in place under autograd.
        views += [rendered[first : first + batch] for first in range(0, len(rendered), batch)]
    return views


def render(images: Tensor, draws: ViewDraws, threads: int = 1) -> Tensor:
    from augsearch.augment.fused import can_fuse, render_fused

    if can_fuse(images, draws):
        return render_fused(images, draws, threads)
    with torch.no_grad():
        return render_batched(images, draws)


def resize_batch(images: Tensor, size: tuple[int, int]) -> Tensor:
    """Whole images as float32 in 0..1, resized exactly as crops are."""
    return sample_views(_UNCHANGED, images, size, (0,))[0]
