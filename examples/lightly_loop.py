"""lightly's data set and collation on an exported policy and its loss, on scikit-learn's digits.

Only the export needs augsearch. In your own project, run `augsearch export POLICY --to lightly --out
augmentation.py` once, and write `from augmentation import Learner, transform`.
"""

import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import digits
import torch
from lightly.data import LightlyDataset
from lightly.data.multi_view_collate import MultiViewCollate
from torch import Tensor
from torch.utils.data import DataLoader
from torch_loop import BATCH_SIZE, train
from torchvision.transforms.functional import to_pil_image


def save_images(images: Iterable[Tensor], folder: str) -> None:
    for number, image in enumerate(images):
        to_pil_image(image).save(Path(folder, f"{number:06}.png"))


def make_loader(folder: str, transform: Callable, workers: int = 0) -> DataLoader:
    """Each batch is the list of views, the labels and the file names."""
    dataset, collate = LightlyDataset(folder, transform=transform), MultiViewCollate()
    return DataLoader(
        dataset, BATCH_SIZE, shuffle=True, drop_last=True, num_workers=workers, collate_fn=collate
    )


def main(arguments: Sequence[str] | None = None) -> tuple[list[float], float]:
    options = digits.parse(__doc__, arguments)
    fit, test = digits.split(options.images)
    torch.manual_seed(0)
    encoder, losses = digits.make_encoder(), []
    with digits.exported(options, "lightly") as augmentation, tempfile.TemporaryDirectory() as folder:
        save_images(fit.tensors[0], folder)
        loader = make_loader(folder, augmentation.transform, options.workers)
        # `Learner` takes the place of lightly's projection head and its criterion.
        for loss in train(augmentation.Learner(encoder, digits.WIDTH), loader, options.epochs):
            losses.append(loss)
            print(f"Epoch {len(losses)}: loss {loss:.3f}")
    accuracy = digits.probe(encoder, fit.tensors, test.tensors)
    print(f"Linear probe: {accuracy:.1f}%")
    return losses, accuracy


if __name__ == "__main__":
    main()
