"""How often a class is flagged when none loses, and how often a ruined one is found, on simulated scores.

    python benchmarks/class_flags.py [--runs 200] [--only TEXT]

A model's margin on an image is its class's skill plus normal noise from the image, the group, the policy and the
seed. Both policies have the same skills, so any flag is false, unless the first class was ruined.
"""

import argparse
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from augsearch.runs.class_gains import are_clear
from augsearch.runs.records import FIRST_LEVEL
from augsearch.scoring.by_class import class_scores


@dataclass(frozen=True)
class Design:
    metric: str = "balanced_accuracy"
    classes: int = 10
    images: int = 50
    """Of each class."""
    groups: int | None = None
    """Of each class."""
    seeds: int = 5
    class_share: float = 0.02
    """Of the margin's variance: what one trained model makes of a whole class."""

    def draw(self, random, *, ruined):
        """Targets, groups, and predictions as [policy, seed, image, class]. A ruined class falls from 90 to 40%."""
        truth = np.arange(self.classes).repeat(self.images)
        targets = np.eye(self.classes, dtype=np.int8)[truth]
        units = np.arange(len(truth)) * (self.groups or self.images) // self.images
        ranks = self.metric in ("map", "auroc")

        def noise(share, *shape):
            return np.sqrt(share) * random.standard_normal((*shape, self.classes if ranks else 1), np.float32)

        margins = (
            noise(0.45 - self.class_share, len(truth))
            + noise(0.1, 2, 1, len(truth))
            + noise(0.2, 2, self.seeds, len(truth))
            + (noise(0.2, units[-1] + 1) + noise(0.05, 2, 1, units[-1] + 1))[:, :, units]
            + noise(self.class_share, 2, self.seeds, self.classes)[:, :, truth]
        )
        skills = ndtri(np.tile([0.9, *random.uniform(0.5, 0.99, self.classes - 1)], (2, 1)))
        skills[0, 0] = ndtri(0.4) if ruined else skills[0, 0]
        margins += skills[:, None, truth, None]
        if ranks:
            predictions = np.where(targets, margins, -margins + skills[:, None, truth, None] - 1)
        elif self.metric == "miou":
            predictions = targets[..., None] * np.stack(
                [1000 * ndtr(2 * margins), 1000 + 0 * margins], axis=-1
            )
        else:
            predictions = margins.astype(np.float32) * (2 * targets - 1)
        return targets, units if self.groups else None, predictions


def flags(design, runs, *, ruined, seed=0):
    """[runs, classes]."""
    random, found = np.random.default_rng(seed), []
    for _ in range(runs):
        targets, groups, (candidate, baseline) = design.draw(random, ruined=ruined)
        found.append(
            are_clear(class_scores(design.metric, targets, groups, candidate, baseline), FIRST_LEVEL)
        )
    return np.array(found)


DESIGNS = {
    "2 classes of 200 images": Design(classes=2, images=200),
    "10 classes of 50 images": Design(),
    "the same, 3 seeds": Design(seeds=3),
    "the same, 3 seeds that differ widely": Design(seeds=3, class_share=0.2),
    "10 classes of 50 images in 10 groups each": Design(groups=10),
    "10 classes of 50 images in 2 groups each": Design(groups=2),
    "40 classes of 24 images in 3 groups each": Design(classes=40, images=24, groups=3),
    "40 classes of 25 images": Design(classes=40, images=25),
    "100 classes of 10 images": Design(classes=100, images=10),
    "AP, 5 classes of 50 images": Design("map", classes=5),
    "AUROC, 5 classes of 50 images": Design("auroc", classes=5),
    "IoU, 3 classes of 30 images": Design("miou", classes=3, images=30),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--only", default="")
    arguments = parser.parse_args()
    print("| test split | any false flag, % | ruined class found, % |\n| --- | --- | --- |")
    for name, design in DESIGNS.items():
        if arguments.only in name:
            false = flags(design, arguments.runs, ruined=False).any(axis=1)
            found = flags(design, arguments.runs // 4, ruined=True)[:, 0]
            print(f"| {name} | {100 * false.mean():.1f} | {100 * found.mean():.0f} |", flush=True)


if __name__ == "__main__":
    main()
