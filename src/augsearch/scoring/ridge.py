"""Ridge regression on standardised features, in closed form, with a strength chosen on the training data."""

from collections.abc import Iterator
from dataclasses import dataclass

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


def fit_ridge(train_features: Features, train_targets: Floats, folds: Rows | None) -> Ridge:
    """Fits [n, width] to [n, outputs].

    The strength is chosen by leaving out each of `folds` in turn, or by generalised cross-validation.
    """
    basis = _Basis.of(train_features)
    offset = train_targets.mean(axis=0)
    held_out = [np.arange(len(train_targets))] if folds is None else _rows_of(folds)
    centred = train_targets - offset
    parts = [_moments(basis, train_features, centred, rows) for rows in held_out]
    total = np.sum(parts, axis=0)
    fit = _Fit.of(total, basis.width)
    without_each = [] if folds is None else [_Fit.of(total - part, basis.width) for part in parts]
    return Ridge(basis.mean, basis.on_features(fit.weights(_strength(fit, without_each, parts))), offset)


def out_of_fold(features: Features, targets: Floats, folds: Rows) -> Floats:
    """Each fold's predictions from the other folds, all at the one strength that suits them best.

    That flatters a score a little. It is for comparing encoders: a strength of each fold's own, chosen on fewer
    groups still, is often far off, and that luck drowns their differences.
    """
    basis, held_out, offset = _Basis.of(features), _rows_of(folds), targets.mean(axis=0)
    predictions = np.zeros(targets.shape)
    if len(held_out) < 2:
        return predictions
    centred = targets - offset
    parts = [_moments(basis, features, centred, rows) for rows in held_out]
    total = np.sum(parts, axis=0)
    without_each = [_Fit.of(total - part, basis.width) for part in parts]
    strength = _strength(_Fit.of(total, basis.width), without_each, parts)
    for rows, part, fit in zip(held_out, parts, without_each, strict=True):
        weights, means = fit.weights(strength), (total - part)[-1, :-1] / fit.count
        shift = offset + means[basis.width :] - means[: basis.width] @ weights
        predictions[rows] = Ridge(basis.mean, basis.on_features(weights), shift).predict(features[rows])
    return predictions


def _rows_of(folds: Rows) -> list[Rows]:
    return [np.flatnonzero(folds == fold) for fold in np.unique(folds)]


def _strength(whole: "_Fit", without_each: list["_Fit"], parts: list[Floats]) -> float:
    agreement = np.sum(
        [fit.correlations_on(part) for fit, part in zip(without_each, parts, strict=False)], axis=0
    )
    # Folds say nothing if no target varies within one, as with one class for each video.
    return float(
        STRENGTHS[agreement.argmax() if agreement.max() > 0 else whole.generalised_errors().argmin()]
    )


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


def _moments(basis: _Basis, features: Features, targets: Floats, rows: Rows) -> Floats:
    """The sums of products of [coordinates, targets, 1] over `rows`: all that fitting and judging need."""
    size = basis.width + targets.shape[1] + 1
    moments = np.zeros((size, size))
    for chunk in _chunks(rows, features.shape[1]):
        table = np.column_stack([basis.coordinates(features[chunk]), targets[chunk], np.ones(len(chunk))])
        moments += table.T @ table
    return moments


@dataclass(frozen=True)
class _Fit:
    """The solutions for all strengths at once, from one eigendecomposition."""

    count: float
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
        return cls(moments[-1, -1], variances.clip(min=0), directions, with_targets, target_variance)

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
