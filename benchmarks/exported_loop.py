"""Does an encoder learn as much from an exported policy as from Augmenter? The lightly example's loop on both."""

import argparse
import importlib
import runpy
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from harness import DATA_SETS, open_context, print_head, print_row, spread
from torch import Tensor
from torch.utils.data import DataLoader

import augsearch
from augsearch.data.dataset import Samples

SIZE, BATCH_SIZE, SEEDS = 32, 64, 3
EXAMPLE = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "lightly_loop.py"))


def tensors(samples: Samples) -> tuple[Tensor, Tensor]:
    images = torch.from_numpy(samples.images(np.arange(len(samples))))
    return images / 255, torch.from_numpy(samples.targets.argmax(axis=1))


def batches(images: object, seed: int, **options: Callable) -> DataLoader:
    """In one order for a seed, whatever draws the views."""
    order = torch.Generator().manual_seed(seed)
    return DataLoader(images, BATCH_SIZE, shuffle=True, drop_last=True, generator=order, **options)


def from_augmenter(images: Tensor, policy: str, seed: int) -> DataLoader:
    augment = augsearch.Augmenter(augsearch.Policy.load(policy), SIZE, seed)
    return batches(images, seed, collate_fn=lambda some: augment(torch.stack(some)))


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("data", type=Path, help="the folder that holds the data sets")
    arguments.add_argument("--name", choices=DATA_SETS, default="blood_cells", help="8-bit RGB, multi-class")
    arguments.add_argument("--policy", default="simclr")
    arguments.add_argument("--steps", type=int, default=400, help="rounded to whole epochs")
    options = arguments.parse_args()
    dataset = open_context(options.data, options.name)[0].dataset
    fit, test = tensors(dataset.development), tensors(dataset.test)
    epochs = max(1, round(options.steps / (len(fit[0]) // BATCH_SIZE)))
    with tempfile.TemporaryDirectory() as folder:
        augsearch.export(options.policy, "lightly", size=SIZE, out=Path(folder, "augmentation.py"))
        sys.path.insert(0, folder)
        exported = EXAMPLE["Views"](fit[0], importlib.import_module("augmentation").transform)

    feeds = {
        f"{options.policy}, exported": lambda seed: batches(exported, seed),
        f"{options.policy}, Augmenter": lambda seed: from_augmenter(fit[0], options.policy, seed),
        # These two show how far the score moves when the views do differ.
        "crop, Augmenter": lambda seed: from_augmenter(fit[0], "crop", seed),
        "untrained": None,
    }
    print(f"{len(fit[0])} images, {len(test[0])} in the test; {epochs * (len(fit[0]) // BATCH_SIZE)} steps")
    print_head("views", "accuracy", "each seed", "last epoch's loss", "CPU seconds a seed")
    for name, feed in feeds.items():
        scores, losses, started = [], [], time.process_time()
        for seed in range(SEEDS):
            torch.manual_seed(seed)
            backbone = EXAMPLE["make_backbone"]()
            if feed is not None:
                losses.append([*EXAMPLE["train"](backbone, feed(seed), epochs)][-1])
            scores.append(EXAMPLE["probe"](backbone, fit, test))
        each, seconds = ", ".join(f"{s:.1f}" for s in scores), (time.process_time() - started) / SEEDS
        print_row(name, spread(scores), each, spread(losses, 2) if losses else "", f"{seconds:.0f}")


if __name__ == "__main__":
    main()
