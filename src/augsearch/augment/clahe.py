"""Contrast-limited adaptive histogram equalisation (Zuiderveld, 1994) on batches, as OpenCV computes it."""

import torch
from torch import Tensor
from torch.nn import functional

from augsearch.augment.transfer import upload

_MOST_TILES = 8
_SMALLEST_TILE = 8
# From linear sRGB to XYZ, as shares of the D65 white.
_TO_XYZ = torch.tensor(
    [[0.433953, 0.376219, 0.189828], [0.212671, 0.715160, 0.072169], [0.017758, 0.109477, 0.872765]],
    dtype=torch.float64,
)
_XYZ_MATRICES = torch.stack([_TO_XYZ, _TO_XYZ.inverse()])


def equalize_tiles(images: Tensor, limits: Tensor) -> Tensor:
    """The lightness (CIE L*) of RGB images, or else each band. `limits` is [B, 1, 1, 1]."""
    if images.shape[1] != 3:
        return _equalize_bands(images, limits)
    to_xyz, to_rgb = upload(_XYZ_MATRICES.to(images.dtype), images.device)
    linear = torch.where(images > 0.04045, ((images + 0.055) / 1.055) ** 2.4, images / 12.92)
    xyz = (to_xyz @ linear.flatten(2)).view(images.shape)
    roots = torch.where(xyz > 0.008856, xyz ** (1 / 3), 7.787 * xyz + 16 / 116)
    lightness = (1.16 * roots[:, 1:2] - 0.16).clamp(0, 1)
    # a* and b* are differences between the roots, so one shift of all three keeps them.
    roots = roots + (_equalize_bands(lightness, limits) - lightness) / 1.16
    xyz = torch.where(roots > 0.206893, roots**3, (roots - 16 / 116) / 7.787)
    linear = (to_rgb @ xyz.flatten(2)).view(images.shape).clamp(0, 1)
    return torch.where(linear > 0.0031308, 1.055 * linear ** (1 / 2.4) - 0.055, 12.92 * linear)


def _equalize_bands(images: Tensor, limits: Tensor) -> Tensor:
    """Each pixel is read from the curves of its four nearest tiles, between levels too, which keeps its depth."""
    height, width = images.shape[2:]
    tiles = max(1, min(_MOST_TILES, min(height, width) // _SMALLEST_TILE))
    padded = images
    if height % tiles or width % tiles:
        # OpenCV pads both sides, even if one of them divides.
        padded = functional.pad(images, (0, tiles - width % tiles, 0, tiles - height % tiles), "reflect")
    levels = (255 * padded).round().long().clamp(0, 255).unflatten(3, (tiles, -1)).unflatten(2, (tiles, -1))
    curves = _curves(levels.transpose(3, 4).flatten(4), limits[..., None]).to(images.dtype)

    y, x = (
        torch.arange(side, dtype=images.dtype, device=images.device) * (2 / whole) - 1
        for side, whole in zip((height, width), padded.shape[2:], strict=True)
    )
    grid = torch.stack(torch.broadcast_tensors((2 * images - 1) * (255 / 256), x, y[:, None]), dim=-1)
    curves, grid = (each.flatten(0, 1)[:, None] for each in (curves, grid))
    return functional.grid_sample(curves, grid, padding_mode="border", align_corners=False).view(images.shape)


def _curves(levels: Tensor, limits: Tensor) -> Tensor:
    """[..., 256] what each level becomes, from each tile's `levels` [..., pixels]."""
    pixels = levels.shape[-1]
    counts = levels.new_zeros(*levels.shape[:-1], 256).scatter_add_(-1, levels, torch.ones_like(levels))
    counts = counts.minimum((limits * (pixels / 256)).long().clamp_min(1))
    cut = pixels - counts.sum(dim=-1, keepdim=True)
    # What was cut is shared among all levels, and its remainder among every `stride`-th from black.
    remainder, level = cut % 256, torch.arange(256, device=levels.device)
    stride = 256 // remainder.clamp_min(1)
    below = counts.cumsum(dim=-1) + cut // 256 * (level + 1) + remainder.minimum(level // stride + 1)
    return below / pixels
