"""Predicted masks, and the pixels that they share with the true ones."""

from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import interpolate

from augsearch.data.dataset import IGNORED, Samples
from augsearch.scoring.encoding import images_at_once, plain_batches
from augsearch.sizes import Size
from augsearch.training.loop import DivergedError
from augsearch.training.monitor import Monitor


def true_masks(samples: Samples, at_once: int) -> Iterator[Tensor]:
    """Batches of [B, H, W], at the size of the cache."""
    assert samples.masks is not None
    for start in range(0, len(samples), at_once):
        yield torch.from_numpy(samples.masks.take(samples.rows[start : start + at_once]))[:, 0]


@torch.no_grad()
def predicted_and_true(
    network: nn.Module, samples: Samples, size: Size, device: torch.device
) -> Iterator[tuple[Tensor, Tensor]]:
    """`network` gives logits [B, classes, h, w] of any size, which are enlarged to the masks'."""
    network.eval()
    for images, truth in zip(
        plain_batches(samples, size, device), true_masks(samples, images_at_once(size)), strict=True
    ):
        logits = network(images).float().contiguous(memory_format=torch.channels_last)
        if not logits.isfinite().all():
            raise DivergedError("The predicted masks are not finite.")
        yield interpolate(logits, truth.shape[1:], mode="bilinear").max(dim=1).indices.cpu(), truth


def count_overlaps(predicted: Tensor, truth: Tensor, classes: int) -> NDArray[np.float32]:
    """[B, classes, 2]: each class's intersection and union, over the pixels that are not ignored."""
    is_known = truth != IGNORED
    first_bins = classes * torch.arange(len(truth)).view(-1, 1, 1)

    def count(masks: Tensor, chosen: Tensor) -> Tensor:
        bins = torch.where(chosen, 1 + first_bins + masks, 0)
        return bins.flatten().bincount(minlength=1 + classes * len(truth))[1:].view(-1, classes)

    shared = count(truth, is_known & (predicted == truth))
    either = count(truth, is_known) + count(predicted, is_known) - shared
    return torch.stack([shared, either], dim=2).float().numpy()


def overlaps(
    network: nn.Module, samples: Samples, size: Size, device: torch.device, monitor: Monitor
) -> NDArray[np.float32]:
    assert samples.labels is not None
    counts = []
    for predicted, truth in predicted_and_true(network, samples, size, device):
        counts.append(count_overlaps(predicted, truth, samples.labels.classes))
        monitor.beat("judged", len(counts))
    return np.concatenate(counts)


def overlaps_of_first_class(samples: Samples) -> NDArray[np.float32]:
    assert samples.labels is not None
    classes = samples.labels.classes
    return np.concatenate(
        [count_overlaps(torch.zeros_like(truth), truth, classes) for truth in true_masks(samples, 16)]
    )
