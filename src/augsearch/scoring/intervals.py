"""The verdict's statistics: intervals that cover both the training seeds and the choice of test data.

Seeds and test groups are crossed: every seed is scored on every group. docs/verdict.md derives the interval
and docs/benchmarks.md gives its measured coverage.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import stdtrit as t_quantile

from augsearch.data.dataset import UNKNOWN, Rows
from augsearch.errors import InputError
from augsearch.runs.records import FIRST_LEVEL, GAIN_THAT_MATTERS, LargerTest
from augsearch.scoring.metrics import (
    Floats,
    Metric,
    Predictions,
    Targets,
    score,
    score_within_blocks,
    score_without_blocks,
)
from augsearch.scoring.rare_classes import unseen_variance

Interval = tuple[float, float]

FEWEST_GROUPS = 5
"""Fewer test groups than this say too little about other groups for an interval to cover them."""

TYPICAL_SEED_SD = 0.7
"""Of one policy's score from seed to seed, in points."""
TYPICAL_DISAGREEMENT = 0.08
"""The share of images that one policy gets right and the other wrong, whatever the seed."""
TYPICAL_GROUP_SD = 2.0
"""Of the gain from one video or patient to the next, in points."""

_POWER = 0.8
# In folds, each image also trains the probes that the others are tested with, so their errors go together. That adds
# from nothing, for stable probes, to as much variance again. docs/benchmarks.md has the coverage at this value.
_VARIANCE_IN_FOLDS = 1.5
_MOST_BLOCKS = 100
_MOST_SEEDS, _MOST_GROWTH = 30, 100


@dataclass(frozen=True)
class Noise:
    """The variance of a mean over seeds and test data, by what would shrink it."""

    seeds: int
    across_seeds: float
    blocks: float = math.inf
    """Their effective number. Infinite where the test data is taken as fixed."""
    across_blocks: float = 0.0
    interaction: float = 0.0
    """Both spreads hold this seed-by-block noise, which is to count once."""

    @property
    def of_seeds_alone(self) -> float:
        return max(self.across_seeds - self.interaction, 0)

    @property
    def of_blocks_alone(self) -> float:
        return max(self.across_blocks - self.interaction, 0)

    @property
    def variance(self) -> float:
        return self.of_seeds_alone + self.of_blocks_alone + self.interaction

    @property
    def freedom(self) -> float:
        """The degrees of freedom of a variance above 0."""
        if math.isinf(self.blocks):
            return self.seeds - 1.0
        shares = self.across_seeds / self.variance, self.across_blocks / self.variance
        return _degrees_of_freedom(shares[0], self.seeds, shares[1], self.blocks)

    def errors(self, *quantiles: float) -> float:
        """The standard error, times the sum of these quantiles of t."""
        if self.variance == 0:
            return 0.0
        return float(t_quantile(self.freedom, quantiles).sum() * math.sqrt(self.variance))

    def in_folds(self) -> "Noise":
        return replace(self, across_blocks=_VARIANCE_IN_FOLDS * self.across_blocks)

    def grown(self, seeds: int, growth: float) -> "Noise":
        """As it would be with this many seeds, and `growth` times the test data."""
        more_seeds = seeds / self.seeds
        interaction = self.interaction / (more_seeds * growth)
        across_seeds, across_blocks = self.of_seeds_alone / more_seeds, self.of_blocks_alone / growth
        return Noise(
            seeds, across_seeds + interaction, self.blocks * growth, across_blocks + interaction, interaction
        )


@dataclass(frozen=True)
class Estimate:
    """A score or a gain in points, as the mean over seeds."""

    value: float
    interval: Interval | None
    """None with one seed, which says nothing of how seeds differ."""
    per_seed: tuple[float, ...]
    covers: Literal["seeds_and_groups", "seeds"]
    per_group: dict[int, float | None]
    """The value in each group (None where it has none) when the interval covers seeds only; else empty."""
    noise: Noise | None
    test_size: int
    """The labelled test groups, or images."""


def level_of_look(look: int) -> float:
    """95%, 98.3%, 99.2% and so on. The misses add up to 10% over any number of looks, so 5% on either side."""
    return 1 - (1 - FIRST_LEVEL) * 2 / (look * (look + 1))


def estimate_score(
    metric: Metric,
    targets: Targets,
    groups: Rows | None,
    predictions: Predictions,
    look: int = 1,
    *,
    folded: bool = False,
) -> Estimate:
    """One policy's score, from [seeds, n, classes] predictions. Without groups, each image is one."""
    return _estimate(metric, targets, groups, [(1, predictions)], (0.0, 100.0), look, folded)


def interval_of_one(
    metric: Metric, targets: Targets, groups: Rows | None, predictions: Predictions
) -> Interval | None:
    """Of one encoder's score, over the choice of test data alone. None where the test groups are too few."""
    estimate = estimate_score(metric, targets, groups, np.stack([predictions, predictions]))
    return estimate.interval if estimate.covers == "seeds_and_groups" else None


def estimate_gain(
    metric: Metric,
    targets: Targets,
    groups: Rows | None,
    candidate: Predictions,
    baseline: Predictions,
    look: int = 1,
    *,
    folded: bool = False,
) -> Estimate:
    """The candidate's gain over the baseline, paired by seed and image. Both are [seeds, n, classes].

    `folded` says that they are pooled from cross-validation.
    """
    return _estimate(metric, targets, groups, [(1, candidate), (-1, baseline)], (-100.0, 100.0), look, folded)


def outcome(interval: Interval | None) -> Literal["better", "no_clear_difference", "worse"]:
    if interval is None or interval[0] <= 0 <= interval[1]:
        return "no_clear_difference"
    return "better" if interval[0] > 0 else "worse"


def settling_test(gain: Estimate, look: int) -> LargerTest | None:
    """The test that would settle an open question four times in five, if the gain and its noise are as measured.

    None if the question is not open, or if no test within reach would do.
    """
    noise, ends = gain.noise, gain.interval
    if noise is None or ends is None or not (ends[0] <= 0 and ends[1] >= GAIN_THAT_MATTERS):
        return None
    # It is settled once the interval leaves out either 0 or the gain that matters.
    distance = max(gain.value, GAIN_THAT_MATTERS - gain.value)
    growths = np.geomspace(1.25, _MOST_GROWTH, 60).tolist() if gain.covers == "seeds_and_groups" else []
    more_seeds = [(seeds, 1.0) for seeds in range(noise.seeds + 1, _MOST_SEEDS + 1)]
    more_data = [(noise.seeds, growth) for growth in growths]
    both = [
        (max(noise.seeds, min(math.ceil(noise.seeds * growth), _MOST_SEEDS)), growth) for growth in growths
    ]
    alone = more_data if noise.of_blocks_alone > noise.across_seeds else more_seeds
    # The other noise remains, so the limiting kind alone may need to grow out of all proportion.
    for plans in ([plan for plan in alone if plan[1] <= 10], both):
        for seeds, growth in plans:
            # More seeds extend the run, which is another look. More test data makes a new run.
            quantile = upper_quantile(look + 1 if growth == 1 else 1)
            if noise.grown(seeds, growth).errors(quantile, _POWER) <= distance:
                size = math.ceil(float(f"{gain.test_size * growth:.2g}"))
                return LargerTest(
                    seeds=seeds if seeds > noise.seeds else None, test_size=size if growth > 1 else None
                )
    return None


def detectable_gain(test_images: int, test_groups: int | None, seeds: int, look: int = 1) -> float:
    """About the gain in accuracy points that is called better four times in five, at typical noise."""
    if seeds < 2 or test_images < 1:
        return math.inf
    across_seeds, across_blocks = 2 * TYPICAL_SEED_SD**2 / seeds, 0.0
    units = test_groups or test_images
    if units >= FEWEST_GROUPS:
        across_blocks = 100**2 * TYPICAL_DISAGREEMENT / test_images
        across_blocks += TYPICAL_GROUP_SD**2 / test_groups if test_groups else 0.0
    noise = Noise(seeds, across_seeds, min(units, _MOST_BLOCKS), across_blocks)
    return min(100.0, noise.errors(upper_quantile(look), _POWER))


def upper_quantile(look: int) -> float:
    return (1 + level_of_look(look)) / 2


def _estimate(
    metric: Metric,
    targets: Targets,
    groups: Rows | None,
    signed: list[tuple[int, Predictions]],
    bounds: Interval,
    look: int,
    folded: bool,
) -> Estimate:
    """The estimate of a signed sum of policies' scores."""
    _check(targets, groups, [predictions for _, predictions in signed])
    labelled = (targets != UNKNOWN).any(axis=1)
    names, units = np.unique(
        np.flatnonzero(labelled) if groups is None else groups[labelled], return_inverse=True
    )

    def by_seed(measure: Callable[..., float | Floats], *blocks: Rows) -> Floats:
        total = sum(
            sign * np.array([measure(metric, targets[labelled], seed[labelled], *blocks) for seed in seeds])
            for sign, seeds in signed
        )
        return np.asarray(total).round(10)  # Rounding error alone must not make a tie a win.

    per_seed = by_seed(score)
    value, seeds = float(per_seed.mean()), tuple(per_seed.tolist())

    def interval(noise: Noise | None) -> Interval | None:
        if noise is None:
            return None
        half_width = noise.errors(upper_quantile(look))
        return max(value - half_width, bounds[0]), min(value + half_width, bounds[1])

    if len(names) >= FEWEST_GROUPS:
        blocks = blocks_of(units)
        left_out = by_seed(score_without_blocks, blocks)
        # NaN means that one block holds all that can be scored, so the others cannot vouch for it.
        if np.isfinite(left_out).all():
            unseen = 0.0
            if metric == "balanced_accuracy":
                unseen = unseen_variance(targets[labelled], units, paired=len(signed) > 1)
            noise = crossed_noise(per_seed, left_out, np.bincount(blocks), unseen)
            if folded and noise is not None:
                noise = noise.in_folds()
            return Estimate(value, interval(noise), seeds, "seeds_and_groups", {}, noise, len(names))

    per_group: dict[int, float | None] = {}
    if groups is not None:
        within = by_seed(score_within_blocks, units).mean(axis=0)
        per_group = {
            int(name): None if np.isnan(v) else float(v) for name, v in zip(names, within, strict=True)
        }
    noise = Noise(len(seeds), float(per_seed.var(ddof=1)) / len(seeds)) if len(seeds) > 1 else None
    return Estimate(value, interval(noise), seeds, "seeds", per_group, noise, len(names))


def blocks_of(units: Rows) -> Rows:
    """For each image, from the number of its group. A fixed shuffle keeps the files' order from deciding them."""
    return np.asarray(np.random.default_rng(0).permutation(units.max() + 1)[units] % _MOST_BLOCKS)


def crossed_noise(per_seed: Floats, left_out: Floats, block_sizes: Rows, unseen: float) -> Noise | None:
    """From each seed's value, [seeds], and its value with each block left out, [seeds, blocks]."""
    seeds, blocks = left_out.shape
    if seeds < 2:
        return None
    pseudo_values = (blocks - 1) * (left_out.mean(axis=1, keepdims=True) - left_out)
    block_means = pseudo_values.mean(axis=0)

    across_seeds = per_seed.var(ddof=1) / seeds
    across_blocks = block_means.var(ddof=1) / blocks + unseen
    interaction = np.square(pseudo_values - block_means).sum() / ((seeds - 1) * (blocks - 1) * seeds * blocks)
    # A few long videos among short ones are worth fewer than their number (Kish's effective sample size).
    effective_blocks = block_sizes.sum() ** 2 / np.square(block_sizes).sum()
    return Noise(
        seeds, float(across_seeds), float(effective_blocks), float(across_blocks), float(interaction)
    )


def _degrees_of_freedom(seed_share: float, seeds: int, block_share: float, blocks: float) -> float:
    """Satterthwaite's rule, from the share of the variance in each spread, with one change.

    Three seeds often agree by luck, and squaring their share then trusts the variance too much: coverage
    falls to 92%. The power 1.5 keeps it above 93%.
    """
    seed_freedom, block_freedom = seeds - 1, max(blocks - 1, 1)
    inverse = seed_share**1.5 / seed_freedom + block_share**2 / block_freedom
    most = seeds * (block_freedom + 1) - 1
    return float(1 / np.clip(inverse, 1 / most, 1 / min(seed_freedom, block_freedom)))


def _check(targets: Targets, groups: Rows | None, policies: list[Predictions]) -> None:
    shapes = [predictions.shape for predictions in policies]
    if len(set(shapes)) > 1 or shapes[0][1:3] != targets.shape or shapes[0][0] == 0:
        raise InputError(
            f"Each policy needs predictions [seeds, images, classes] for the same seeds and for the targets "
            f"{list(targets.shape)}, got {' and '.join(str(list(shape)) for shape in shapes)}."
        )
    if groups is not None and len(groups) != len(targets):
        raise InputError(f"groups needs one entry for each of the {len(targets)} images, got {len(groups)}.")
