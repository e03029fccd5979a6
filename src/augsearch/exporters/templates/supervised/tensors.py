"""The letterbox for torchvision, lightly and kornia."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from augsearch.exporters.templates.supervised.letterbox import letterbox


def as_grey(to_unit: Callable[..., Tensor], image: Any) -> Tensor:
    """An RGB image, such as ImageFolder makes of any file, gets the run's one channel."""
    values = to_unit(image)
    if values.shape[-3] == 1:
        return values
    red, green, blue = values.split(1, -3)
    return 0.299 * red + 0.587 * green + 0.114 * blue


def resize_channels_last(image: Tensor, height: int, width: int) -> Tensor:
    batch = image.permute(2, 0, 1)[None]
    batch = nn.functional.interpolate(batch, (height, width), mode="bilinear", antialias=True)
    return batch[0].permute(1, 2, 0)


class Letterbox(nn.Module):
    def __init__(self, **frame: Any) -> None:
        super().__init__()
        self.frame = frame

    def forward(self, image: Tensor, mask: Any = None) -> Any:
        if image.ndim > 3:
            return torch.stack([*map(self, image)])
        bands = None if mask is None else mask.reshape(-1, *mask.shape[-2:]).permute(1, 2, 0)
        image, bands = letterbox(image.permute(1, 2, 0), bands, resize_channels_last, **self.frame)
        image = image.permute(2, 0, 1).contiguous()
        if mask is None:
            return image
        return image, type(mask)(bands.permute(2, 0, 1).reshape(*mask.shape[:-2], *image.shape[1:]))
