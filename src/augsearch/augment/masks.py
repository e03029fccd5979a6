"""Masks, moved as their images are."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from augsearch.augment.draws import ViewDraws, draw_views
from augsearch.augment.functions import apply_chosen
from augsearch.augment.transfer import upload
from augsearch.policy.operations import operation
from augsearch.policy.schema import Policy


@torch.no_grad()
def sample_masks(
    policy: Policy, masks: Tensor, size: tuple[int, int], seed: Sequence[int], fill: int
) -> list[Tensor]:
    """For each view that `sample_views` gives with the same arguments, masks [B, H, W] by nearest neighbour.

    Where an operation leaves a border, they hold `fill`.
    """
    batch, height, width = masks.shape
    moved: list[Tensor] = []
    for draws in draw_views(policy, batch, (height, width), size, seed):
        across, down, inside = _origins(draws, (height, width), masks.device).unbind(1)
        weight = inside.clamp_min(1e-6)
        rows, columns = (
            (place / weight * side).long().clamp_max(side - 1)
            for place, side in ((down, height), (across, width))
        )
        images = torch.arange(len(inside), device=masks.device).view(-1, 1, 1) % batch
        moved += masks[images, rows, columns].masked_fill(inside < 0.5, fill).split(batch)
    return moved


def _origins(draws: ViewDraws, source: tuple[int, int], device: torch.device) -> Tensor:
    """A picture of where each pixel came from, as shares of the source's sides, with a plane of ones.

    It goes through the operations themselves, so that masks need no second definition of them.
    """
    top, left, height, width = (
        upload(torch.from_numpy(draws.boxes).float(), device).view(-1, 4, 1, 1).unbind(1)
    )
    down, across = ((torch.arange(side, device=device) + 0.5) / side for side in draws.size)
    x, y = torch.broadcast_tensors(
        (left + across * width) / source[1], (top + down[:, None] * height) / source[0]
    )
    origins = torch.stack([x, y, torch.ones_like(x)], dim=1)
    moves = np.array([False, *(operation(name).geometric for name in draws.names)])
    chosen = draws.operations * moves[draws.operations]
    for slot in zip(*map(torch.from_numpy, (chosen, draws.magnitudes, draws.seeds)), strict=True):
        origins = apply_chosen(draws.names, slot[0], origins, *slot[1:])
    return origins
