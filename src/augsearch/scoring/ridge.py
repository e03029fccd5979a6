"""Ridge regression on standardised features, in closed form, with a strength chosen on the training data."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from augsearch.data.dataset import Rows

Features = NDArray[np.float32]
Floats = NDArray[np.float64]

STRENGTHS = np.logspace(-5, 3, 17)
"""Penalties to choose from, for each training row: 1 halves the weight of an uncorrelated feature."""

_ROUNDING = 1e-12
_ELEMENTS_AT_ONCE = 2**21


@dataclass(frozen=True)
class Ridge:
    """A linear map of features less their `mean`."""

    mean: Floats
    weights: Floats
    offset: Floats

    def predict(self, features: Features) -> Floats:
        predictions = np.empty((len(features), len(self.offset)))
        for rows in _chunks(np.arange(len(features)), features.shape[1]):
            predictions[rows] = (features[rows] - self.mean) @ self.weights + self.offset
        return predictions


def balancing_weights(targets: NDArray[Any]) -> Floats:
    """For one-hot rows: weights of mean 1 that give every class the same total, as scikit-learn's "balanced"."""
    _, classes, counts = np.unique(targets.argmax(axis=1), return_inverse=True, return_counts=True)
    return np.asarray(len(targets) / (len(counts) * counts[classes]))


def fit_ridge(
    train_features: Features, train_targets: Floats, folds: Rows | None, *, balanced: bool = False
) -> Ridge:
    """Fits [n, width] to [n, outputs]. `balanced` weighs the classes of one-hot targets equally.

    The strength is chosen by leaving out each of `folds` in turn. Without folds it is chosen by generalised
    cross-validation or, since that takes all rows to weigh the same, by leaving out each row where `balanced`.
    """
    problem = _Problem(_Basis.of(train_features), train_features, train_targets, balanced)
    whole, _, strength = problem.solve([] if folds is None else _rows_of(folds))
    return problem.ridge(whole, strength)


def out_of_fold(features: Features, targets: Floats, folds: Rows, *, balanced: bool = False) -> Floats:
    """Each fold's predictions from the other folds, all at the one strength that suits them best.

    That flatters a score a little. It is for comparing encoders: a strength of each fold's own, chosen on fewer
    groups still, is often far off, and that luck drowns their differences.
    """
    held_out, predictions = _rows_of(folds), np.zeros(targets.shape)
    if len(held_out) < 2:
        return predictions
    problem = _Problem(_Basis.of(features), features, targets, balanced)
    _, without_each, strength = problem.solve(held_out)
    for rows, fit in zip(held_out, without_each, strict=True):
        predictions[rows] = problem.ridge(fit, strength).predict(features[rows])
    return predictions


def _rows_of(folds: Rows) -> list[Rows]:
    return [np.flatnonzero(folds == fold) for fold in np.unique(folds)]


class _Problem:
    def __init__(self, basis: "_Basis", features: Features, targets: Floats, balanced: bool) -> None:
        self.basis, self.features, self.targets, self.balanced = basis, features, targets, balanced
        self.rows, self.offset = np.arange(len(targets)), targets.mean(axis=0)
        self.row_weights = balancing_weights(targets) if balanced else np.ones(len(targets))

    def solve(self, held_out: list[Rows]) -> tuple["_Fit", list["_Fit"], float]:
        """The fit to all rows, those without each of `held_out`, and the best strength."""
        parts = [self._moments(rows, self.row_weights[rows]) for rows in held_out or [self.rows]]
        total = np.sum(parts, axis=0)
        whole, without_each, agreement = _Fit.of(total, self.basis.width), [], np.zeros(len(STRENGTHS))
        for rows, part in zip(held_out, parts, strict=False):
            if self.balanced:
                # A fold can hold most of a rare class, so the rest is balanced anew.
                others = np.setdiff1d(self.rows, rows)
                rest = self._moments(others, balancing_weights(self.targets[others]))
            else:
                rest = total - part
            without_each.append(_Fit.of(rest, self.basis.width))
            agreement += without_each[-1].correlations_on(part)
        # Folds say nothing if no target varies within one, as with one class for each video.
        if agreement.max() > 0:
            best = agreement.argmax()
        else:
            best = (self._errors_left_out(whole) if self.balanced else whole.generalised_errors()).argmin()
        return whole, without_each, float(STRENGTHS[best])

    def ridge(self, fit: "_Fit", strength: float) -> Ridge:
        weights, width = fit.weights(strength), self.basis.width
        shift = self.offset + fit.means[width:] - fit.means[:width] @ weights
        return Ridge(self.basis.mean, self.basis.on_features(weights), shift)

    def _table(self, rows: Rows) -> Floats:
        coordinates = self.basis.coordinates(self.features[rows])
        return np.column_stack([coordinates, self.targets[rows] - self.offset, np.ones(len(rows))])

    def _moments(self, rows: Rows, row_weights: Floats) -> Floats:
        """The weighted sums of products of [coordinates, targets, 1]: all that fitting and judging need."""
        size = self.basis.width + self.targets.shape[1] + 1
        moments = np.zeros((size, size))
        for chunk in _chunks(np.arange(len(rows)), self.features.shape[1]):
            table = self._table(rows[chunk])
            table *= np.sqrt(row_weights[chunk, None])
            moments += table.T @ table
        return moments

    def _errors_left_out(self, fit: "_Fit") -> Floats:
        """For each strength, the weighted squared error of predicting every row from all the others."""
        errors, width = np.zeros(len(STRENGTHS)), self.basis.width
        inverses = 1 / (fit.variances + STRENGTHS[:, None])
        for rows in _chunks(self.rows, self.features.shape[1]):
            table, shares = self._table(rows)[:, :-1] - fit.means, self.row_weights[rows] / fit.count
            principal = table[:, :width] @ fit.directions
            leverages = shares * (1 + inverses @ np.square(principal).T)
            for n, inverse in enumerate(inverses):
                residuals = table[:, width:] - principal @ (inverse[:, None] * fit.covariances)
                errors[n] += shares @ (
                    np.square(residuals).sum(axis=1) / np.maximum(1 - leverages[n], _ROUNDING) ** 2
                )
        return errors


@dataclass(frozen=True)
class _Basis:
    """Standardises features. Wide ones are rotated into the training rows' span, for the same fit sooner."""

    mean: Floats
    gain: Floats
    span: Floats | None

    @classmethod
    def of(cls, features: Features) -> "_Basis":
        count, width = features.shape
        mean = features.mean(axis=0, dtype=np.float64)
        squares = np.zeros(width)
        for rows in _chunks(np.arange(count), width):
            centred = features[rows] - mean
            squares += np.einsum("ij,ij->j", centred, centred)
        spread = np.sqrt(squares / count)
        # A feature that varies by rounding alone would be blown up into noise.
        gain = 1 / np.where(spread > 1e-6 * np.abs(mean), spread, np.inf)
        span = np.linalg.qr(((features - mean) * gain).T).Q if count < width else None
        return cls(mean, gain, span)

    @property
    def width(self) -> int:
        return len(self.mean) if self.span is None else int(self.span.shape[1])

    def on_features(self, weights: Floats) -> Floats:
        """`weights` of the coordinates, as weights of the features less their mean."""
        return self.gain[:, None] * (weights if self.span is None else self.span @ weights)

    def coordinates(self, features: Features) -> Floats:
        standard = features - self.mean
        standard *= self.gain
        return standard if self.span is None else standard @ self.span


@dataclass(frozen=True)
class _Fit:
    """The solutions for all strengths at once, from one eigendecomposition."""

    count: float
    means: Floats
    """Of the coordinates and the targets."""
    variances: Floats
    directions: Floats
    covariances: Floats
    """Of each principal direction with each target."""
    target_variance: float

    @classmethod
    def of(cls, moments: Floats, width: int) -> "_Fit":
        covariance = _covariance(moments)
        variances, directions = np.linalg.eigh(covariance[:width, :width])
        with_targets = directions.T @ covariance[:width, width:]
        target_variance = covariance[width:, width:].trace()
        count = moments[-1, -1]
        return cls(
            count, moments[-1, :-1] / count, variances.clip(min=0), directions, with_targets, target_variance
        )

    def weights(self, strength: float) -> Floats:
        return np.asarray(self.directions @ (self.covariances / (self.variances + strength)[:, None]))

    def generalised_errors(self) -> Floats:
        inverse = 1 / (self.variances + STRENGTHS[:, None])
        kept = self.variances * inverse
        residual = self.target_variance - ((2 - kept) * inverse) @ np.square(self.covariances).sum(axis=1)
        # Counting each degree of freedom 1.4 times (Kim and Gu, 2004) stops it from interpolating few rows.
        free = self.count - 1 - 1.4 * kept.sum(axis=1)
        return np.where(free > 0, residual / np.maximum(free, _ROUNDING) ** 2, np.inf)

    def correlations_on(self, moments: Floats) -> Floats:
        """For each strength, how well predictions correlate with other rows' targets, summed over targets.

        Squared error would punish each video's own offset, and so choose too strong a penalty.
        """
        width = len(self.variances)
        covariance = _covariance(moments)
        correlations = []
        for strength in STRENGTHS:
            weights = self.weights(strength)
            shared = (weights * covariance[:width, width:]).sum(axis=0)
            squares = (weights * (covariance[:width, :width] @ weights)).sum(axis=0) * covariance.diagonal()[
                width:
            ]
            varies = (squares > 0) & (covariance.diagonal()[width:] > _ROUNDING)
            correlations.append((shared[varies] / np.sqrt(squares[varies])).sum())
        return np.array(correlations)


def _covariance(moments: Floats) -> Floats:
    means = moments[-1, :-1] / moments[-1, -1]
    return np.asarray(moments[:-1, :-1] / moments[-1, -1] - np.outer(means, means))


def _chunks(rows: Rows, width: int) -> Iterator[Rows]:
    step = max(1, _ELEMENTS_AT_ONCE // width)
    return (rows[start : start + step] for start in range(0, len(rows), step))
