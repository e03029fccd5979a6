"""What torchvision, lightly and kornia share. `as_floats` and `as_rgb` replace those for arrays.

An operation here serves all three: it takes one image [C, H, W] with a number, or a batch with magnitudes [B].
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from augsearch.exporters.templates.arrays import (
    ONE_IMAGE,
    RGB_TO_XYZ,
    as_array,
    box_to_erase,
    check_channels,
    coarser,
    line_kernel,
    through_jpeg,
)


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


def one_by_one(operation: Callable[..., Tensor], images: Tensor, magnitudes: Any) -> Tensor:
    return torch.stack([*map(operation, images, magnitudes.tolist())])


def erase(image: Tensor, share: Any) -> Tensor:
    """One black box. Unlike v2.RandomErasing, it never gives up on a large one."""
    if image.ndim > 3:
        return one_by_one(erase, image, share)
    rows, columns = box_to_erase(image.shape[1:], share, torch.rand(3).tolist())
    image = image.clone()
    image[:, rows, columns] = 0
    return image


def clahe_bands(image: Tensor, limit: float) -> Tensor:
    """OpenCV's CLAHE, on 8x8 tiles or as many as have 8 pixels a side, without its rounding."""
    height, width = image.shape[1:]
    tiles, padded = max(1, min(8, height // 8, width // 8)), image
    if height % tiles or width % tiles:
        margins = 0, tiles - width % tiles, 0, tiles - height % tiles
        padded = nn.functional.pad(image, margins, "reflect")
    levels = (255 * padded).round().long().unflatten(2, (tiles, -1)).unflatten(1, (tiles, -1))
    levels = levels.transpose(2, 3).flatten(3)
    pixels, level = levels.shape[3], torch.arange(256, device=image.device)
    counts = levels.new_zeros(*levels.shape[:3], 256)
    counts.scatter_add_(3, levels, torch.ones_like(levels))
    counts = counts.clamp(max=max(1, int(limit * pixels / 256)))
    cut = pixels - counts.sum(3, keepdim=True)
    remainder = (cut % 256).minimum(level // (256 // (cut % 256).clamp(min=1)) + 1)
    curves = ((counts.cumsum(3) + cut // 256 * (level + 1) + remainder) / pixels).to(image)
    y = torch.arange(height).to(image)[:, None] * 2 / padded.shape[1] - 1
    x = torch.arange(width).to(image) * 2 / padded.shape[2] - 1
    grid = torch.stack(torch.broadcast_tensors((2 * image - 1) * 255 / 256, x, y), -1)[:, None]
    return nn.functional.grid_sample(curves[:, None], grid, "bilinear", "border", False)[:, 0, 0]


def clahe(image: Tensor, limit: Any) -> Tensor:
    """On the lightness (CIE L*) of RGB, or else on each band. A limit of 0 changes nothing."""
    if image.ndim > 3:
        return one_by_one(clahe, image, limit)
    if limit == 0 or len(image) != 3:
        return clahe_bands(image, limit) if limit else image
    to_xyz = image.new_tensor(RGB_TO_XYZ)
    linear = torch.where(image > 0.04045, ((image + 0.055) / 1.055) ** 2.4, image / 12.92)
    xyz = torch.tensordot(to_xyz, linear, 1)
    roots = torch.where(xyz > 0.008856, xyz ** (1 / 3), 7.787 * xyz + 16 / 116)
    lightness = (1.16 * roots[1:2] - 0.16).clamp(0, 1)
    roots = roots + (clahe_bands(lightness, limit) - lightness) / 1.16
    xyz = torch.where(roots > 0.206893, roots**3, (roots - 16 / 116) / 7.787)
    linear = torch.tensordot(to_xyz.inverse(), xyz, 1).clamp(0, 1)
    return torch.where(linear > 0.0031308, 1.055 * linear ** (1 / 2.4) - 0.055, 12.92 * linear)


def gamma(images: Tensor, exponents: Tensor | float) -> Tensor:
    """A straight line below the first 16-bit level, so that rounding errors stay black."""
    return images * images.clamp(min=1 / 65535) ** (per_image(exponents, images) - 1)


def elastic_shifts(images: Tensor, shares: Tensor | float) -> Tensor:
    """[..., 2, 8, 8] random shifts across and down, in pixels, at the points of a grid."""
    draws = images.new_empty(*images.shape[:-3], 2, 8, 8).uniform_(-1, 1)
    return draws * per_image(shares, images) * min(images.shape[-2:])


def displace(images: Tensor, shifts: Tensor) -> Tensor:
    """Pixels follow the grid's `shifts` bicubically. They are read bilinearly, with black fill."""
    if images.ndim == 3:
        return displace(images[None], shifts[None])[0]
    height, width = images.shape[2:]
    across, down = nn.functional.interpolate(shifts, (height, width), mode="bicubic").unbind(1)
    x = (torch.arange(width).to(images) + 0.5 + across) / width
    y = (torch.arange(height).to(images)[:, None] + 0.5 + down) / height
    return nn.functional.grid_sample(images, 2 * torch.stack([x, y], -1) - 1, align_corners=False)


def elastic(images: Tensor, shares: Tensor | float) -> Tensor:
    return displace(images, elastic_shifts(images, shares))


def motion_blur(image: Tensor, length: Any) -> Tensor:
    """The mean along a line of `length` pixels, in a random direction. Edges are mirrored."""
    if image.ndim > 3:
        return one_by_one(motion_blur, image, length)
    kernel = image.new_tensor(line_kernel(length, torch.pi * torch.rand(()).item()))
    padded = nn.functional.pad(image, [len(kernel) // 2] * 4, "reflect")
    return nn.functional.conv2d(padded, kernel.expand(len(image), 1, -1, -1), groups=len(image))


def jpeg(image: Tensor, quality: Any) -> Tensor:
    """The codec runs on the CPU, wherever the image is."""
    if image.ndim > 3:
        return one_by_one(jpeg, image, quality)
    decoded = through_jpeg(image.permute(1, 2, 0).numpy(force=True), quality)
    return image.new_tensor(decoded).permute(2, 0, 1).contiguous()


def downscale(image: Tensor, factor: Any) -> Tensor:
    """To smaller sides and back, by the nearest pixel both ways."""
    if image.ndim > 3:
        return one_by_one(downscale, image, factor)
    return image[:, coarser(image.shape[1], factor)][:, :, coarser(image.shape[2], factor)]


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
