"""How often a policy with no true gain is ever called better, when its run is extended again and again.

    python benchmarks/verdict_looks.py [--runs 2000] [--looks 10]

Every look keeps the test images and trains 3 new seeds, as raising `steps` does. A model is right where its
margin is positive: the sum of normal noise from the image, the policy on that image, the seed, and the seed on
that image.
"""

import argparse

import numpy as np

from augsearch.scoring.intervals import estimate_gain, level_of_look

IMAGES, SEEDS = 500, 3


def ever_better(runs: int, looks: int) -> dict[str, np.ndarray]:
    """By rule, the share of runs that were called better at or before each look."""
    rng, targets = np.random.default_rng(0), np.tile(np.int8([1, 0]), (IMAGES, 1))
    rules = {"95% each time": lambda _: 0.95, "1 - 0.05 / k": lambda k: 1 - 0.05 / k, "ours": level_of_look}
    said = {name: np.zeros((runs, looks), bool) for name in rules}
    for run in range(runs):
        lasting = 1 + rng.normal(0, 0.9, IMAGES) + rng.normal(0, 0.15, (2, 1, IMAGES))
        for look in range(looks):
            margins = lasting + rng.normal(0, 0.06, (2, SEEDS, 1)) + rng.normal(0, 0.3, (2, SEEDS, IMAGES))
            gain = estimate_gain("accuracy", targets, None, *(margins[..., None] * [1, -1]))
            for name, level in rules.items():
                said[name][run, look] = gain.value > gain.noise.errors((1 + level(look + 1)) / 2)
    return {name: np.logical_or.accumulate(each, axis=1).mean(axis=0) for name, each in said.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--looks", type=int, default=10)
    options = parser.parse_args()
    for rule, shares in ever_better(options.runs, options.looks).items():
        print(f"{rule:14}", *(f"{100 * share:5.1f}" for share in shares))
