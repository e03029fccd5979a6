"""A plain loop on an exported policy, for exported_supervised.py. It imports nothing of augsearch.

Its working folder holds augmentation.py, data.npz and training.json. It prints the balanced accuracy on test images.
"""

import json
import math
import random
import runpy
import sys
from itertools import chain, islice, pairwise, repeat
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import balanced_accuracy_score
from sklearn.utils.class_weight import compute_class_weight
from torch import nn
from torch.utils.data import DataLoader, Dataset


class Images(Dataset):
    def __init__(self, images: np.ndarray, labels: np.ndarray, transform) -> None:
        self.images, self.labels, self.transform = images, labels, transform

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: int):
        result, label = self.transform(self.images[index]), self.labels[index]
        # albumentations gives a dict, with channels last.
        return result["image"].transpose(2, 0, 1).copy() if isinstance(result, dict) else result, label


def small_network(classes: int) -> nn.Module:
    layers = []
    for before, after in pairwise((3, 32, 64, 128, 256)):
        layers += [nn.Conv2d(before, after, 3, 2, 1, bias=False), nn.BatchNorm2d(after), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(256, classes))


def train(fit: Images, steps: int, batch_size: int, learning_rate: float, weight_decay: float) -> nn.Module:
    """AdamW, which spares biases and batch norm its decay. The rate warms up for a tenth, then follows a cosine."""
    classes = np.unique(fit.labels)
    weights = torch.tensor(compute_class_weight("balanced", classes=classes, y=fit.labels)).float()
    network = small_network(len(classes))
    groups = [
        {"params": [each for each in network.parameters() if each.ndim > 1], "weight_decay": weight_decay},
        {"params": [each for each in network.parameters() if each.ndim <= 1], "weight_decay": 0},
    ]
    optimiser, warm_up = torch.optim.AdamW(groups, learning_rate), steps // 10

    def factor(step: int) -> float:
        if step < warm_up:
            return (step + 1) / warm_up
        return (1 + math.cos(math.pi * (step - warm_up) / (steps - warm_up))) / 2

    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, factor)
    loader = DataLoader(fit, batch_size, shuffle=True, drop_last=True)
    for images, labels in islice(chain.from_iterable(repeat(loader)), steps):
        loss = nn.functional.cross_entropy(network(images), labels, weights, reduction="none").mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return network


def main() -> None:
    seed = int(sys.argv[1])
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    random.seed(seed)
    exported, data = runpy.run_path("augmentation.py"), np.load("data.npz")
    fit = Images(data["fit_images"], data["fit_labels"], exported["transform"])
    test = Images(data["test_images"], data["test_labels"], exported["validation_transform"])
    network = train(fit, **json.loads(Path("training.json").read_text())).eval()
    with torch.no_grad():
        predicted = torch.cat([network(images).argmax(1) for images, _ in DataLoader(test, 256)])
    assert "augsearch" not in sys.modules
    print(100 * balanced_accuracy_score(test.labels, predicted))


if __name__ == "__main__":
    main()
