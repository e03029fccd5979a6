"""What baseline JPEG loses, on batches: libjpeg's steps, without the lossless coding between them."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from augsearch.augment.transfer import upload

# The quantisation tables of ITU-T T.81, Annex K, for luminance and for chrominance.
_TABLES = torch.tensor(
    [
        [
            [16, 11, 10, 16, 24, 40, 51, 61],
            [12, 12, 14, 19, 26, 58, 60, 55],
            [14, 13, 16, 24, 40, 57, 69, 56],
            [14, 17, 22, 29, 51, 87, 80, 62],
            [18, 22, 37, 56, 68, 109, 103, 77],
            [24, 35, 55, 64, 81, 104, 113, 92],
            [49, 64, 78, 87, 103, 121, 120, 101],
            [72, 92, 95, 98, 112, 100, 103, 99],
        ],
        [
            [17, 18, 24, 47, 99, 99, 99, 99],
            [18, 21, 26, 66, 99, 99, 99, 99],
            [24, 26, 56, 99, 99, 99, 99, 99],
            [47, 66, 99, 99, 99, 99, 99, 99],
            *[[99] * 8] * 4,
        ],
    ]
)
_COSINES = torch.cos(torch.arange(8)[:, None] * (torch.arange(8).double() + 0.5) * math.pi / 8) / 2
_COSINES[0] /= math.sqrt(2)


def round_trip(images: Tensor, qualities: Tensor) -> Tensor:
    """RGB as YCbCr with 4:2:0 subsampling, or else each band as a grey file. `qualities` is [B, 1, 1, 1]."""
    whole = (qualities + 0.5).long().clamp(1, 100)
    percent = torch.where(whole < 50, 5000 // whole, 200 - 2 * whole)
    fine, coarse = ((upload(_TABLES, images.device) * percent + 50) // 100).clamp(1, 255).split(1, dim=1)
    levels = (255 * images).round()
    if images.shape[1] != 3:
        return _quantised(levels, fine) / 255

    red, green, blue = levels.split(1, dim=1)
    luma = 0.299 * red + 0.587 * green + 0.114 * blue
    chroma = (torch.cat([(blue - luma) / 1.772, (red - luma) / 1.402], dim=1) + 128).round().clamp_max(255)
    height, width = images.shape[2:]
    chroma = _quantised(_halved(chroma), coarse)[..., : (width + 1) // 2]
    chroma = functional.interpolate(chroma, scale_factor=2, mode="bilinear")[..., :height, :width]
    cb, cr = (chroma.round() - 128).split(1, dim=1)
    shifts = torch.cat([1.402 * cr, -0.344136 * cb - 0.714136 * cr, 1.772 * cb], dim=1)
    return (_quantised(luma.round(), fine) + shifts).round() / 255


def _halved(levels: Tensor) -> Tensor:
    """Means of 2x2 pixels, in whole blocks across. Halves round down and up in alternate columns."""
    height, width = levels.shape[2:]
    means = functional.avg_pool2d(functional.pad(levels, (0, -width % 16, 0, height % 2), "replicate"), 2)
    return (means + (1 + torch.arange(means.shape[3], device=levels.device) % 2) / 4).floor()


def _quantised(levels: Tensor, tables: Tensor) -> Tensor:
    """Each 8x8 block through the cosine transform, rounded to multiples of `tables` [B, 1, 8, 8], and back."""
    height, width = levels.shape[2:]
    padded = functional.pad(levels - 128, (0, -width % 8, 0, -height % 8), "replicate")
    blocks = padded.unflatten(3, (-1, 8)).unflatten(2, (-1, 8)).transpose(3, 4)
    cosines = upload(torch.kron(_COSINES, _COSINES).to(levels.dtype), levels.device)
    steps = tables.reshape(-1, 1, 1, 1, 64)
    # libjpeg holds coefficients in eighths, and rounds halves away from zero.
    eighths = (8 * (blocks.flatten(4) @ cosines.T)).round()
    kept = eighths.sign() * (eighths.abs() / (8 * steps) + 0.5).floor() * steps
    restored: Tensor = (kept @ cosines).view(blocks.shape).transpose(3, 4).reshape(padded.shape)
    return (restored[..., :height, :width] + 128.5).floor().clamp(0, 255)
