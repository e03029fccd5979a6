"""Whatever `Augmenter` is given, as checked tensors."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from augsearch.augment.transfer import upload
from augsearch.augment.value_checks import ValueChecks
from augsearch.errors import InputError
from augsearch.images import as_array, check_layout, planes_of


def batches_of(images: Any, masks: Any, check_values: ValueChecks) -> list[tuple[Tensor, Tensor | None]]:
    """One batch with its masks; or one for each image, where their sizes or types differ."""
    if masks is not None and len(masks) != len(images):
        raise InputError(f"masks needs one for each of the {len(images)} images, got {len(masks)}.")
    if any(type(one).__name__ == "Mask" for one in ([images] if isinstance(images, Tensor) else images)):
        raise InputError(
            "A Mask is among the images. Give masks as the second argument: augment(images, masks)."
        )
    each = [_checked(images)] if isinstance(images, Tensor) else [_batch_of_one(one) for one in images]
    if len(counts := sorted({one.shape[1] for one in each})) != 1:
        raise InputError(
            f"A batch needs one or more images with one number of channels, got {counts}. Convert them."
        )
    check_values(each)
    each = [_from_zero(one) for one in each]
    if len(each) == 1:
        return [_with_masks(each[0], masks)]
    if len({(one.shape, one.dtype) for one in each}) == 1:
        return [_with_masks(torch.cat(each), masks)]
    return [_with_masks(one, None if masks is None else [masks[index]]) for index, one in enumerate(each)]


def _batch_of_one(image: Any) -> Tensor:
    if isinstance(image, Tensor) and image.ndim in (2, 3):
        return _checked(image[None] if image.ndim == 3 else image[None, None])
    return torch.from_numpy(planes_of(image))[None]


def _from_zero(images: Tensor) -> Tensor:
    """Another library's resize may undershoot by a rounding error. Only the CPU's kernels would keep that."""
    is_below = images.is_cpu and images.is_floating_point() and len(images) and images.min() < 0
    return images.clamp_min(0) if is_below else images


def _with_masks(images: Tensor, masks: Any) -> tuple[Tensor, Tensor | None]:
    if masks is None:
        return images, None
    sides = {tuple(np.shape(mask)[-2:]) for mask in (masks[:1] if isinstance(masks, Tensor) else masks)}
    if not isinstance(masks, Tensor) and len(sides) == 1:
        on_device = all(isinstance(mask, Tensor) and not mask.is_cpu for mask in masks)
        masks = torch.stack(list(masks)) if on_device else torch.from_numpy(np.stack([*map(as_array, masks)]))
    if sides - {tuple(images.shape[2:])} or masks.numel() != images[:, 0].numel():
        raise InputError(
            f"Masks must be [H, W] like their images, {list(images.shape[2:])}; got {sorted(sides)}."
        )
    # Other types could not hold the border's value, or cannot be indexed.
    masks = masks.long() if masks.dtype in (torch.bool, torch.int8, torch.uint16, torch.uint32) else masks
    return images, upload(masks.reshape(images[:, 0].shape), images.device)


def _checked(images: Tensor) -> Tensor:
    if images.ndim != 4 or 0 in images.shape[1:]:
        raise InputError(f"A batch must be shaped [B, C, H, W], got {list(images.shape)}.")
    check_layout(images.shape[1:], is_tensor=True)
    if not images.is_floating_point() and images.dtype not in (torch.uint8, torch.uint16):
        raise InputError(f"Images must be uint8, uint16 or float in 0..1, got {images.dtype}. Convert them.")
    return images
