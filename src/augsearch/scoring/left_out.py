"""The errors of a ridge probe on images that it did not see, for the price of one fit."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from augsearch.data.dataset import UNKNOWN, Rows, Samples
from augsearch.scoring.ridge import Features, Floats, balancing_weights

STRENGTHS = np.logspace(-2, 1, 7)
"""Penalties, as shares of an image's mean squared length."""
# A constant feature that is this long costs the probe nothing, and so serves as its intercept.
_INTERCEPT = 100.0
_ROUNDING = 1e-12


@dataclass(frozen=True)
class LeftOut:
    """Leaves out each group in turn or, with fewer than two groups, each image."""

    targets: Floats
    weights: Floats
    units: Rows

    @classmethod
    def of(cls, labelled: Samples, *, balanced: bool) -> "LeftOut":
        """An unknown target counts as its class's mean."""
        given, groups = labelled.targets, labelled.groups
        assert given is not None
        is_known = given != UNKNOWN
        means = (given * is_known).sum(axis=0) / np.maximum(is_known.sum(axis=0), 1)
        weights = balancing_weights(given) if balanced else np.ones(len(given))
        is_grouped = groups is not None and len(np.unique(groups)) > 1
        units = np.unique(groups, return_inverse=True)[1] if groups is not None and is_grouped else None
        return cls(
            np.where(is_known, given, means), weights, np.arange(len(given)) if units is None else units
        )

    def errors(self, features: Features, strength: float) -> Floats:
        """Each unit's weighted squared error. Their sum is the mean over images."""
        centred = features - features.mean(axis=0)
        kernel = (centred @ centred.T).astype(np.float64)
        kernel /= kernel.diagonal().mean() + _ROUNDING
        inverse = scipy.linalg.inv(kernel + _INTERCEPT + np.diag(strength / self.weights), assume_a="pos")
        coefficients = inverse @ self.targets
        residuals = coefficients / inverse.diagonal()[:, None]
        for unit in np.flatnonzero(np.bincount(self.units) > 1):
            rows = np.flatnonzero(self.units == unit)
            residuals[rows] = np.linalg.solve(inverse[np.ix_(rows, rows)], coefficients[rows])
        return np.bincount(self.units, self.weights * np.square(residuals).sum(axis=1)) / len(kernel)

    def best_strength(self, features: Features) -> float:
        return float(min(STRENGTHS, key=lambda strength: self.errors(features, strength).sum()))


def standard_errors(gains: Floats) -> float:
    """How many of its standard errors the sum of the units' gains is."""
    spread = gains.std(ddof=1) * np.sqrt(len(gains)) if len(gains) > 1 else 0.0
    return float(gains.sum() / spread) if spread > _ROUNDING else 0.0
