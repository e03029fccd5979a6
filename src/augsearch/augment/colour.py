"""The operations that change each pixel's value, in torch.

Each takes images [B, C, H, W] in 0..1, a magnitude [B, 1, 1, 1] and seeds [B], and may return values outside
0..1, which the caller clamps.
"""

import math

import numpy as np
import torch
from torch import Tensor

from augsearch.augment.clahe import equalize_tiles
from augsearch.augment.kernels.stains import DARKEST, RGB_FROM_STAINS, STAINS_FROM_RGB
from augsearch.augment.transfer import upload

_STAIN_MATRICES = torch.from_numpy(np.stack([STAINS_FROM_RGB.T, RGB_FROM_STAINS.T]))
_SOLARIZE_SOFTNESS = 0.05


def seeded_uniforms(seeds: Tensor, count: int) -> Tensor:
    """[B, count] numbers in (0, 1), on 4096 levels. A hash, so that every device and the kernels agree."""
    mixed = (seeds[:, None] + torch.arange(count, device=seeds.device) * 0x61C88647) & 0xFFFFFFFF
    mixed = ((mixed ^ (mixed >> 16)) * 0x21F0AAAD) & 0xFFFFFFFF
    mixed = ((mixed ^ (mixed >> 15)) * 0x735A2D97) & 0xFFFFFFFF
    return ((mixed >> 20).float() + 0.5) / 4096


def with_secant(result: Tensor, images: Tensor, magnitude: Tensor, neutral: float) -> Tensor:
    """`result`, for a magnitude that acts in steps: its gradient is the mean slope from `neutral` to it."""
    if not magnitude.requires_grad:
        return result
    away = magnitude.detach() - neutral
    slope = (result - images).detach() / torch.where(away.abs() > 1e-6, away, torch.inf)
    return result + (magnitude - magnitude.detach()) * slope


def _luma(images: Tensor) -> Tensor:
    red, green, blue = images.split(1, dim=1)
    luma: Tensor = 0.2989 * red + 0.587 * green + 0.114 * blue
    return luma


def brightness(images: Tensor, factor: Tensor, seeds: Tensor) -> Tensor:
    return images * factor


def brightness_add(images: Tensor, amount: Tensor, seeds: Tensor) -> Tensor:
    return images + amount


def contrast(images: Tensor, factor: Tensor, seeds: Tensor) -> Tensor:
    means = images.mean(dim=(2, 3), keepdim=True)
    return images * factor + (1 - factor) * (_luma(means) if images.shape[1] == 3 else means)


def saturation(images: Tensor, factor: Tensor, seeds: Tensor) -> Tensor:
    return images * factor + (1 - factor) * _luma(images)


def saturation_hsv(images: Tensor, factor: Tensor, seeds: Tensor) -> Tensor:
    value = images.amax(dim=1, keepdim=True)
    chroma = value - images.amin(dim=1, keepdim=True)
    return value - (value - images) * torch.minimum(factor, value / chroma.clamp_min(1e-6))


def hue(images: Tensor, turns: Tensor, seeds: Tensor) -> Tensor:
    red, green, blue = images.split(1, dim=1)
    high = torch.maximum(torch.maximum(red, green), blue)
    low = torch.minimum(torch.minimum(red, green), blue)
    chroma = high - low
    # The angle is kept multiplied by the chroma, so nothing is divided and grey pixels have finite gradients.
    away_from_red = torch.where(high == green, blue - red + 2 * chroma, red - green + 4 * chroma)
    angle = torch.where(high == red, green - blue, away_from_red) + 6 * turns * chroma
    angle = angle + 6 * chroma * ((angle < 0).to(angle.dtype) - (angle > 6 * chroma).to(angle.dtype))

    def share(centre: int) -> Tensor:
        return torch.minimum((2 * chroma - (angle - centre * chroma).abs()).clamp_min(0), chroma)

    return torch.cat([high - share(3), low + share(2), low + share(4)], dim=1)


def grey(images: Tensor, _: Tensor, seeds: Tensor) -> Tensor:
    return _luma(images).expand_as(images)


def solarize(images: Tensor, threshold: Tensor, seeds: Tensor) -> Tensor:
    """A hard step forward; the threshold's gradient is that of a sigmoid."""
    inverted = (images >= threshold).to(images.dtype)
    if threshold.requires_grad:
        soft = torch.sigmoid((images.detach() - threshold) / _SOLARIZE_SOFTNESS)
        inverted = inverted + (soft - soft.detach())
    return images + inverted * (1 - 2 * images)


def posterize(images: Tensor, bits: Tensor, seeds: Tensor) -> Tensor:
    """The nearest whole depth forward; backward, the identity for images and a blend of depths for bits."""
    plain, depth = images.detach(), bits.detach()

    def at(whole: Tensor) -> Tensor:
        levels = torch.exp2(whole).round()
        return torch.where(whole >= 8, plain, torch.minimum((plain * levels).floor(), levels - 1) / levels)

    result = at((depth + 0.5).floor()) + (images - plain)
    if bits.requires_grad:
        fewer = depth.floor().clamp_max(7)
        result = result + (bits - depth) * (at(fewer + 1) - at(fewer))
    return result


def noise(images: Tensor, deviation: Tensor, seeds: Tensor) -> Tensor:
    uniforms = seeded_uniforms(seeds, math.prod(images.shape[1:])).view(images.shape)
    return images + deviation * (math.sqrt(2) * torch.erfinv(2 * uniforms - 1))


def stain(images: Tensor, spread: Tensor, seeds: Tensor) -> Tensor:
    """Each stain's amount is scaled by 1 +- spread and shifted by +- spread (Tellez et al., 2018)."""
    jitter = spread.view(-1, 1, 1) * (2 * seeded_uniforms(seeds, 6).view(-1, 6, 1) - 1)
    separate, combine = upload(_STAIN_MATRICES.to(images.dtype), images.device)
    density = -torch.log(images.flatten(2) + DARKEST)
    density = density + (combine @ (jitter[:, :3] * separate)) @ density + combine @ jitter[:, 3:]
    return (torch.exp(-density) - DARKEST).view(images.shape)


def band_gain(images: Tensor, spread: Tensor, seeds: Tensor) -> Tensor:
    return images * (1 + spread * (2 * seeded_uniforms(seeds, images.shape[1])[:, :, None, None] - 1))


def autocontrast(images: Tensor, _: Tensor, seeds: Tensor) -> Tensor:
    low = images.amin(dim=(2, 3), keepdim=True)
    span = images.amax(dim=(2, 3), keepdim=True) - low
    # Resizing leaves rounding noise on a flat band, which must not be stretched to full scale.
    return torch.where(span > 1e-6, (images - low) / span.clamp_min(1e-6), images)


def equalize(images: Tensor, _: Tensor, seeds: Tensor) -> Tensor:
    """torchvision's, on 256 levels; backward, the identity."""
    from torchvision.transforms.v2.functional import equalize_image  # takes a second, which few policies need

    plain = images.detach()
    equalized: Tensor = equalize_image(plain)
    return equalized + (images - plain)


def gamma(images: Tensor, exponent: Tensor, seeds: Tensor) -> Tensor:
    """A straight line below the first 16-bit level, since the power's slope at black can be infinite."""
    return images * images.clamp_min(1 / 65535) ** (exponent - 1)


def clahe(images: Tensor, limit: Tensor, seeds: Tensor) -> Tensor:
    """OpenCV's, but a limit of 0 changes nothing; backward, the identity for images."""
    plain = images.detach()
    equalized = torch.where(limit > 0, equalize_tiles(plain, limit.detach()), plain)
    return with_secant(equalized + (images - plain), images, limit, neutral=0)


def erase(images: Tensor, share: Tensor, seeds: Tensor) -> Tensor:
    """A box whose height over width is log-uniform from 0.3 to 3.3, as in torchvision, among those that fit."""
    height, width = images.shape[2:]
    shape, down, across = seeded_uniforms(seeds, 3).view(-1, 3, 1, 1).split(1, dim=1)
    area = (share.detach() * height * width).clamp_min(1e-6)
    flattest, tallest = (
        torch.full_like(area, end).clamp(area / width**2, height**2 / area) for end in (0.3, 3.3)
    )
    ratio = flattest * (tallest / flattest) ** shape

    def depth(side: int, length: Tensor, place: Tensor) -> Tensor:
        """How far inside the box each row or column lies: 0 for its first and last, and negative outside."""
        offsets = torch.arange(side, device=images.device) - (place * (side - length + 1)).floor()
        return offsets.minimum(length - 1 - offsets)

    rows = depth(height, (area * ratio).sqrt().round(), down).mT
    columns = depth(width, (area / ratio).sqrt().round(), across)
    erased = images.masked_fill((rows >= 0) & (columns >= 0), 0)
    if not share.requires_grad:
        return erased
    # A larger share would erase the pixels around the box next.
    around = rows.minimum(columns) == -1
    rate = around * (height * width / around.sum(dim=(2, 3), keepdim=True).clamp_min(1))
    return erased * (1 - (share - share.detach()) * rate)
