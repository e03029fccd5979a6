"""Does a probe learn more from the images that `augsearch select` picks than from as many random ones?

The pick and the probe both use the features that `select` does. `--rules` compares rules of picking on the
validation split, which is how the rule was chosen. Without it, the chosen rule is scored on the test split,
also with the untrained network that picks where the weights cannot be had.
"""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch
from harness import open_context, parser, print_head, print_row, spread
from scipy.spatial.distance import cdist
from scipy.stats import t

from augsearch.data.dataset import Rows
from augsearch.experiment.resolving import encoder_for
from augsearch.experiment.selecting.encoding import ENCODER, SHORT_SIDE
from augsearch.scoring.encoding import at_most
from augsearch.scoring.frozen import FrozenEncoder
from augsearch.scoring.metrics import score
from augsearch.scoring.picking import clustered, embedded, pick
from augsearch.scoring.probes import predict
from augsearch.scoring.ridge import Features
from augsearch.training.monitor import Monitor

SETS = ("blood_cells", "cifar10_12k", "ham10000", "plankton", "ucmerced")
DRAWS, SAMPLE, TEST_IMAGES = 5, 2000, 1000
POOL_SHARE = 0.8
"""Each draw picks from another part of the images, so that a rule without randomness varies too."""

Rule = Callable[[Features, int, int], Rows]


def at_random(features: Features, count: int, seed: int) -> Rows:
    return np.random.default_rng(seed).permutation(len(features))[:count]


def typiclust(features: Features, count: int, seed: int) -> Rows:
    """Of each cluster, the image that is nearest to its 20 neighbours there."""
    points = embedded(features, seed)
    labels = clustered(points, count, seed).labels_
    members = (np.flatnonzero(labels == cluster) for cluster in np.unique(labels))
    return np.array(
        [rows[np.sort(cdist(points[rows], points[rows]))[:, :21].mean(axis=1).argmin()] for rows in members]
    )


def farthest_first(features: Features, count: int, seed: int) -> Rows:
    points = embedded(features, seed)
    chosen, nearest = list(at_random(points, 1, seed)), np.full(len(points), np.inf)
    while len(chosen) < count:
        nearest = np.minimum(nearest, np.linalg.norm(points - points[chosen[-1]], axis=1))
        chosen.append(nearest.argmax())
    return np.array(chosen)


def facility_location(features: Features, count: int, seed: int) -> Rows:
    """Greedily, the image that most lowers every image's squared distance to its nearest pick."""
    points = embedded(features, seed)
    distances = cdist(points, points, "sqeuclidean").astype(np.float32)
    nearest, chosen = distances.max(axis=0), []
    for _ in range(count):
        chosen.append(np.minimum(distances, nearest).sum(axis=1).argmin())
        nearest = np.minimum(nearest, distances[chosen[-1]])
    return np.array(chosen)


RULES: dict[str, Rule] = {
    "k-means": pick,
    "TypiClust": typiclust,
    "farthest first": farthest_first,
    "facility location": facility_location,
}


class Task:
    def __init__(self, root: Path, name: str, *, on_validation: bool) -> None:
        session, context = open_context(root, name, init=ENCODER, size=SHORT_SIDE, sample=SAMPLE)
        dataset = session.dataset
        encoder = FrozenEncoder(context.encoder.at_several_depths(), torch.device("cpu"), Monitor())
        features, targets = encoder.of_images(dataset.development), dataset.development.targets
        if on_validation:
            held = dataset.is_validation
            self.pool, self.held_out = (features[~held], targets[~held]), (features[held], targets[held])
        else:
            test = at_most(dataset.test, TEST_IMAGES)
            self.pool, self.held_out = (features, targets), (encoder.of_images(test), test.targets)
            untrained = encoder_for(session, None, None).at_several_depths()
            self.untrained = FrozenEncoder(untrained, torch.device("cpu"), Monitor()).of_images(
                dataset.development
            )

    def draws(self, rule: Rule, count: int, picked_by: Features) -> Iterator[float]:
        (features, targets), (held_out, truth) = self.pool, self.held_out
        for seed in range(DRAWS):
            pool = np.random.default_rng([1, seed]).permutation(len(features))
            pool = pool[: round(POOL_SHARE * len(pool))]
            rows = pool[rule(picked_by[pool], count, seed)]
            predictions = predict("linear", features[rows], targets[rows], held_out, balanced=True)
            yield score("balanced_accuracy", truth, predictions)

    def scores(self, rule: Rule, count: int, *, untrained: bool = False) -> np.ndarray:
        return np.fromiter(self.draws(rule, count, self.untrained if untrained else self.pool[0]), float)


def compare_rules(root: Path, count: int) -> None:
    print_head("set", "random", *RULES)
    rows = []
    for name in SETS:
        task = Task(root, name, on_validation=True)
        rows.append([task.scores(rule, count).mean() for rule in (at_random, *RULES.values())])
        print_row(name, *(f"{value:.1f}" for value in rows[-1]))
    print_row("mean", *(f"{value:.1f}" for value in np.mean(rows, axis=0)))


def against_random(root: Path, counts: list[int]) -> None:
    tasks = {name: Task(root, name, on_validation=False) for name in SETS}
    print_head("labels", "set", "random", "picked", "gain", "95% interval over draws", "gain, untrained")
    for count in counts:
        gains, offline = [], []
        for name, task in tasks.items():
            drawn, picked = task.scores(at_random, count), task.scores(pick, count)
            gains.append(gain := (picked - drawn).mean())
            offline.append((task.scores(pick, count, untrained=True) - drawn).mean())
            half = t.ppf(0.975, DRAWS - 1) * (picked - drawn).std(ddof=1) / DRAWS**0.5
            interval = f"{gain - half:+.1f} to {gain + half:+.1f}"
            print_row(
                count, name, spread(drawn), spread(picked), f"{gain:+.1f}", interval, f"{offline[-1]:+.1f}"
            )
        print_row(count, "mean", "", "", f"{np.mean(gains):+.1f}", "", f"{np.mean(offline):+.1f}")


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--rules", action="store_true", help="compare rules on the validation split")
    arguments = options.parse_args()
    if arguments.rules:
        compare_rules(arguments.data, 100)
    else:
        against_random(arguments.data, [30, 100, 300])
