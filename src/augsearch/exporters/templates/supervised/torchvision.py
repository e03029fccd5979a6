"""torchvision's transforms for an image and, if it has one, its mask."""

# ruff: noqa: NPY002

import random
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torchvision import tv_tensors
from torchvision.transforms import v2
from torchvision.transforms.v2 import functional as F

from augsearch.exporters.templates.arrays import nearest
from augsearch.exporters.templates.tensors import on_rank
from augsearch.process_rank import Rank

ONE_IMAGE = "Call transform(image), or transform(image, mask). An export moves no boxes."


def as_mask(mask: Any, image: Tensor) -> Tensor:
    if hasattr(mask, "getbands") or isinstance(mask, np.ndarray):
        mask = torch.from_numpy(np.array(mask))
    is_mask = type(mask) in (Tensor, tv_tensors.Mask)
    if not is_mask or mask.ndim > 3 or mask.shape[-2:] != image.shape[1:]:
        raise ValueError(
            f"A mask must be [H, W] or [K, H, W] like its image, {list(image.shape[1:])}, got "
            f"{type(mask).__name__} {list(getattr(mask, 'shape', ()))}. {ONE_IMAGE}"
        )
    # These could not hold the borders' 255, or cannot be indexed.
    is_odd = mask.dtype in (torch.bool, torch.int8, torch.uint16, torch.uint32)
    return tv_tensors.Mask(mask.long() if is_odd else mask, device=image.device)


def resize_mask(mask: Tensor, height: int, width: int) -> Tensor:
    """By pixels' centres. torchvision's nearest neighbour would shift it against the image."""
    rows, columns = nearest(mask.shape[-2], height), nearest(mask.shape[-1], width)
    return tv_tensors.Mask(mask[..., rows, :][..., columns])


class Resize(v2.Resize):
    def transform(self, given: Tensor, params: dict[str, Any]) -> Tensor:
        if isinstance(given, tv_tensors.Mask):
            return resize_mask(given, *self.size)
        return super().transform(given, params)


class RandomResizedCrop(v2.RandomResizedCrop):
    def transform(self, given: Tensor, params: dict[str, Any]) -> Tensor:
        if isinstance(given, tv_tensors.Mask):
            return resize_mask(F.crop(given, **params), *self.size)
        return super().transform(given, params)


class ImageOnly(nn.Module):
    def __init__(self, transform: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.transform = transform

    def forward(self, image: Tensor, mask: Any = None) -> Any:
        return self.transform(image) if mask is None else (self.transform(image), mask)


class WithMask(nn.Module):
    """A picture of each pixel's place takes the image's draw, and says which label to read."""

    def __init__(self, transform: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.transform = transform

    def forward(self, image: Tensor, mask: Any = None) -> Any:
        if mask is None:
            return self.transform(image)
        sides = image.shape[1:]
        down, across = ((torch.arange(side).to(image) + 0.5) / side for side in sides)
        places = torch.stack(torch.broadcast_tensors(down[:, None], across, image.new_ones(())))
        states = random.getstate(), np.random.get_state()
        with torch.random.fork_rng([image.device] if image.is_cuda else []):
            *moved, inside = self.transform(places)
        random.setstate(states[0])
        np.random.set_state(states[1])
        rows, columns = (
            (place / inside.clamp(min=1e-6) * side).long().clamp(0, side - 1)
            for place, side in zip(moved, sides, strict=True)
        )
        mask = mask[..., rows, columns].masked_fill(inside < 0.5, 255)
        return self.transform(image), tv_tensors.Mask(mask)


class View(v2.Compose):
    def __init__(self, transforms: list[Any], to_unit: Any) -> None:
        super().__init__(transforms)
        self.to_unit, self.rank = to_unit, Rank()

    def forward(self, image: Any, mask: Any = None) -> Any:
        # On uint8, torchvision would round after every operation.
        image = self.to_unit(image).float()
        if image.ndim != 3:
            raise ValueError("A batch would share one draw. Give one image, or export to kornia.")
        masks, composed = [] if mask is None else [as_mask(mask, image)], super().forward
        return on_rank(self.rank(), lambda image: composed(image, *masks), image)
