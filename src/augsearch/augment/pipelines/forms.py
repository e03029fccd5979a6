"""The forms in which pipelines take an image and its mask, and in which they give them back."""

import inspect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from augsearch.augment.pipelines.code import library_of

Container = Literal["PIL image", "tensor", "array", "image= array"]
MaskContainer = Literal["PIL image", "Mask", "float tensor", "array"]

_MASKS: dict[Container, tuple[MaskContainer, ...]] = {
    "PIL image": ("PIL image", "Mask"),
    "tensor": ("Mask", "float tensor"),
    "array": ("array",),
    "image= array": ("array",),
}


class UnfitError(Exception):
    """What a pipeline gave cannot be trained on. The message goes on from "it"."""


@dataclass(frozen=True)
class Form:
    """One way to call a pipeline."""

    container: Container
    is_float: bool
    """From 0 to 1, and otherwise 8 bits."""
    as_rgb: bool
    """Grey images are repeated in three channels."""
    mask: MaskContainer | None

    def __str__(self) -> str:
        depth = "" if self.container == "PIL image" else "float " if self.is_float else "uint8 "
        return f"{depth}{self.container}{' in RGB' * self.as_rgb}{' and a mask' * bool(self.mask)}"

    def call(self, function: Any, image: Tensor, mask: Tensor | None) -> tuple[list[Any], Any]:
        """The views and the mask as the pipeline gave them. `image` is float [C, H, W], and `mask` uint8 [H, W]."""
        arguments = {"image": self._image(image)}
        if self.mask is not None:
            blank = torch.zeros(image.shape[1:], dtype=torch.uint8)
            arguments["mask"] = _mask_in(self.mask, blank if mask is None else mask.clone())
        given = function(**arguments) if self.container == "image= array" else function(*arguments.values())
        if isinstance(given, Mapping) and "image" in given:
            views, moved = given["image"], given.get("mask")
        elif self.mask is None:
            views, moved = given, None
        elif isinstance(given, list | tuple) and len(given) == 2:
            views, moved = given
        else:
            raise UnfitError(f"returns a {type(given).__name__}, and not an image and its mask")
        return (list(views) if isinstance(views, list | tuple) and views else [views]), moved

    def _image(self, image: Tensor) -> Any:
        image = image.expand(3, -1, -1) if self.as_rgb else image
        values = image.clone() if self.is_float else (image * 255).round_().to(torch.uint8)
        if self.container == "tensor":
            return values.contiguous()
        array = values.permute(1, 2, 0).contiguous().numpy()
        array = array[..., 0] if len(values) == 1 else array
        return Image.fromarray(array) if self.container == "PIL image" else array


def forms_for(function: Any, channels: int, *, is_deep: bool, needs_mask: bool) -> Iterator[Form]:
    """The likeliest first. Images of more than 8 bits keep their depth where the pipeline's library allows."""
    libraries = {each.__module__.partition(".")[0] for each in type(function).__mro__}
    depths = (True, False) if is_deep else (False, True)
    kinds: list[tuple[Container, bool]]
    if "albumentations" in libraries:
        kinds = [("image= array", each) for each in depths]
    elif library_of(function) == "kornia":
        kinds = [("tensor", True)]
    else:
        is_torchvision = library_of(function) == "torchvision"
        kinds = [("tensor", True)] if is_deep else []
        kinds += [("PIL image", False)] if channels in (1, 3) else []
        kinds += [("tensor", not is_torchvision), ("tensor", is_torchvision)]
        kinds += [] if is_torchvision else [("array", False), ("array", True), ("image= array", False)]
    with_mask = needs_mask or _needs_two_arguments(function)
    for container, is_float in dict.fromkeys(kinds):
        masks = _MASKS[container] if with_mask else (None,)
        # v2 would take a mask in any other form for a second image.
        for mask in ("Mask",) if with_mask and library_of(function) == "torchvision" else masks:
            for as_rgb in (False, True) if channels == 1 else (False,):
                yield Form(container, is_float, as_rgb, mask)


def _needs_two_arguments(function: Any) -> bool:
    try:
        signature = inspect.signature(function.forward if isinstance(function, torch.nn.Module) else function)
    except (TypeError, ValueError):
        return False
    required = (each for each in signature.parameters.values() if each.default is each.empty)
    return sum(each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD) for each in required) == 2


def _mask_in(container: MaskContainer, mask: Tensor) -> Any:
    if container == "Mask":
        from torchvision.tv_tensors import Mask

        return Mask(mask)
    if container == "float tensor":
        return mask[None].float()
    return mask.numpy() if container == "array" else Image.fromarray(mask.numpy())


def planes_of(view: Any, channels: int) -> Tensor:
    """Float [C, H, W], with `channels` or, where grey and RGB were exchanged, with 1 or 3.

    Unsigned integers are divided by their full range.
    """
    if isinstance(view, Image.Image) and view.mode not in ("L", "RGB", "F", "I;16"):
        view = view.convert("RGB")
    values = _tensor_of(view, "an image")
    full = {torch.uint8: 255, torch.uint16: 65535}.get(values.dtype, 1)
    shape, allowed = list(values.shape), (1, 3) if channels in (1, 3) else (channels,)
    values = values[0] if values.ndim == 4 and len(values) == 1 else values
    if values.ndim == 2:
        values = values[None]
    elif values.ndim == 3 and values.shape[2] in allowed:
        is_first = isinstance(view, Tensor) and len(values) in allowed
        values = values if is_first else values.permute(2, 0, 1)
    if values.ndim != 3 or len(values) not in allowed or 0 in shape:
        raise UnfitError(f"returns the shape {shape}, which is no image of {channels} channel(s)")
    return values.float() / full


def mask_of(mask: Any) -> Tensor:
    """Float [H, W]."""
    values = _tensor_of(mask, "a mask")
    if (plane := values.squeeze()).ndim != 2:
        raise UnfitError(f"returns a mask of shape {list(values.shape)}, and not a class for each pixel")
    return plane.float()


def _tensor_of(value: Any, wanted: str) -> Tensor:
    if isinstance(value, Tensor):
        return value.detach().cpu().as_subclass(Tensor)
    if isinstance(value, Image.Image | np.ndarray):
        return torch.from_numpy(np.array(value, order="C"))
    advice = ". If it builds the pipeline, call it, and give its result" if callable(value) else ""
    raise UnfitError(f"returns a {type(value).__name__}, and not {wanted}{advice}")
