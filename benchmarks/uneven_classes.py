"""Balanced accuracy of the probes on uneven samples of a data set, with and without class weights.

    python benchmarks/uneven_classes.py DATA [--ratio 20] [--seeds 5] [--finetune-steps 300]

The largest class keeps 400 training images, and the others fall evenly to 1/ratio of that. The encoder is untrained.

On blood_cells with 3 seeds, class weights raised the linear probe from 45.9 ± 2.1 to 67.8 ± 0.8, which is why
every protocol uses them under balanced accuracy.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from augsearch.data.source import Source
from augsearch.experiment.resolving import encoder_for
from augsearch.experiment.session import open_session
from augsearch.scoring.encoding import at_most
from augsearch.scoring.finetune import SHIFT_AND_FLIP, Finetuning
from augsearch.scoring.metrics import score
from augsearch.scoring.protocols import Scoring
from augsearch.settings.downstream import FinetuneSettings
from augsearch.settings.model import Settings
from augsearch.training.monitor import Monitor

LARGEST, TESTED = 400, 1000


def uneven(samples, ratio, seed):
    rng, classes = np.random.default_rng(seed), samples.targets.shape[1]
    sizes = rng.permutation(np.geomspace(LARGEST, LARGEST / ratio, classes)).round().astype(int)
    kept = [rng.permutation(np.flatnonzero(samples.targets[:, k] == 1))[:n] for k, n in enumerate(sizes)]
    return samples.select(np.sort(np.concatenate(kept)))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--ratio", type=float, default=20)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--finetune-steps", type=int, default=300)
    options = parser.parse_args()
    session, cpu = open_session(Source(options.data), Settings()), torch.device("cpu")
    plan, test = encoder_for(session, None, None), at_most(session.dataset.test, TESTED)
    tuning = Finetuning(FinetuneSettings(steps=options.finetune_steps), SHIFT_AND_FLIP, multilabel=False)
    print("| protocol | unweighted | weighted |\n| --- | --- | --- |")
    for name in ("linear", "knn", "finetune"):
        cells = []
        for metric in ("accuracy", "balanced_accuracy"):
            protocol = replace(tuning, balanced=metric != "accuracy") if name == "finetune" else name
            scores = []
            for seed in range(options.seeds):
                torch.manual_seed(seed)
                fit = uneven(session.dataset.development, options.ratio, seed)
                predictions = Scoring(protocol, metric, fit, test, "test").predictions(
                    plan.build(cpu), session.size, seed, cpu, Monitor()
                )
                scores.append(score("balanced_accuracy", test.targets, predictions))
            cells.append(f"{np.mean(scores):.1f} ± {np.std(scores, ddof=1):.1f}")
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
