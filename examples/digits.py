"""What the two training loops share: scikit-learn's digits, a small encoder, the export and a linear probe."""

import argparse
import importlib
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from types import ModuleType

import torch
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import Tensor, nn
from torch.utils.data import TensorDataset

import augsearch

SIZE, WIDTH = 16, 128
_CONTRAST = {"p": 0.8, "ops": [{"op": "contrast", "range": [0.4, 1.6]}]}
_SMALL = {"count": 2, "relative_size": 0.5, "crop": {"scale": [0.3, 0.7]}}
POLICY = augsearch.Policy(
    views=[
        {"crop": {"scale": [0.7, 1]}, "heads": ["all", "intact"]},
        _SMALL | {"heads": ["all", "intact"]},
        _SMALL | {"stages": [[_CONTRAST]]},
    ]
)
"""One large view and four small ones. A second head compares the three that keep their contrast."""


def parse(description: str | None, arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--policy", default=POLICY, help="a policy file with many views, or with heads")
    parser.add_argument("--method", default="simclr", choices=["simclr", "moco", "byol", "simsiam", "nnclr"])
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--images", type=int, default=1400, help="to train on; the others are the test")
    parser.add_argument("--workers", type=int, default=2)
    return parser.parse_args(arguments)


@contextmanager
def exported(options: argparse.Namespace, library: str) -> Iterator[ModuleType]:
    """Stands in for `augsearch export` and `import augmentation`. Loader workers need the file, too."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "augmentation.py")
        augsearch.export(options.policy, library, size=SIZE, method=options.method, out=path)
        sys.path.insert(0, folder)
        module = importlib.import_module("augmentation")
        if not hasattr(module, "Learner"):
            sys.exit(
                "This policy has two equal views, so it brings no loss and suits any loop for two views."
            )
        yield module


def split(count: int) -> tuple[TensorDataset, TensorDataset]:
    """The first `count` images in 0..1 with their labels, and the others."""
    digits = load_digits()
    grey, labels = torch.tensor(digits.images[:, None] / 16, dtype=torch.float32), torch.tensor(digits.target)
    images = nn.functional.interpolate(grey, SIZE, mode="bilinear").expand(-1, 3, -1, -1)
    return TensorDataset(images[:count], labels[:count]), TensorDataset(images[count:], labels[count:])


def make_encoder() -> nn.Module:
    """It ends with a global pool, so it gives WIDTH features for a view of any size."""
    layers = []
    for before, after in pairwise((3, 32, 64, WIDTH)):
        layers += [nn.Conv2d(before, after, 3, 2, 1, bias=False), nn.BatchNorm2d(after), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten())


@torch.no_grad()
def probe(encoder: nn.Module, fit: Sequence[Tensor], test: Sequence[Tensor]) -> float:
    """A linear probe's accuracy in points. Each pair is images and their labels."""
    encoder.eval()
    classifier = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    return 100 * classifier.fit(encoder(fit[0]), fit[1]).score(encoder(test[0]), test[1])
