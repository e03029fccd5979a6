"""The sampled path for any device: whole batches through the operations' torch functions.

All draws are on the host, so it never has to read from the device, and never waits for it.
"""

import math

import torch
from torch import Tensor

from augsearch.augment.draws import ViewDraws
from augsearch.augment.functions import apply_chosen
from augsearch.augment.transfer import upload


def render_batched(images: Tensor, draws: ViewDraws) -> Tensor:
    """[N, C, height, width] float32 views of `images` [B, C, H, W], on their device."""
    floats = images.float() if images.is_floating_point() else images.float() / torch.iinfo(images.dtype).max
    crops = []
    for boxes in torch.from_numpy(draws.boxes).split(len(images)):
        top, left, height, width = boxes.T
        rows = _resample(floats, 2, top, height, draws.size[0])
        crops.append(_resample(rows, 3, left, width, draws.size[1]))
    views = torch.cat(crops).clamp_(0, 1)
    for slot in zip(*map(torch.from_numpy, (draws.operations, draws.magnitudes, draws.seeds)), strict=True):
        views = apply_chosen(draws.names, slot[0], views, *slot[1:])
    return views


def _resample(images: Tensor, dim: int, starts: Tensor, lengths: Tensor, side: int) -> Tensor:
    """Each image's own stretch of `dim`, resized to `side` with an antialiasing triangle filter."""
    taps = max(2, math.ceil(2 * int(lengths.max()) / side))
    starts, lengths = upload(torch.stack([starts, lengths]), images.device).view(2, -1, 1, 1)
    # Positions are whole numbers of 1 / (2 side) pixels, which float32 would not hold exactly in wide images.
    centres = (2 * torch.arange(side, device=images.device) + 1) * lengths
    reach = 2 * lengths.clamp_min(side)
    positions = (centres - reach + side) // (2 * side) + torch.arange(taps, device=images.device)[:, None]
    inside = (positions >= 0) & (positions < lengths)
    weights = (reach - ((2 * positions + 1) * side - centres).abs()).clamp_min(0) * inside
    weights = weights / weights.sum(dim=1, keepdim=True)
    positions = starts + positions * inside

    shape = [side if axis == dim else n for axis, n in enumerate(images.shape)]
    along = (-1, 1, side, 1) if dim == 2 else (-1, 1, 1, side)
    result = images.new_zeros(shape)
    for tap in range(taps):
        pixels = images.gather(dim, positions[:, tap].view(along).expand(shape))
        result.addcmul_(pixels, weights[:, tap].view(along).to(images.dtype))
    return result
