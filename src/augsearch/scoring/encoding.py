"""A frozen encoder's features of whole, unaugmented images."""

from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from augsearch.augment.sampled import resize_batch
from augsearch.data.dataset import Samples
from augsearch.sizes import Size
from augsearch.training.feeding import feed_for
from augsearch.training.loop import DivergedError
from augsearch.training.monitor import Monitor

# A CPU is fastest within its cache. A GPU would idle between so small batches.
_PIXELS_AT_ONCE, _PIXELS_AT_ONCE_ON_CUDA = 2**18, 2**22
_FEWEST_OF_A_CLASS = 10
_LARGEST_HEAP_BLOCK = 2**25 - 2**16


def images_at_once(size: Size, device: str = "cpu") -> int:
    pixels = _PIXELS_AT_ONCE_ON_CUDA if device.startswith("cuda") else _PIXELS_AT_ONCE
    return max(4, min(256, pixels // (size[0] * size[1])))


def plain_batches(
    samples: Samples, size: Size, device: torch.device, count: int | None = None
) -> Iterator[Tensor]:
    count = count or images_at_once(size)
    feed = feed_for(samples.pixels, device)
    for start in range(0, len(samples), count):
        rows, coming = samples.rows[start : start + count], samples.rows[start + count : start + 2 * count]
        yield _at_size(feed.take(rows, coming if len(coming) else None), size)


def _at_size(images: Tensor, size: Size) -> Tensor:
    if images.is_cpu and images.shape[2:] == size and not images.is_floating_point():
        # The values of `resize_batch`, without the seconds that loading or compiling its kernels takes.
        return images.float().mul_(1 / torch.iinfo(images.dtype).max)
    return resize_batch(images, size)


@torch.no_grad()
def encode(
    network: nn.Module,
    samples: Samples,
    size: Size,
    device: torch.device,
    monitor: Monitor,
    stage: str,
) -> NDArray[np.float32]:
    """[n, D]."""
    network.eval()
    # Once it has freed so large a block, glibc keeps a batch's memory for the next, which saves a tenth of the time.
    torch.empty(_LARGEST_HEAP_BLOCK, dtype=torch.uint8, device="cpu")
    outputs = []
    for images in plain_batches(samples, size, device, images_at_once(size, device.type)):
        outputs.append(network(images).float().cpu())
        monitor.beat(stage, len(outputs))
    features = torch.cat(outputs).numpy()
    if not np.isfinite(features).all():
        raise DivergedError("The features are not finite.")
    return features


def at_most(samples: Samples, count: int) -> Samples:
    """A sample that depends on the data alone, so that every policy is scored on the same images."""
    if len(samples) <= count:
        return samples
    return samples.select(np.sort(np.random.default_rng(0).permutation(len(samples))[:count]))


def at_most_by_class(samples: Samples, count: int, *, balanced: bool) -> Samples:
    """As `at_most`, but no class is lost. Where `balanced`, only the largest classes lose images at all."""
    if len(samples) <= count:
        return samples
    assert samples.labels is not None
    order = np.random.default_rng(0).permutation(len(samples))
    by_class = samples.labels[order].positives.tocsc()
    # Classes take turns, each with its next image. An image of several classes comes at the earliest of them.
    places = np.arange(1, by_class.nnz + 1) - np.repeat(by_class.indptr[:-1], np.diff(by_class.indptr))
    turns = np.full(len(samples), len(samples))
    np.minimum.at(turns, by_class.indices, places)
    if not balanced:
        # Other metrics depend on the classes' shares, which the rest of the sample keeps.
        turns = np.minimum(turns, _FEWEST_OF_A_CLASS + 1)
    return samples.select(np.sort(order[turns.argsort(kind="stable")[:count]]))
