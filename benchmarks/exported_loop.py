"""Does an exported policy with its loss train to augsearch's score? Two heads, through both example loops."""

import argparse
import importlib
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from harness import DATA_SETS, open_context, print_head, print_row, spread
from torch.utils.data import DataLoader, TensorDataset

import augsearch
from augsearch.encoders.encoder import Encoder
from augsearch.experiment.judging import held_back_scoring
from augsearch.policy.designs import Design
from augsearch.training.monitor import Monitor
from augsearch.training.seeds import Stream, seed_torch
from augsearch.trials.context import SearchContext

sys.path.append(str(Path(__file__).parents[1] / "examples"))
import lightly_loop
import torch_loop

CPU = torch.device("cpu")
LIBRARIES = ("torchvision", "lightly")
POLICY = Design("local", colour="half", coloured="heads").policy()
Trained = tuple[Encoder, float]
"""With the mean loss of its last epoch."""


def by_augsearch(context: SearchContext, epochs: int, seed: int) -> Trained:
    steps = len(context.development) // torch_loop.BATCH_SIZE
    training = context.pretraining(POLICY, context.settings.method, epochs * steps, seed)
    encoder, losses = training.run(CPU, Monitor())
    return encoder, float(losses[-steps:].mean())


def by_export(
    context: SearchContext, library: str, make_loader: Callable[..., DataLoader], epochs: int, seed: int
) -> Trained:
    """From augsearch's starting weights. The order of the images and their views are the loop's own."""
    with tempfile.TemporaryDirectory() as folder:
        name, method = f"for_{library}", context.settings.method
        path = Path(folder, f"{name}.py")
        augsearch.export(POLICY, library, size=context.plan.size, method=method, out=path)
        sys.path.insert(0, folder)
        exported = importlib.import_module(name)
    seed_torch(seed, Stream.WEIGHTS)
    encoder = context.encoder.build(CPU)
    learner = exported.Learner(encoder, encoder.width(context.plan.size))
    *_, loss = torch_loop.train(learner, make_loader(exported.transform), epochs)
    return encoder, loss


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("data", type=Path, help="the folder that holds the data sets")
    arguments.add_argument("--name", choices=DATA_SETS, default="blood_cells", help="of 8-bit RGB images")
    arguments.add_argument("--method", default="simclr")
    arguments.add_argument("--to", nargs="+", choices=LIBRARIES, default=LIBRARIES, help="the loops to run")
    arguments.add_argument("--epochs", type=int, default=3)
    arguments.add_argument("--seeds", type=int, default=2)
    options = arguments.parse_args()
    # On a busy machine, torch's threads wait for each other for milliseconds in each operation on one small image.
    torch.set_num_threads(1)
    session, context = open_context(options.data, options.name, method=options.method)
    scoring = held_back_scoring(session)
    images = torch.from_numpy(context.development.images(np.arange(len(context.development))))
    in_memory = partial(torch_loop.make_loader, TensorDataset(images, torch.zeros(len(images))))
    steps = options.epochs * (len(images) // torch_loop.BATCH_SIZE)
    print(f"{len(images)} images, {len(scoring.judged)} in the test; {steps} steps")
    print_head("training", scoring.metric, "each seed", "last epoch's loss")
    with tempfile.TemporaryDirectory() as folder:
        lightly_loop.save_images(images, folder)
        from_files = partial(lightly_loop.make_loader, folder)
        loaders = {"torchvision": in_memory, "lightly": from_files}
        trainings = {"augsearch": partial(by_augsearch, context)} | {
            f"exported to {library}": partial(by_export, context, library, loaders[library])
            for library in options.to
        }
        for name, training in trainings.items():
            scores, losses = [], []
            for seed in range(options.seeds):
                encoder, loss = training(options.epochs, seed)
                scores.append(
                    scoring.score(scoring.predictions(encoder, context.plan.size, seed, CPU, Monitor()))
                )
                losses.append(loss)
                print(f"{name}, seed {seed}: {scores[-1]:.1f}", file=sys.stderr)
            each = ", ".join(f"{score:.1f}" for score in scores)
            print_row(name, spread(scores), each, spread(losses, 2))


if __name__ == "__main__":
    main()
