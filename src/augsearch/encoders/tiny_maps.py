"""A convolution that trains on maps of a few pixels as one matrix product, on the CPU.

On such maps torch's own spends most of its time reordering weights and multiplying padding. That made eight small
views cost a third more than two large ones with the same pixels.
"""

from functools import cache

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, pad, unfold

_MOST_PIXELS = 32


class TinyMapConv2d(nn.Conv2d):
    """`nn.Conv2d` with one group and a padding of zeros: the same parameters, and the same values up to rounding."""

    def forward(self, input: Tensor) -> Tensor:
        batch, _, height, width = input.shape
        is_plain = input.is_cpu and not torch.compiler.is_compiling()
        if not (self.training and is_plain and height * width <= _MOST_PIXELS):
            return super().forward(input)
        pixels, taps = _windows((height, width), self.kernel_size, self.dilation, self.padding, self.stride)
        rows = pad(input.permute(0, 2, 3, 1).flatten(1, 2), (0, 0, 1, 0))
        windows = rows.index_select(1, pixels.flatten()).view(batch, *pixels.shape[:2], -1)
        weight = self.weight.permute(0, 2, 3, 1).flatten(1, 2)
        weight = weight if len(taps) == weight.shape[1] else weight.index_select(1, taps)
        return linear(windows, weight.flatten(1), self.bias).permute(0, 3, 1, 2)


@cache
@torch.inference_mode(False)
def _windows(size: tuple[int, int], *shape: tuple[int, int]) -> tuple[Tensor, Tensor]:
    """[H, W, taps]: the pixel under each tap, from 1, with 0 for padding. And those taps, which meet a pixel at all."""
    numbers = torch.arange(1.0, size[0] * size[1] + 1, device="cpu").view(1, 1, *size)
    kernel, dilation, padding, stride = shape
    height = (size[0] + 2 * padding[0] - dilation[0] * (kernel[0] - 1) - 1) // stride[0] + 1
    pixels = unfold(numbers, *shape)[0].T.long().unflatten(0, (height, -1))
    taps = pixels.flatten(0, 1).any(dim=0).nonzero()[:, 0]
    return pixels[..., taps], taps
