"""Whatever `Augmenter` is given, as checked tensors."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from augsearch.errors import InputError
from augsearch.images import as_array, check_layout, check_range, planes_of

_TWELVE_BITS = 4096


def batches_of(images: Any, masks: Any) -> list[tuple[Tensor, Tensor | None]]:
    """One batch with its masks; or one for each image, where their sizes or types differ."""
    if masks is not None and len(masks) != len(images):
        raise InputError(f"masks needs one for each of the {len(images)} images, got {len(masks)}.")
    if any(type(one).__name__ == "Mask" for one in ([images] if isinstance(images, Tensor) else images)):
        raise InputError(
            "A Mask is among the images. Give masks as the second argument: augment(images, masks)."
        )
    if isinstance(images, Tensor):
        _check_depth([checked := _checked(images)])
        return [_with_masks(checked, masks)]
    each = [_batch_of_one(one) for one in images]
    if len(counts := sorted({one.shape[1] for one in each})) != 1:
        raise InputError(
            f"A batch needs one or more images with one number of channels, got {counts}. Convert them."
        )
    _check_depth(each)
    if len({(one.shape, one.dtype) for one in each}) == 1:
        return [_with_masks(torch.cat(each), masks)]
    return [_with_masks(one, None if masks is None else [masks[index]]) for index, one in enumerate(each)]


def _batch_of_one(image: Any) -> Tensor:
    is_planes = isinstance(image, Tensor) and image.ndim == 3
    return _checked(image[None]) if is_planes else torch.from_numpy(planes_of(image))[None]


def _with_masks(images: Tensor, masks: Any) -> tuple[Tensor, Tensor | None]:
    if masks is None:
        return images, None
    sides = {tuple(np.shape(mask)[-2:]) for mask in (masks[:1] if isinstance(masks, Tensor) else masks)}
    if not isinstance(masks, Tensor) and len(sides) == 1:
        masks = torch.from_numpy(np.stack([as_array(mask) for mask in masks]))
    if sides - {tuple(images.shape[2:])} or masks.numel() != images[:, 0].numel():
        raise InputError(
            f"Masks must be [H, W] like their images, {list(images.shape[2:])}; got {sorted(sides)}."
        )
    # Other types could not hold the border's value, or cannot be indexed.
    masks = masks.long() if masks.dtype in (torch.bool, torch.int8, torch.uint16, torch.uint32) else masks
    return images, masks.reshape(images[:, 0].shape).to(images.device)


def _check_depth(batches: list[Tensor]) -> None:
    """Scanners and microscopes store 12 bits in uint16, where the policy's noise and thresholds would swamp them."""
    # torch has no minimum of uint16.
    ends = [batch.int().aminmax() for batch in batches if batch.dtype == torch.uint16 and len(batch)]
    low, high = min((int(end) for end, _ in ends), default=0), max((int(end) for _, end in ends), default=0)
    if low < high < _TWELVE_BITS:
        raise InputError(
            f"uint16 images are divided by 65535, but these run from {low} to {high} and would be black. "
            "Divide them by their own white, such as 4095, and give floats in 0..1."
        )


def _checked(images: Tensor) -> Tensor:
    if images.ndim != 4 or 0 in images.shape[1:]:
        raise InputError(f"A batch must be shaped [B, C, H, W], got {list(images.shape)}.")
    check_layout(images.shape[1:], is_tensor=True)
    if not images.is_floating_point():
        if images.dtype not in (torch.uint8, torch.uint16):
            raise InputError(
                f"Images must be uint8, uint16 or float in 0..1, got {images.dtype}. Convert them."
            )
    elif len(images):
        # On a GPU this is a wait, which integer images are spared.
        low, high = (float(end) for end in images.detach().aminmax())
        check_range(low, high)
        if low < 0:
            return images.clamp_min(0)
    return images
