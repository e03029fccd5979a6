"""The gain in each class, with the noise of the seeds and of the test groups that hold the class.

The interval is the verdict's. docs/benchmarks.md gives the measured rates of false and of missed flags.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr as t_distribution

from augsearch.data.dataset import UNKNOWN, Rows
from augsearch.runs.records import ClassScore
from augsearch.scoring.intervals import FEWEST_GROUPS, Noise, blocks_of, crossed_noise, upper_quantile
from augsearch.scoring.metrics import Metric, Predictions, Targets, classes_without_blocks

_UNSEEN_CASES = 0.1
"""A class's few images often all come out alike, and show no spread. So each gets a part of one that did not."""


class _Measured(NamedTuple):
    """One class, with images or with groups as the units."""

    score: float
    gain: float
    sizes: Rows
    """The class's images in each unit that has any."""
    noise: Noise | None

    @property
    def trusted_noise(self) -> Noise | None:
        if self.noise is None or len(self.sizes) < FEWEST_GROUPS:
            return None
        unseen = _UNSEEN_CASES * (100 / len(self.sizes)) ** 2
        return replace(self.noise, across_blocks=self.noise.across_blocks + unseen)

    @property
    def companions(self) -> float:
        """How many others share an image's unit, on average."""
        return float(np.square(self.sizes).sum() / self.sizes.sum() - 1)


def class_scores(
    metric: Metric,
    targets: Targets,
    groups: Rows | None,
    candidate: Predictions,
    baseline: Predictions,
    look: int = 1,
    *,
    folded: bool = False,
) -> tuple[ClassScore, ...]:
    """The candidate's, paired with the baseline's by seed and image. Both are [seeds, n, classes].

    A class with too few groups to show how they differ is taken to be like the other classes in that.
    """
    labelled = (targets != UNKNOWN).any(axis=1)
    targets, pair = targets[labelled], (candidate[:, labelled], baseline[:, labelled])
    images = np.arange(len(targets))
    units = images if groups is None else np.unique(groups[labelled], return_inverse=True)[1]
    by_image = _measure(metric, targets, images, pair)
    by_group = by_image if groups is None else _measure(metric, targets, units, pair)
    correlation = _correlation_in_groups(by_group, by_image) if units.max() + 1 >= FEWEST_GROUPS else None

    scores = []
    for has, grouped, single in zip((targets == 1).T, by_group, by_image, strict=True):
        score = ClassScore(images=int(has.sum()), groups=len(np.unique(units[has])))
        noise, covers_groups = grouped.trusted_noise, True
        if noise is None and (noise := single.trusted_noise) is not None:
            covers_groups = correlation is not None
            design_effect = 1 + (correlation or 0) * grouped.companions
            noise = replace(noise, across_blocks=design_effect * noise.across_blocks)
        measured = {} if math.isnan(single.gain) else {"score": single.score, "gain": single.gain}
        tested = {} if noise is None else _tested(single.gain, noise.in_folds() if folded else noise, look)
        scores.append(score.model_copy(update={**measured, **tested, "covers_groups": covers_groups}))
    return tuple(scores)


def _measure(
    metric: Metric, targets: Targets, units: Rows, pair: tuple[Predictions, Predictions]
) -> list[_Measured]:
    blocks = blocks_of(units)
    own, other = (
        np.array([classes_without_blocks(metric, targets, seed, blocks) for seed in seeds]) for seeds in pair
    )
    # Rounding error alone must not make a tie a loss.
    gains, measured = (own - other).round(10), []
    for index, truth in enumerate(targets.T):
        has, lacks = truth == 1, truth == 0
        decides = lacks if metric == "auroc" and lacks.sum() < has.sum() else has
        whole, left_out, noise = gains[:, 0, index], gains[:, 1:, index], None
        if np.isfinite(left_out).all():
            noise = crossed_noise(whole, left_out, np.bincount(blocks[decides]), unseen=0)
        sizes = np.unique(units[decides], return_counts=True)[1]
        measured.append(_Measured(float(own[:, 0, index].mean()), float(whole.mean()), sizes, noise))
    return measured


def _correlation_in_groups(by_group: Sequence[_Measured], by_image: Sequence[_Measured]) -> float | None:
    """Between the gains on two images of one class and group, pooled over classes. None if too few show it.

    Groups multiply the variance by Kish's design effect, 1 + correlation x companions.
    """
    added = most = freedom = 0.0
    for grouped, single in zip(by_group, by_image, strict=True):
        if grouped.noise is not None and single.noise is not None and grouped.companions:
            weight = len(grouped.sizes) - 1
            # Among n groups that hold a class, the jackknife overstates its variance by n / (n - 1).
            added += weight * (
                grouped.noise.across_blocks * weight / (weight + 1) - single.noise.across_blocks
            )
            most += weight * single.noise.across_blocks * grouped.companions
            freedom += weight
    if freedom < FEWEST_GROUPS - 1:
        return None
    return float(np.clip(added / most, 0, 1)) if most else 0.0


def _tested(gain: float, noise: Noise, look: int) -> dict[str, object]:
    half_width = noise.errors(upper_quantile(look))
    return {
        "interval": (max(gain - half_width, -100.0), min(gain + half_width, 100.0)),
        "p": float(t_distribution(noise.freedom, -abs(gain) / math.sqrt(noise.variance))),
    }
