"""SimCLR in a plain lightly loop on an exported policy, on scikit-learn's digits.

    python examples/lightly_loop.py [--policy policy.json]

Only the export needs augsearch. In your own project, run `augsearch export POLICY --to lightly --out
augmentation.py` once, and write `from augmentation import transform`.
"""

import argparse
import importlib
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import torch
from lightly.loss import NTXentLoss
from lightly.models.modules import SimCLRProjectionHead
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

import augsearch

SIZE, BATCH_SIZE = 16, 64
WIDTHS = (3, 32, 64, 128)


class Views(Dataset):
    def __init__(self, images: Tensor, transform: nn.Module) -> None:
        self.images, self.transform = images, transform

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: int) -> list[Tensor]:
        return self.transform(self.images[index])


def make_backbone() -> nn.Module:
    layers = []
    for before, after in pairwise(WIDTHS):
        layers += [nn.Conv2d(before, after, 3, 2, 1, bias=False), nn.BatchNorm2d(after), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten())


def train(backbone: nn.Module, loader: Iterable[Sequence[Tensor]], epochs: int) -> Iterator[float]:
    """Yields each epoch's mean loss."""
    model = nn.Sequential(backbone, SimCLRProjectionHead(WIDTHS[-1], 128, 64)).train()
    criterion = NTXentLoss(temperature=0.2)
    optimiser = torch.optim.AdamW(model.parameters(), lr=3e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, epochs)
    for _ in range(epochs):
        losses = []
        for first, second in loader:
            loss = criterion(model(first), model(second))
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            losses.append(loss.item())
        schedule.step()
        yield sum(losses) / len(losses)


@torch.no_grad()
def probe(backbone: nn.Module, fit: tuple[Tensor, Tensor], test: tuple[Tensor, Tensor]) -> float:
    """A linear probe's accuracy in points. Each pair is images in 0..1 and their labels."""
    backbone.eval()
    classifier = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    return 100 * classifier.fit(backbone(fit[0]), fit[1]).score(backbone(test[0]), test[1])


def main(arguments: Sequence[str] | None = None) -> tuple[list[float], float]:
    parser = argparse.ArgumentParser(description="SimCLR in a plain lightly loop on an exported policy.")
    parser.add_argument("--policy", default="simclr-half", help="a preset or a policy file, with two views")
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--images", type=int, default=1400, help="to train on; the others are the test")
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args(arguments)

    digits = load_digits()
    grey, labels = torch.tensor(digits.images[:, None] / 16, dtype=torch.float32), torch.tensor(digits.target)
    images = nn.functional.interpolate(grey, SIZE, mode="bilinear").expand(-1, 3, -1, -1)
    fit, test = slice(options.images), slice(options.images, None)

    torch.manual_seed(0)
    backbone, losses = make_backbone(), []
    with tempfile.TemporaryDirectory() as folder:
        # A mirrored digit is another shape, so the flip goes.
        settings = {"exclude": "flip_x"}
        augsearch.export(
            options.policy, "lightly", size=SIZE, settings=settings, out=Path(folder, "augmentation.py")
        )
        sys.path.insert(0, folder)
        views = Views(images[fit], importlib.import_module("augmentation").transform)
        loader = DataLoader(views, BATCH_SIZE, shuffle=True, drop_last=True, num_workers=options.workers)
        for loss in train(backbone, loader, options.epochs):
            losses.append(loss)
            print(f"Epoch {len(losses)}: loss {loss:.3f}")
    accuracy = probe(backbone, (images[fit], labels[fit]), (images[test], labels[test]))
    print(f"Linear probe: {accuracy:.1f}%")
    return losses, accuracy


if __name__ == "__main__":
    main()
