"""Does a supervised export, in a plain loop that imports nothing of augsearch, train to augsearch's own score?"""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from harness import located, open_context, parser, print_head, print_row, spread

import augsearch
from augsearch.data.dataset import Samples
from augsearch.exporters.targets import target_names
from augsearch.methods.catalogue import SUPERVISED
from augsearch.training.batches import steps_in_epoch

NAME = "blood_cells"
PLAIN_LOOP = Path(__file__).with_name("plain_supervised.py").absolute()


def arrays(name: str, samples: Samples) -> dict[str, np.ndarray]:
    images = samples.images(np.arange(len(samples))).transpose(0, 2, 3, 1)
    return {f"{name}_images": images, f"{name}_labels": samples.targets.argmax(axis=1)}


def by_plain_loop(folder: Path, seed: int) -> float:
    command, offline = [sys.executable, PLAIN_LOOP, str(seed)], os.environ | {"NO_ALBUMENTATIONS_UPDATE": "1"}
    return float(subprocess.run(command, cwd=folder, env=offline, stdout=subprocess.PIPE, check=True).stdout)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--policy", default="randaugment", help="a preset, a policy file or a run folder")
    arguments.add_argument("--to", nargs="+", choices=target_names(), default=["torchvision"])
    arguments.add_argument("--labels", type=int, default=1000)
    arguments.add_argument("--epochs", type=float, default=75)
    arguments.add_argument("--seeds", type=int, default=3)
    options = arguments.parse_args()
    if options.seeds < 2:
        arguments.error("An SD needs --seeds 2 or more.")
    session, context = open_context(options.data, NAME, label_count=options.labels, method=SUPERVISED)
    fit, test = context.development.labelled(), session.dataset.test
    hyper, batch_size = context.hyperparameters(SUPERVISED), context.settings.batch_size
    if (context.plan.encoder, hyper.optimiser, hyper.schedule) != ("small", "adamw", "cosine"):
        sys.exit(f"The defaults are no longer those that {PLAIN_LOOP.name} writes out.")
    steps = max(1, round(options.epochs * steps_in_epoch(len(fit), batch_size)))
    training = {"steps": steps, "batch_size": batch_size}
    settings = training | {"label_fraction": context.settings.label_fraction, "device": "cpu", "threads": 1}
    training |= {"learning_rate": hyper.learning_rate, "weight_decay": hyper.weight_decay}
    data, *_ = located(options.data, NAME)

    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.workers) as pool:
        folder = Path(scratch)
        compared = augsearch.compare(
            data,
            [options.policy],
            method=SUPERVISED,
            seeds=options.seeds,
            workers=options.workers,
            settings=settings | {"reference": "none"},
            out=folder / "compared",
        )
        # Only a run's folder gives an export its size and normalisation. Its weights go unused.
        run = augsearch.pretrain(
            data,
            options.policy,
            method=SUPERVISED,
            settings=settings | {"steps": 1, "inline": True},
            out=folder / "run",
        )
        np.savez(folder / "data.npz", **arrays("fit", fit), **arrays("test", test))
        (folder / "training.json").write_text(json.dumps(training))

        def show(name: str, scores: list[float]) -> None:
            print_row(name, spread(scores), ", ".join(f"{score:.1f}" for score in scores))

        print(f"{len(fit)} labelled images, {len(test)} in the test; {steps} steps")
        print_head("training", "balanced accuracy", "each seed")
        show("by augsearch", list(compared.rows[0].scores))
        for library in options.to:
            (folder / "augmentation.py").write_text(augsearch.export(run, library, size=context.plan.size))
            scores = pool.map(partial(by_plain_loop, folder), range(options.seeds))
            show(f"exported to {library}, in a plain loop", list(scores))


if __name__ == "__main__":
    main()
