"""Measures of features that need no labels. They are diagnostics, never a verdict."""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

Features = Tensor | NDArray[np.float32]

_CONSTANT = 1e-4
"""A spread below this share of the features' size is collapse. Untrained encoders stay above it."""

_JITTER = 2e-2
"""A spread up to this is collapse only if it is unstructured."""

_FEWEST_TO_TELL = 16


def rankme(features: Features) -> float:
    """The effective rank (Garrido et al., 2023): exp of the entropy of the normalised singular values."""
    points = _as_points(features)
    if not points.isfinite().all():
        return math.nan
    if not points.any():
        return 0.0
    singular_values = torch.linalg.svdvals(points)
    return float(torch.special.entr(singular_values / singular_values.sum()).sum().exp())


def is_collapsed(features: Features, *, count_jitter: bool = True) -> bool:
    """Whether the features are a constant plus at most a little jitter, or are not all finite.

    LID cannot tell, since it ignores scale and reads jitter as many dimensions. A low rank does not count: an
    untrained encoder on plain images varies along little but brightness.
    """
    points = _as_points(features)
    if not points.isfinite().all():
        return True
    if len(points) < 2:
        return False
    centred = points - points.mean(dim=0)
    spread, size = (float(values.square().mean().sqrt()) for values in (centred, points))
    if spread <= _CONSTANT * size:
        return True
    return count_jitter and spread <= _JITTER * max(size, 1) and _is_white_noise(centred)


def _is_white_noise(centred: Tensor) -> bool:
    """Whether the columns correlate no more than independent ones do by chance."""
    varying = centred[:, centred.std(dim=0) > 0]
    count, width = varying.shape
    if min(count, width) < _FEWEST_TO_TELL:
        return False
    unit = varying / varying.norm(dim=0)
    products = unit.T @ unit if width < count else unit @ unit.T  # Both have the same sum of squares.
    mean_square = (products.square().sum() - width) / (width * (width - 1))
    # By chance this is 1, with a standard deviation of 2 / width.
    return bool(mean_square * (count - 1) < 1 + 8 / width)


def _as_points(features: Features) -> Tensor:
    if isinstance(features, Tensor):
        return features.detach().cpu().double()
    return torch.from_numpy(features.astype(np.float64))
