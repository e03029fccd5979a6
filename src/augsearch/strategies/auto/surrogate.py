"""What each choice or operation is worth, by a Bayesian regression over all trials.

Every trial changes several things at once, so each effect rests on many trials and a lucky one moves it little.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Features = Mapping[str, Floats]
"""Blocks of numbers by name. A block that a trial lacks counts as zeros."""

_ITERATIONS = 30
# Scores this far below the median, in its robust standard deviations, count less and less.
_BEND = 1.5
# A block's spread is drawn towards that of all blocks as if by this many of its own weights.
_POOLING = 2.0
# Shares of the scores' variance.
_FIRST_NOISE, _LEAST_NOISE, _FIRST_SPREAD, _LEAST_SPREAD = 0.3, 0.01, 0.1, 0.003


@dataclass(frozen=True)
class Surrogate:
    places: Mapping[str, slice]
    weights: Floats
    root: Floats
    """Of the weights' covariance."""

    def vector(self, features: Features) -> Floats:
        vector = np.zeros(len(self.weights))
        for name, values in features.items():
            vector[self.places[name]] = values
        return vector

    def drawn(self, rng: np.random.Generator) -> Floats:
        """Weights that the trials leave plausible."""
        return self.weights + self.root @ rng.standard_normal(len(self.weights))

    def doubt(self, difference: Floats) -> Floats:
        """The standard deviation of the effect of each row's difference of two vectors."""
        return np.asarray(np.linalg.norm(difference @ self.root, axis=-1))


def ramps(value: float, knots: Iterable[float]) -> Floats:
    """How far `value` reaches into each stretch between the rising `knots`, from 0 to 1."""
    edges = np.fromiter(knots, float)
    return np.asarray((value - edges[:-1]) / np.diff(edges)).clip(0, 1)


def robust(scores: Sequence[float | None]) -> Floats:
    """A ruinous change must not drown small effects, so low scores are bent. A failure, None, counts as the lowest."""
    ended = np.array([score for score in scores if score is not None] or [0.0])
    values = np.array([ended.min() - ended.std() if score is None else score for score in scores])
    middle = np.median(values)
    knee = _BEND * 1.48 * np.median(np.abs(values - middle)) or 1.0
    return np.where(values < middle, middle - knee * np.arcsinh((middle - values) / knee), values)


def fit_surrogate(trials: Sequence[Features], scores: Floats, rounds: Sequence[int]) -> Surrogate:
    """Trials are compared within their round, which has one seed. The noise and the priors are fitted by EM."""
    sizes = {name: len(values) for features in trials for name, values in features.items()}
    ends = np.cumsum(list(sizes.values())).tolist()
    places = {name: slice(end - size, end) for (name, size), end in zip(sizes.items(), ends, strict=True)}
    empty = Surrogate(places, np.zeros(ends[-1]), np.zeros((0, 0)))
    table = np.column_stack([np.stack([empty.vector(features) for features in trials]), scores])
    for each in set(rounds):
        rows = np.equal(rounds, each)
        table[rows] -= table[rows].mean(axis=0)
    design, centred, freedom = table[:, :-1], table[:, -1], max(len(scores) - len(set(rounds)), 1)
    unit = float(centred @ centred) / freedom or 1.0
    gram, noise, spreads = design.T @ design, _FIRST_NOISE * unit, np.full(ends[-1], _FIRST_SPREAD * unit)
    for _ in range(_ITERATIONS):
        covariance = np.linalg.inv(gram / noise + np.diag(1 / spreads))
        weights = covariance @ design.T @ centred / noise
        squares = weights**2 + covariance.diagonal()
        pooled = max(float(np.median(squares)), _LEAST_SPREAD * unit)
        for place in places.values():
            spreads[place] = (squares[place].sum() + _POOLING * pooled) / (len(squares[place]) + _POOLING)
        unexplained = np.square(centred - design @ weights).sum() + (gram * covariance).sum()
        noise = max(unexplained / freedom, _LEAST_NOISE * unit)
    return Surrogate(places, weights, np.linalg.cholesky((covariance + covariance.T) / 2))
