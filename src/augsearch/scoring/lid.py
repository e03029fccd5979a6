"""Local intrinsic dimensionality (LID): how many directions the features vary in around each point."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from augsearch.errors import InputError
from augsearch.settings.model import Estimator

LOWEST_DIMENSION = 0.1
"""What a neighbourhood with no extent reads as. It is above zero so that the logarithm stays moderate."""

_TIED = 1e-3
"""Neighbours whose distances differ by less than this fraction are, seen from the point, a single point."""

_COPY = 1e-6
"""Rows nearer than this fraction of their distance from the centre differ by rounding alone."""

_ELEMENTS_AT_ONCE = 2**22


def lid(features: Tensor, k: int = 16) -> Tensor:
    """The local intrinsic dimensionality of each row among the other rows. It is differentiable.

    This is the method-of-moments estimate m / (r - m) of Amsaleg et al. (2015), where r is the Euclidean
    distance to the k-th nearest neighbour and m is the mean distance to the k - 1 nearer ones. Average it
    geometrically. Repeated rows count once.

    Args:
        features: A tensor [B, D], with at least k + 2 rows.
        k: How many neighbours each estimate uses.

    Returns:
        A tensor [B] of values between 0.1 and 1,000. It is float32, or float64 for float64 features.

    Example:
        >>> points = torch.tensor([[0.0], [1.0], [3.0], [7.0]])
        >>> augsearch.lid(points, k=2)[0]  # m = 1 and r = 3
        tensor(0.5000)
    """
    if not isinstance(features, Tensor):
        raise InputError(f"features must be a tensor, got {type(features).__name__}. Use torch.as_tensor.")
    if not features.isfinite().all():
        raise InputError("features hold NaN or infinity. Remove those rows, or check the encoder.")
    return local_dimension(features, k)


def local_dimension(
    features: Tensor,
    k: int,
    *,
    detach_neighbours: bool = False,
    excluded: Tensor | None = None,
    estimator: Estimator = "moments",
) -> Tensor:
    """`lid` with a search's options. Features that are not finite give NaN, which is a trial's result.

    `excluded[i, j]` keeps row j out of the neighbourhood of row i, unless that leaves i fewer than k others.
    """
    _check(features, k, excluded)
    # float64 keeps near rows apart and is out of autocast's reach. MPS does not have it.
    points = (features.cpu() if features.is_mps else features).double()
    neighbours = _nearest_rows(points.detach(), k, excluded)
    references = points.detach() if detach_neighbours else points

    chunks = list(_chunks(len(points), k * points.shape[1]))
    recompute = points.requires_grad and len(chunks) > 1
    measure = partial(checkpoint, _distances, use_reentrant=False) if recompute else _distances
    distances = torch.cat([measure(points[rows], references, neighbours[rows]) for rows in chunks])

    dimensions = dimension_from_distances(distances, estimator).where(points.isfinite().all(), torch.nan)
    return dimensions.to(torch.promote_types(features.dtype, torch.float32)).to(features.device)


def dimension_from_distances(sorted_nearest: Tensor, estimator: Estimator = "moments") -> Tensor:
    """The estimate from the ascending distances to the k nearest neighbours: [..., k] -> [...].

    Equal distances would give infinity, a prize for any policy that makes images alike. They give
    `LOWEST_DIMENSION` instead, with no gradient.
    """
    distances = sorted_nearest.to(torch.promote_types(sorted_nearest.dtype, torch.float32))
    mean, radius = distances[..., :-1].mean(dim=-1), distances[..., -1]
    gap = radius - mean
    tied = gap <= _TIED * radius
    if estimator == "moments":
        estimate = mean / gap.masked_fill(tied, 1.0)
    else:
        # Levina and Bickel's (2004). A copy among the neighbours would have the logarithm of zero.
        shares = distances[..., :-1] / radius.masked_fill(tied, 1.0)[..., None]
        estimate = -1 / shares.clamp(min=_COPY).log().mean(dim=-1).masked_fill(tied, -1.0)
    return estimate.masked_fill(tied, 0.0).clamp(min=LOWEST_DIMENSION)


def near_in_time(
    groups: NDArray[np.int64] | None, times: NDArray[np.float64] | None, seconds: float
) -> Tensor | None:
    """[B, B]: which pairs are frames of one group at most `seconds` apart. None where no time is known.

    Without groups, all frames are of one recording.
    """
    if times is None or np.isnan(times).all():
        return None
    near = np.abs(times[:, None] - times) <= seconds
    if groups is not None:
        near &= groups[:, None] == groups
    return torch.from_numpy(near)


def _check(features: Tensor, k: int, excluded: Tensor | None) -> None:
    if features.ndim != 2 or features.shape[1] == 0:
        raise InputError(
            f"features must have the shape [rows, width], got {list(features.shape)}. "
            "Flatten or pool each image's features into one row."
        )
    if not isinstance(k, int | np.integer) or k < 2:
        raise InputError(f"k must be a whole number of at least 2, got {k!r}.")
    count = len(features)
    if count < k + 2:
        raise InputError(f"LID with k={k} needs at least {k + 2} images, got {count}. Give more, or lower k.")
    if excluded is not None and excluded.shape != (count, count):
        raise InputError(f"excluded must have the shape [{count}, {count}], got {list(excluded.shape)}.")


def _chunks(count: int, elements_per_row: int) -> Iterator[slice]:
    step = max(1, _ELEMENTS_AT_ONCE // elements_per_row)
    return (slice(start, start + step) for start in range(0, count, step))


def _distances(points: Tensor, references: Tensor, neighbours: Tensor) -> Tensor:
    """From differences, since the matrix product that ranks neighbours is inexact near zero."""
    distances: Tensor = (points[:, None] - references[neighbours]).norm(dim=-1)
    return distances


def _nearest_rows(points: Tensor, k: int, excluded: Tensor | None) -> Tensor:
    """[B, k] indices, nearest first. Copies and excluded rows are passed over while k others remain."""
    centred = points - points.mean(dim=0)
    lengths = centred.square().sum(dim=1)
    index = torch.arange(len(points), device=points.device)
    chunks = list(_chunks(len(points), len(points)))

    def squared_distances(rows: slice) -> tuple[Tensor, Tensor]:
        squared = torch.addmm(lengths, centred[rows], centred.T, alpha=-2).add_(lengths[rows, None])
        return squared, squared <= _COPY**2 * lengths[rows, None]

    repeats_earlier_row = torch.empty_like(index, dtype=torch.bool)
    for rows in chunks:
        _, copies = squared_distances(rows)
        repeats_earlier_row[rows] = (copies & (index < index[rows, None])).any(dim=1)

    nearest = index.new_empty(len(points), k)
    for rows in chunks:
        squared, copies = squared_distances(rows)
        barred = _bar(index == index[rows, None], copies | repeats_earlier_row, k)
        if excluded is not None:
            barred = _bar(barred, excluded[rows].to(points.device), k)
        nearest[rows] = squared.masked_fill_(barred, torch.inf).topk(k, largest=False).indices
    return nearest


def _bar(barred: Tensor, unwanted: Tensor, k: int) -> Tensor:
    """Bars `unwanted` too, in the rows that would still have k candidates."""
    both = barred | unwanted
    return both.where((~both).sum(dim=1, keepdim=True) >= k, barred)
