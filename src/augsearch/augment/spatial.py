"""The operations that move pixels or mix neighbours, in torch. Their arguments are as in `colour`."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from augsearch.augment.colour import seeded_uniforms, with_secant
from augsearch.augment.jpeg import round_trip
from augsearch.policy.operations import LONGEST_MOTION_BLUR

_ELASTIC_POINTS = 8


def flip_x(images: Tensor, _: Tensor, seeds: Tensor) -> Tensor:
    return images.flip(3)


def flip_y(images: Tensor, _: Tensor, seeds: Tensor) -> Tensor:
    return images.flip(2)


def rotate90(images: Tensor, _: Tensor, seeds: Tensor) -> Tensor:
    """One, two or three quarter turns. A view with unequal sides can only hold the half turn."""
    half = images.flip(2, 3)
    if images.shape[2] != images.shape[3]:
        return half
    turns = (1 + 3 * seeded_uniforms(seeds, 1)).long().view(-1, 1, 1, 1)
    quarter = torch.where(turns == 1, images, half).rot90(1, (2, 3))
    return torch.where(turns == 2, half, quarter)


def _centred(images: Tensor) -> tuple[Tensor, Tensor]:
    """Each pixel's x and y from the centre, shaped to broadcast over images."""
    y, x = (torch.arange(n, dtype=images.dtype, device=images.device) - (n - 1) / 2 for n in images.shape[2:])
    return x, y[:, None]


def _read_at(images: Tensor, x: Tensor, y: Tensor) -> Tensor:
    height, width = images.shape[2:]
    grid = torch.stack(torch.broadcast_tensors(x * (2 / width), y * (2 / height)), dim=-1)
    return functional.grid_sample(images, grid.squeeze(1), padding_mode="zeros", align_corners=False)


def rotate(images: Tensor, degrees: Tensor, seeds: Tensor) -> Tensor:
    x, y = _centred(images)
    cos, sin = degrees.deg2rad().cos(), degrees.deg2rad().sin()
    return _read_at(images, cos * x - sin * y, sin * x + cos * y)


def shear_x(images: Tensor, slope: Tensor, seeds: Tensor) -> Tensor:
    x, y = _centred(images)
    return _read_at(images, x + slope * y, y)


def shear_y(images: Tensor, slope: Tensor, seeds: Tensor) -> Tensor:
    x, y = _centred(images)
    return _read_at(images, x, y + slope * x)


def translate_x(images: Tensor, share: Tensor, seeds: Tensor) -> Tensor:
    x, y = _centred(images)
    return _read_at(images, x - share * images.shape[3], y)


def translate_y(images: Tensor, share: Tensor, seeds: Tensor) -> Tensor:
    x, y = _centred(images)
    return _read_at(images, x, y - share * images.shape[2])


def sharpness(images: Tensor, factor: Tensor, seeds: Tensor) -> Tensor:
    """A blend with a 3x3 smoothing whose centre weighs 5 of 13. The border stays as it is."""
    if min(images.shape[2:]) < 3:
        return images
    rows = images[:, :, :-2] + images[:, :, 1:-1] + images[:, :, 2:]
    detail = 9 * images[:, :, 1:-1, 1:-1] - (rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:])
    return images + functional.pad(detail, (1, 1, 1, 1)) * ((factor - 1) / 13)


def blur(images: Tensor, share: Tensor, seeds: Tensor) -> Tensor:
    """Each image's Gaussian reaches round(3 sigma) pixels to either side; edges are mirrored.

    It is a product with two matrices. A convolution's width would have to be read back from the device.
    """
    height, width = images.shape[2:]
    sigma = share.view(-1, 1) * min(height, width)
    radii = (3 * sigma.detach() + 0.5).floor().clamp_max(min(height, width) - 1)
    down = _blurring_matrices(sigma, radii, height)
    across = down if width == height else _blurring_matrices(sigma, radii, width)
    return down[:, None] @ (images.flatten(1, 2) @ across.mT).view(images.shape)


def _blurring_matrices(sigma: Tensor, radii: Tensor, side: int) -> Tensor:
    """[B, side, side]: the weight of each column's pixel in each row's."""
    reach = side - 1
    offsets = torch.arange(-2 * reach, 2 * reach + 1, dtype=sigma.dtype, device=sigma.device)
    is_near = offsets.abs() <= radii
    weights = torch.exp(-0.5 * (offsets * is_near / sigma.clamp_min(0.1)) ** 2) * is_near
    windows = (weights / weights.sum(dim=1, keepdim=True)).unfold(1, side + 2 * reach, 1).flip(1)
    before, inside, after = windows.split([reach, side, reach], dim=2)
    mirrored = functional.pad(before.flip(2), (1, 0)) + functional.pad(after.flip(2), (0, 1))
    return mirrored.add(inside)


def elastic(images: Tensor, share: Tensor, seeds: Tensor) -> Tensor:
    """Each point of an 8x8 grid moves by up to `share` along each axis, and pixels follow bicubically."""
    sides = images.shape[2:]
    draws = seeded_uniforms(seeds, 2 * _ELASTIC_POINTS**2).view(-1, 2, _ELASTIC_POINTS, _ELASTIC_POINTS)
    shifts = functional.interpolate(2 * draws.to(images.dtype) - 1, sides, mode="bicubic")
    across, down = (shifts * (share * min(sides))).split(1, dim=1)
    x, y = _centred(images)
    return _read_at(images, x + across, y + down)


def motion_blur(images: Tensor, share: Tensor, seeds: Tensor) -> Tensor:
    """The mean along a line through each pixel, in a direction that each image draws; edges are mirrored.

    It is a product of spectra, with room for the longest line. A convolution's width would have to be read
    back from the device.
    """
    height, width = images.shape[2:]
    reach = math.ceil((LONGEST_MOTION_BLUR * min(height, width) - 1) / 2)
    x = torch.arange(-reach, reach + 1, dtype=images.dtype, device=images.device)
    y, angle = x[:, None], math.pi * seeded_uniforms(seeds, 1).view(-1, 1, 1, 1)
    along = (((share * min(height, width)).clamp_min(1) + 1) / 2 - x.hypot(y)).clamp(0, 1)
    line = along * (1 - (x * angle.sin() - y * angle.cos()).abs()).clamp_min(0)
    padded = functional.pad(images, (reach,) * 4, "reflect")
    # Sides with a large prime factor transform slowly.
    sides = [side + -side % 16 for side in padded.shape[2:]]
    spectra = torch.fft.rfft2(padded, sides) * torch.fft.rfft2(line / line.sum((2, 3), keepdim=True), sides)
    blurred: Tensor = torch.fft.irfft2(spectra, sides)
    return blurred.narrow(2, 2 * reach, height).narrow(3, 2 * reach, width)


def jpeg(images: Tensor, quality: Tensor, seeds: Tensor) -> Tensor:
    """A quality of 100 changes nothing; backward, the identity for images."""
    plain = images.detach()
    compressed = torch.where(quality < 99.5, round_trip(plain, quality.detach()), plain)
    return with_secant(compressed + (images - plain), images, quality, neutral=100)


def downscale(images: Tensor, factor: Tensor, seeds: Tensor) -> Tensor:
    """To smaller sides and back, by the nearest pixel both ways."""
    result = images
    for dim, side in enumerate(images.shape[2:], 2):
        fewer = (factor.detach() * side + 0.5).long().clamp_min(1)
        cells = (2 * torch.arange(side, device=images.device) + 1) * fewer // (2 * side)
        sources = (2 * cells + 1) * side // (2 * fewer)
        result = result.gather(dim, sources.transpose(dim, 3).expand(images.shape))
    return with_secant(result, images, factor, neutral=1)
