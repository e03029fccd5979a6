"""Operations for kornia. Each takes images [B, C, H, W] and, if it has them, magnitudes [B]."""

import math
from typing import Any

import kornia.augmentation as K
import torch
from kornia import contrib, enhance, filters, geometry
from torch import Tensor, nn

from augsearch.exporters.templates.arrays import ONE_IMAGE
from augsearch.exporters.templates.tensors import on_rank
from augsearch.process_rank import Rank


def resize(images: Tensor, size: tuple[int, int]) -> Tensor:
    """Bilinear with Pillow's antialiasing, where kornia's is a Gaussian blur."""
    return nn.functional.interpolate(images, size, mode="bilinear", antialias=True).clamp(0, 1)


class RandomResizedCrop(nn.Module):
    """torchvision's. kornia's has no antialiasing, and is not central where no box fits."""

    def __init__(
        self,
        size: tuple[int, int],
        scale: tuple[float, float],
        ratio: tuple[float, float] = (3 / 4, 4 / 3),
    ) -> None:
        super().__init__()
        self.size, self.scale, self.ratio = size, scale, ratio

    def crop(self, image: Tensor) -> Tensor:
        height, width = image.shape[-2:]
        areas = height * width * torch.empty(10).uniform_(*self.scale)
        ratios = torch.empty(10).uniform_(*map(math.log, self.ratio)).exp()
        for area, ratio in zip(areas.tolist(), ratios.tolist(), strict=True):
            h, w = round(math.sqrt(area / ratio)), round(math.sqrt(area * ratio))
            if 0 < h <= height and 0 < w <= width:
                top, left = (int(torch.randint(room + 1, ())) for room in (height - h, width - w))
                break
        else:
            h = min(height, max(1, round(width / self.ratio[0])))
            w = min(width, max(1, round(height * self.ratio[1])))
            top, left = (height - h) // 2, (width - w) // 2
        return image[..., top : top + h, left : left + w]

    def forward(self, images: Tensor) -> Tensor:
        return torch.cat([resize(self.crop(image), self.size) for image in images.split(1)])


def equalize(images: Tensor) -> Tensor:
    """On 256 levels of equal width."""
    return enhance.equalize((images * 255.999).floor() / 255)


def shear(images: Tensor, slopes: Tensor, axis: int) -> Tensor:
    """About the centre, where kornia shears about a corner."""
    matrices = torch.eye(2, 3, device=images.device).repeat(len(images), 1, 1)
    matrices[:, axis, 1 - axis] = -slopes
    matrices[:, axis, 2] = slopes * (images.shape[2 + axis] - 1) / 2
    return geometry.affine(images, matrices)


def shear_x(images: Tensor, slopes: Tensor) -> Tensor:
    return shear(images, slopes, axis=0)


def shear_y(images: Tensor, slopes: Tensor) -> Tensor:
    return shear(images, slopes, axis=1)


def translate_x(images: Tensor, shares: Tensor) -> Tensor:
    return geometry.translate(images, shares[:, None] * shares.new_tensor([images.shape[3], 0]))


def translate_y(images: Tensor, shares: Tensor) -> Tensor:
    return geometry.translate(images, shares[:, None] * shares.new_tensor([0, images.shape[2]]))


def contrast(images: Tensor, factors: Tensor) -> Tensor:
    """Blends with the mean grey or, outside RGB, with each band's mean."""
    if images.shape[1] == 3:
        return enhance.adjust_contrast_with_mean_subtraction(images, factors)
    return images.mean((2, 3), keepdim=True).lerp(images, factors.view(-1, 1, 1, 1))


def hue(images: Tensor, turns: Tensor) -> Tensor:
    return enhance.adjust_hue(images, 2 * torch.pi * turns)


def sharpness(images: Tensor, factors: Tensor) -> Tensor:
    return enhance.sharpness(images, factors) if min(images.shape[2:]) >= 3 else images


def blur(images: Tensor, sigmas: Tensor) -> Tensor:
    """Each kernel reaches 3 sigma, in pixels, where K.RandomGaussianBlur's have a fixed size."""
    radii = (3 * sigmas[:, None] + 0.5).long().clamp(max=min(images.shape[2:]) - 1)
    reach = int(radii.max())
    offsets = torch.arange(-reach, reach + 1, device=images.device)
    kernels = torch.exp(-0.5 * (offsets / sigmas[:, None].clamp(min=0.1)) ** 2)
    kernels = kernels * (offsets.abs() <= radii)
    return filters.filter2d_separable(images, kernels, kernels, "reflect", normalized=True)


def apply_picked(transforms: nn.ModuleList, picks: Tensor, images: Tensor) -> Tensor:
    """To each image, the transform that its pick numbers, if there is one."""
    images = images.clone()
    for number, transform in enumerate(transforms):
        if (picked := picks == number).any():
            images[picked] = transform(images[picked])
    return images


class RandomChoice(nn.Module):
    """Each image takes at most one transform. What the probabilities leave over does nothing."""

    def __init__(self, transforms: list[Any], p: list[float]) -> None:
        super().__init__()
        self.transforms, self.p = nn.ModuleList(transforms), p

    def forward(self, images: Tensor) -> Tensor:
        picks = torch.bucketize(torch.rand(len(images)), torch.tensor(self.p).cumsum(0))
        return apply_picked(self.transforms, picks, images)


class RandomOrder(nn.ModuleList):
    """Each image takes every transform, in an order of its own."""

    def forward(self, images: Tensor) -> Tensor:
        for picks in torch.rand(len(self), len(images)).argsort(0):
            images = apply_picked(self, picks, images)
        return images


class View(nn.Module):
    def __init__(self, transforms: list[Any], to_unit: Any) -> None:
        super().__init__()
        self.transforms, self.to_unit, self.rank = nn.Sequential(*transforms), to_unit, Rank()

    def forward(self, images: Any, *others: Any, **named: Any) -> Tensor:
        if others or named:
            raise ValueError(f"Expected images, and nothing else. {ONE_IMAGE}")
        images = self.to_unit(images).float()
        if images.ndim == 3:
            return on_rank(self.rank(), self.transforms, images[None])[0]
        return on_rank(self.rank(), self.transforms, images)
