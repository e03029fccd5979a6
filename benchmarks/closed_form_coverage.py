"""How often the closed form's interval holds the true gain, with 200 labels in five folds.

Each run draws 200 labelled images of a set. The truth is the gain on all its other labelled images, outside the
test split. To allow hundreds of runs, a fit sums the changes' scatters, and draws no whole views.
"""

from functools import cache

import numpy as np
import torch
from closed_form import SETTINGS
from harness import open_context, parser, print_head, print_row

from augsearch.experiment.references import RESNET
from augsearch.policy.changes import changes_in
from augsearch.scoring.frozen import FrozenEncoder
from augsearch.scoring.intervals import estimate_gain
from augsearch.scoring.left_out import LeftOut
from augsearch.scoring.metrics import score
from augsearch.scoring.probes import assign_folds, predict
from augsearch.strategies.auto.weighing import summed, weigh
from augsearch.training.monitor import Monitor
from augsearch.trials.context import MOST_CLOSED_FORM_STEPS
from augsearch.trials.frozen import scatter_of

SETS, LABELS, METRIC = ("blood_cells", "cifar10_12k", "flowers", "pcam", "ucmerced"), 200, "balanced_accuracy"
FIRST_RUN = 1000
"""The widening for folds was chosen on runs 0 to 59."""


def runs_on(root, data: str, count: int) -> np.ndarray:
    """For each run: the interval's ends, the true gain of the five folds' encoders, and that of the first."""
    context = open_context(root, data, init=RESNET, steps=MOST_CLOSED_FORM_STEPS, **SETTINGS)[1]
    encoder, shown = FrozenEncoder(context.encoder, torch.device("cpu"), Monitor()), context.shown
    space, changes, samples = shown.space(encoder), changes_in(context.space), context.development.labelled()
    scatters = {
        each: scatter_of(shown.views(context.encoder, each.always, 0), encoder, space) for each in changes
    }
    features, targets = encoder.of_images(samples), samples.targets
    standard, frozen = space.standardised(features), features @ space.adapter(None)[0].T

    @cache
    def of_all(weights: tuple[float, ...]) -> np.ndarray:
        return space.mapped(
            standard, summed(scatters, dict(zip(changes, weights, strict=True)), len(space.gain))
        )

    def adapted(rows: np.ndarray) -> np.ndarray:
        def mapped(weights):
            if weights is None:
                return standard[rows]
            if set(weights.values()) <= {0, 0.5, 1}:
                return of_all(tuple(weights.values()))[rows]
            return space.mapped(standard[rows], summed(scatters, weights, len(space.gain)))

        weighing = weigh(changes, mapped, LeftOut.of(samples.select(rows), balanced=True))
        scatter = summed(scatters, weighing.weights, len(space.gain))
        return frozen if weighing.is_worse else features @ space.adapter(scatter)[0].T

    results = []
    for run in range(FIRST_RUN, FIRST_RUN + count):
        order = np.random.default_rng(run).permutation(len(samples))
        labelled, others = order[:LABELS], order[LABELS:]
        folds, pooled, truths = (
            assign_folds(targets[labelled], None),
            np.zeros((2, *targets.shape), np.float32),
            [],
        )
        for fold in range(5):
            fit, held = labelled[folds != fold], labelled[folds == fold]
            pair = [predict("linear", x[fit], targets[fit], x, balanced=True) for x in (adapted(fit), frozen)]
            pooled[:, held] = [each[held] for each in pair]
            truths.append(np.subtract(*(score(METRIC, targets[others], each[others]) for each in pair)))
        seeds = (np.stack([each[labelled]] * 3) for each in pooled)
        results.append(
            [
                *estimate_gain(METRIC, targets[labelled], None, *seeds, folded=True).interval,
                np.mean(truths),
                truths[0],
            ]
        )
    return np.array(results)


def report(name: str, runs: np.ndarray) -> None:
    low, high, *truths = runs.T
    covers = (f"{100 * ((low <= truth) & (truth <= high)).mean():.1f}" for truth in truths)
    print_row(name, len(runs), f"{truths[0].mean():+.1f}", f"{np.median(high - low) / 2:.1f}", *covers)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--runs", type=int, default=60, help="on each set")
    options, every = arguments.parse_args(), []
    print_head(
        "data", "runs", "true gain", "half-width", "covers the folds' gain, %", "covers the first's, %"
    )
    for data in SETS:
        every.append(runs_on(options.data, data, options.runs))
        report(data, every[-1])
    report("all", np.concatenate(every))


if __name__ == "__main__":
    main()
