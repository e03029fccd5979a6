"""What torchvision, lightly and kornia share. `as_floats` and `as_rgb` replace those for arrays.

An operation here serves all three: it takes one image [C, H, W] with a number, or a batch with magnitudes [B].
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from augsearch.exporters.templates.arrays import ONE_IMAGE, as_array, check_channels


def as_floats(image: Any, channels: int) -> tuple[Tensor, str]:
    """The image's own values as a float tensor with channels first, and the name of its type."""
    if not isinstance(image, Tensor):
        image = as_array(image, channels).transpose(2, 0, 1)
        dtype = image.dtype.name
        values = torch.from_numpy(image.astype(np.result_type(dtype, "float32"), order="C"))
    elif type(image).__name__ in ("Mask", "BoundingBoxes", "KeyPoints"):
        raise ValueError(f"Expected one image, got {type(image).__name__}. {ONE_IMAGE}")
    else:
        dtype = str(image.dtype).removeprefix("torch.")
        values = torch.atleast_2d(image.as_subclass(Tensor))
        values = values if dtype == "float64" else values.float()
        values = values[None] if values.ndim == 2 else values
    check_channels(values.shape[-3], channels)
    return values, dtype


def as_rgb(to_unit: Callable[..., Tensor], image: Any) -> Tensor:
    """A grey image gets three equal channels, as in the run's training."""
    values = to_unit(image)
    return values.repeat_interleave(3, -3) if values.shape[-3] == 1 else values


def per_image(magnitudes: Tensor | float, images: Tensor) -> Tensor:
    """One magnitude, or one for each image of a batch, shaped to multiply the images."""
    return torch.as_tensor(magnitudes).to(images)[..., None, None, None]


def rotate90(images: Tensor) -> Tensor:
    """One, two or three quarter turns. Unequal sides allow only the half turn."""
    if images.ndim > 3:
        return torch.stack([rotate90(image) for image in images])
    is_square = images.shape[1] == images.shape[2]
    return images.rot90(int(torch.randint(1, 4, ())) if is_square else 2, (1, 2))


def posterize(images: Tensor, bits: Tensor | float) -> Tensor:
    """Bits round to a whole number. 8 keeps every level of a float image."""
    levels = 2 ** (per_image(bits, images) + 0.5).floor()
    return torch.where(levels < 256, (images * levels).floor().minimum(levels - 1) / levels, images)


def noise(images: Tensor, deviations: Tensor | float) -> Tensor:
    return images + per_image(deviations, images) * torch.randn_like(images).clamp(-3.7, 3.7)


def stain(images: Tensor, spreads: Tensor | float) -> Tensor:
    """Scales and shifts the densities of haematoxylin, eosin and DAB (Tellez et al., 2018)."""
    stains = images.new_tensor([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11], [0.27, 0.57, 0.78]])
    draws = images.new_empty(2, *images.shape[:-3], 1, 1, 3).uniform_(-1, 1)
    gain, shift = per_image(spreads, images) * draws
    amounts = -torch.log(images.movedim(-3, -1) + 1 / 255) @ stains.inverse()
    return torch.exp(-(amounts * (1 + gain) + shift) @ stains).movedim(-1, -3) - 1 / 255


def band_gain(images: Tensor, spreads: Tensor | float) -> Tensor:
    draws = images.new_empty(*images.shape[:-2], 1, 1).uniform_(-1, 1)
    return images * (1 + per_image(spreads, images) * draws)


def autocontrast(image: Tensor) -> Tensor:
    """Stretches each band to 0..1, but not the rounding errors of a flat band."""
    low = image.amin((-2, -1), keepdim=True)
    span = image.amax((-2, -1), keepdim=True) - low
    return torch.where(span > 1e-6, (image - low) / span, image)


class RandomMagnitude(nn.Module):
    """Applies `operation`, with a magnitude drawn uniformly for each image."""

    def __init__(self, operation: Callable[..., Tensor], low: float, high: float) -> None:
        super().__init__()
        self.operation, self.low, self.high = operation, low, high

    def forward(self, images: Tensor) -> Tensor:
        if images.ndim == 3:
            drawn: Tensor | float = torch.empty(()).uniform_(self.low, self.high).item()
        else:
            drawn = images.new_empty(len(images)).uniform_(self.low, self.high)
        return self.operation(images, drawn).to(images.dtype).clamp(0, 1)


def on_rank(rank: int | None, transform: Callable[..., Tensor], image: Tensor) -> Tensor:
    """Ranks that are seeded alike would draw alike, so each derives a seed of its own."""
    if rank is None:
        return transform(image)
    seed = int(torch.randint(2**62, ())) + rank
    with torch.random.fork_rng([image.device] if image.is_cuda else []):
        torch.default_generator.manual_seed(seed)
        if image.is_cuda:
            torch.cuda.default_generators[image.device.index].manual_seed(seed)
        return transform(image)


class MultiView(nn.ModuleList):
    def forward(self, image: Any, *others: Any, **named: Any) -> list[Tensor]:
        return [view(image, *others, **named) for view in self]
