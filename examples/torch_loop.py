"""A plain torch loop on an exported policy and its loss, on scikit-learn's digits.

Only the export needs augsearch. In your own project, run `augsearch export POLICY --to torchvision --out
augmentation.py` once, and write `from augmentation import Learner, transform`.
"""

from collections.abc import Callable, Iterator, Sequence

import digits
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

BATCH_SIZE = 64


class Views(Dataset):
    """A data set of (image, label) with each image's views in its place, as torchvision's `transform=` gives."""

    def __init__(self, labelled: Dataset, transform: Callable[[Tensor], list[Tensor]]) -> None:
        self.labelled, self.transform = labelled, transform

    def __len__(self) -> int:
        return len(self.labelled)

    def __getitem__(self, index: int) -> tuple[list[Tensor], Tensor]:
        image, label = self.labelled[index]
        return self.transform(image), label


def make_loader(labelled: Dataset, transform: Callable, workers: int = 0) -> DataLoader:
    return DataLoader(
        Views(labelled, transform), BATCH_SIZE, shuffle=True, drop_last=True, num_workers=workers
    )


def train(learner: nn.Module, loader: DataLoader, epochs: int) -> Iterator[float]:
    """Yields each epoch's mean loss. The rate warms up for a tenth of the steps, then follows a cosine."""
    optimiser = torch.optim.AdamW(learner.train().parameters(), weight_decay=0.01)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 3e-3, epochs * len(loader), pct_start=0.1, cycle_momentum=False
    )
    for _ in range(epochs):
        losses = []
        for views, *_ in loader:
            loss = learner(views)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            losses.append(loss.item())
        yield sum(losses) / len(losses)


def main(arguments: Sequence[str] | None = None) -> tuple[list[float], float]:
    options = digits.parse(__doc__, arguments)
    fit, test = digits.split(options.images)
    torch.manual_seed(0)
    encoder, losses = digits.make_encoder(), []
    with digits.exported(options, "torchvision") as augmentation:
        loader = make_loader(fit, augmentation.transform, options.workers)
        for loss in train(augmentation.Learner(encoder, digits.WIDTH), loader, options.epochs):
            losses.append(loss)
            print(f"Epoch {len(losses)}: loss {loss:.3f}")
    accuracy = digits.probe(encoder, fit.tensors, test.tensors)
    print(f"Linear probe: {accuracy:.1f}%")
    return losses, accuracy


if __name__ == "__main__":
    main()
