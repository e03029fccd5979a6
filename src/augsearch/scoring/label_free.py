"""Measures of features that need no labels. They are diagnostics, never a verdict."""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from augsearch.scoring.lid import local_dimension

Features = Tensor | NDArray[np.float32]

COLLAPSED_SPREAD = 1e-3
"""Features whose spread is below this fraction of their length say nothing of the image."""


def geometric_lid(features: Features, k: int = 16, excluded: Tensor | None = None) -> float:
    """The geometric mean of LID over the rows of [n, width] features; NaN if they are not finite."""
    return float(local_dimension(_as_points(features), k, excluded=excluded).log().mean().exp())


def rankme(features: Features) -> float:
    """The effective rank (Garrido et al., 2023): exp of the entropy of the normalised singular values."""
    points = _as_points(features)
    if not points.isfinite().all():
        return math.nan
    if not points.any():
        return 0.0
    singular_values = torch.linalg.svdvals(points)
    return float(torch.special.entr(singular_values / singular_values.sum()).sum().exp())


def is_collapsed(features: Features) -> bool:
    """Whether every image has nearly the same features, or some are not finite.

    LID cannot tell, since it ignores scale and reads the jitter around a constant as many dimensions. A low
    rank does not count: an untrained encoder on plain images varies along little but brightness.
    """
    points = _as_points(features)
    if not points.isfinite().all():
        return True
    spread = (points - points.mean(dim=0)).norm()
    return len(points) > 1 and bool(spread <= COLLAPSED_SPREAD * points.norm())


def _as_points(features: Features) -> Tensor:
    if isinstance(features, Tensor):
        return features.detach().cpu().double()
    return torch.from_numpy(features.astype(np.float64))
