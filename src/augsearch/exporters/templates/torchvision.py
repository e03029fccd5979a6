"""Operations for torchvision. Each takes one image [C, H, W] and, if it has one, a magnitude."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torchvision.transforms import v2
from torchvision.transforms.v2 import functional as F

from augsearch.exporters.templates.arrays import ONE_IMAGE
from augsearch.exporters.templates.tensors import on_rank
from augsearch.process_rank import Rank


def affine(
    image: Tensor, translate: Sequence[float] = (0, 0), shear: Sequence[float] = (0, 0)
) -> Tensor:
    return F.affine(image, 0.0, translate, 1.0, shear, v2.InterpolationMode.BILINEAR)


def shear_x(image: Tensor, slope: float) -> Tensor:
    return affine(image, shear=(math.degrees(math.atan(slope)), 0.0))


def shear_y(image: Tensor, slope: float) -> Tensor:
    return affine(image, shear=(0.0, math.degrees(math.atan(slope))))


def translate_x(image: Tensor, share: float) -> Tensor:
    """v2.RandomAffine would round the shift to whole pixels."""
    return affine(image, translate=(share * image.shape[-1], 0.0))


def translate_y(image: Tensor, share: float) -> Tensor:
    """v2.RandomAffine would round the shift to whole pixels."""
    return affine(image, translate=(0.0, share * image.shape[-2]))


def brightness(image: Tensor, factor: float) -> Tensor:
    return image * factor


def brightness_add(image: Tensor, amount: float) -> Tensor:
    return image + amount


def contrast(image: Tensor, factor: float) -> Tensor:
    """Band by band, since torchvision takes only one or three."""
    return F.adjust_contrast(image.unsqueeze(-3), factor).squeeze(-3)


def sharpness(image: Tensor, factor: float) -> Tensor:
    """Band by band, since torchvision takes only one or three."""
    return F.adjust_sharpness(image.unsqueeze(-3), factor).squeeze(-3)


def saturation_hsv(image: Tensor, factor: float) -> Tensor:
    """Multiplies S in HSV, where v2.ColorJitter blends with grey."""
    value = image.amax(-3, keepdim=True)
    chroma = value - image.amin(-3, keepdim=True)
    return value - (value - image) * (value / chroma.clamp(min=1e-6)).clamp(max=factor)


def blur(image: Tensor, sigma: float) -> Tensor:
    """The kernel reaches 3 sigma, in pixels, where v2.GaussianBlur's has a fixed size."""
    radius = min(int(3 * sigma + 0.5), min(image.shape[-2:]) - 1)
    return F.gaussian_blur(image, 2 * radius + 1, sigma) if radius else image


def as_a_batch(operation: Callable[..., Tensor], image: Tensor, magnitude: float) -> Tensor:
    """An operation on batches, for one image."""
    return operation(image[None].clone(), image.new_tensor([magnitude]))[0].to(image.dtype)


class View(v2.Compose):
    def __init__(self, transforms: list[Any], to_unit: Any) -> None:
        super().__init__(transforms)
        self.to_unit, self.rank = to_unit, Rank()

    def forward(self, image: Any, *others: Any, **named: Any) -> Tensor:
        if others or named:
            raise ValueError(f"Expected one image, and nothing else. {ONE_IMAGE}")
        # On uint8, torchvision would round after every operation.
        image = self.to_unit(image).float()
        if image.ndim != 3:
            raise ValueError("A batch would share one draw. Give one image, or export to kornia.")
        return on_rank(self.rank(), super().forward, image)
