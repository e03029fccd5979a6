"""How often the verdict's interval covers the true gain, and how often it detects it, on simulated scores.

    python benchmarks/verdict_coverage.py [--runs 1000] [--only TEXT]

A model's margin on an image is its policy's skill plus normal noise from the image, the group and the seed.
It is right where the margin is positive, so the true accuracy is known exactly.
"""

import argparse
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from augsearch.scoring.intervals import estimate_gain, estimate_score, outcome
from augsearch.scoring.metrics import score

ACCURACY = 0.85
PREVALENCES = np.array([0.4, 0.2, 0.1, 0.05])
SEPARATION = 1.5
"""Between the baseline's scores for the positives and the negatives of a class, for mAP and AUROC."""


@dataclass(frozen=True)
class Design:
    metric: str = "accuracy"
    images: int = 2000
    seeds: int = 3
    groups: int | None = None
    size_spread: float = 0.0
    """The SD of the logarithm of the groups' sizes."""
    gain: float = 3.0
    seed_sd: tuple[float, float] = (0.7, 0.7)
    """Of the candidate's and of the baseline's true score, in points. Luck on single images comes on top."""
    policy_share: float = 0.05
    """Of the margin's variance: what a policy makes of an image, with every seed."""
    seed_share: float = 0.03
    """What one trained model makes of an image."""
    group_share: float = 0.004
    """What a policy makes of a group. A group's difficulty, common to both policies, has ten times this."""
    gain_only: bool = True
    """False checks the interval of the candidate's own score."""
    rare: int = 0
    """For balanced accuracy: the images of the second of two classes."""

    @cached_property
    def curve(self):
        """Skills, and the true score of each."""
        if self.metric.endswith("accuracy"):
            skills = ndtri(ACCURACY) + np.linspace(-1, 1, 201)
            return skills, 100 * ndtr(skills)
        skills = SEPARATION + np.linspace(-1, 1, 201)
        if self.metric == "auroc":
            return skills, 100 * ndtr(skills / np.sqrt(2))
        recall = (np.arange(4000) + 0.5)[:, None, None] / 4000
        false_alarms = ndtr(ndtri(recall) - skills[:, None])
        precision = PREVALENCES * recall / (PREVALENCES * recall + (1 - PREVALENCES) * false_alarms)
        return skills, 100 * precision.mean(axis=(0, 2))

    @property
    def baseline_score(self):
        return self.curve[1][100]

    def draw(self, random):
        """Targets, groups, and predictions as [policy, seed, image, class]."""
        classes = 1 if self.metric.endswith("accuracy") else len(PREVALENCES)
        group_share = self.group_share if self.groups else 0
        image_share = 1 - self.policy_share - self.seed_share - 11 * group_share

        def noise(share, *shape):
            return np.sqrt(share) * random.standard_normal((*shape, classes))

        margins = noise(image_share, self.images) + noise(self.policy_share, 2, 1, self.images)
        margins = margins + noise(self.seed_share, 2, self.seeds, self.images)
        groups = None
        if self.groups:
            sizes = random.lognormal(sigma=self.size_spread, size=self.groups)
            groups = random.choice(self.groups, self.images, p=sizes / sizes.sum())
            margins += (noise(10 * group_share, self.groups) + noise(group_share, 2, 1, self.groups))[
                :, :, groups
            ]

        true_scores = self.baseline_score + random.normal([self.gain, 0], self.seed_sd, (self.seeds, 2)).T
        skills = np.interp(true_scores, *self.curve[::-1])[:, :, None, None]
        if self.metric.endswith("accuracy"):
            targets = np.eye(2, dtype=np.int8)[(np.arange(self.images) < self.rare).astype(int)]
            return targets, groups, (margins + skills) * (2 * targets - 1)
        targets = (random.random((self.images, classes)) < PREVALENCES).astype(np.int8)
        return targets, groups, np.where(targets, margins + skills, -margins)


@dataclass(frozen=True)
class Rates:
    coverage: float
    better: float
    half_width: float
    seed_sd: float
    """Of the candidate's test score, as a user would see it."""


def simulate(design, runs, seed=0):
    random = np.random.default_rng(seed)
    truth = design.gain if design.gain_only else design.baseline_score + design.gain
    intervals, seed_variances = [], []
    for _ in range(runs):
        targets, groups, (candidate, baseline) = design.draw(random)
        if design.gain_only:
            estimate = estimate_gain(design.metric, targets, groups, candidate, baseline)
        else:
            estimate = estimate_score(design.metric, targets, groups, candidate)
        intervals.append(estimate.interval)
        seed_variances.append(np.var([score(design.metric, targets, p) for p in candidate], ddof=1))
    low, high = np.transpose(intervals)
    return Rates(
        coverage=100 * np.mean((low <= truth) & (truth <= high)),
        better=100 * np.mean([outcome(interval) == "better" for interval in intervals]),
        half_width=np.median(high - low) / 2,
        seed_sd=np.sqrt(np.mean(seed_variances)),
    )


# With luck on single images, these make test scores differ by 0.7 from seed to seed.
EACH = (0.62, 0.62)
HIGH = 0.3

DESIGNS = {
    "each policy's test score varies by 0.7": Design(seed_sd=EACH),
    "the same, high disagreement": Design(seed_sd=EACH, policy_share=HIGH),
    "the same, high disagreement, 5 seeds": Design(seed_sd=EACH, policy_share=HIGH, seeds=5),
    "the true gain varies by 0.7": Design(seed_sd=(0.7, 0)),
    "the true gain varies by 0.7, high disagreement": Design(seed_sd=(0.7, 0), policy_share=HIGH),
    "each true score varies by 0.7": Design(),
    "no true gain": Design(seed_sd=EACH, gain=0),
    "no seed effect": Design(seed_sd=(0, 0)),
    "seeds dominate: SD 2": Design(seed_sd=(2, 2)),
    "200 images": Design(seed_sd=EACH, images=200),
    "5 groups": Design(seed_sd=EACH, groups=5),
    "10 groups": Design(seed_sd=EACH, groups=10),
    "30 groups": Design(seed_sd=EACH, groups=30),
    "5 unequal groups": Design(seed_sd=EACH, groups=5, size_spread=0.7),
    "10 unequal groups, far apart": Design(seed_sd=EACH, groups=10, size_spread=0.7, group_share=0.03),
    "mAP": Design("map", seed_sd=EACH),
    "mAP, 5 groups": Design("map", seed_sd=EACH, groups=5),
    "mAP, 10 groups": Design("map", seed_sd=EACH, groups=10),
    "AUROC": Design("auroc", seed_sd=EACH),
    "one policy's accuracy": Design(seed_sd=EACH, gain_only=False),
    "one policy's mAP, 10 groups": Design("map", seed_sd=EACH, groups=10, gain_only=False),
    **{
        f"balanced accuracy, {rare} rare of 200{name}": Design(
            "balanced_accuracy", images=200, rare=rare, seed_sd=EACH, **more
        )
        for rare in (3, 6, 20)
        for name, more in {
            "": {},
            ", high disagreement": {"policy_share": HIGH},
            ", no true gain": {"policy_share": HIGH, "gain": 0},
            ", one policy": {"gain_only": False},
        }.items()
    },
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--only", default="", help="run the designs whose name holds this text")
    options = parser.parse_args()
    print("| design | seed SD seen | covers, % | says better, % | median half-width |")
    print("| --- | --- | --- | --- | --- |")
    for seed, (name, design) in enumerate(DESIGNS.items()):
        if options.only in name:
            rates = simulate(design, options.runs, seed)
            better = f"{rates.better:.1f}" if design.gain_only else ""
            row = f"{name} | {rates.seed_sd:.2f} | {rates.coverage:.1f} | {better} | {rates.half_width:.1f}"
            print(f"| {row} |", flush=True)


if __name__ == "__main__":
    main()
