"""What a batch's log LID gains when one of its points moves, and how far it moved, for every point at once."""

from functools import partial

import torch
from torch import Tensor

from augsearch.scoring.lid import dimension_from_distances
from augsearch.settings.model import Estimator


def swap_gains(
    features: Tensor,
    alternatives: Tensor,
    k: int,
    excluded: Tensor | None = None,
    estimator: Estimator = "moments",
) -> Tensor:
    """[B]: the change in the sum of all log LIDs if row i alone became `alternatives[i]`.

    That counts the point's own LID and that of each point whose neighbour it was or becomes. It is
    differentiable in `alternatives`. `excluded` is as in `local_dimension`.
    """
    count, estimate = len(features), partial(dimension_from_distances, estimator=estimator)
    rows = torch.arange(count, device=features.device)
    barred = rows[:, None] == rows
    if excluded is not None:
        both = barred | excluded.to(barred.device)
        barred = both.where((~both).sum(dim=1, keepdim=True) > k, barred)
    centre = features.mean(dim=0)
    points, moved = (features - centre).float(), (alternatives - centre).float()
    nearest, neighbours = _distances(points, points).masked_fill(barred, torch.inf).topk(k + 1, largest=False)
    before = estimate(nearest[:, :k]).log()

    to_moved = _distances(moved, points)
    own = estimate(to_moved.masked_fill(barred, torch.inf).topk(k, largest=False).values).log()

    # [i, j]: row j's k nearest without row i. Then i returns, displacing the farthest if it is nearer.
    rank_of_moved = (
        torch.full((count, count), k, device=features.device)
        .scatter_(1, neighbours, torch.arange(k + 1, device=features.device).expand(count, -1))
        .T
    )
    without = nearest[:, :k].where(
        torch.arange(k, device=features.device) < rank_of_moved[..., None], nearest[:, 1:]
    )
    farthest = torch.minimum(without[..., -1], to_moved.masked_fill(barred.T, torch.inf))
    second, last = torch.minimum(without[..., -2], farthest), torch.maximum(without[..., -2], farthest)
    # The estimate needs only the farthest in its place: it averages the others.
    theirs = estimate(torch.cat([without[..., :-2], second[..., None], last[..., None]], dim=-1))
    return own - before + (theirs.log() - before).sum(dim=1)


def drifts(plain: Tensor, moved: Tensor, k: int) -> Tensor:
    """[..., B]: how far each row moved, squared, in units of the mean distance to a k-th neighbour."""
    centred = (plain - plain.mean(dim=0)).float()
    radius = _distances(centred, centred).kthvalue(k + 1, dim=1).values.mean()
    return ((moved - plain).float() / radius).square().sum(dim=-1)


def _distances(first: Tensor, second: Tensor) -> Tensor:
    squared = first.square().sum(dim=1)[:, None] + second.square().sum(dim=1) - 2 * first @ second.T
    return squared.clamp(min=1e-12).sqrt()
