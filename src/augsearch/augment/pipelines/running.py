"""A pipeline's views, image by image, at the run's size and from 0 to 1."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import interpolate

from augsearch.augment.pipelines.code import Code
from augsearch.augment.pipelines.forms import Form, UnfitError, mask_of, planes_of
from augsearch.augment.pipelines.levels import Levels
from augsearch.errors import InputError
from augsearch.policy.pipeline import Pipeline
from augsearch.sizes import Size


@dataclass(frozen=True)
class Output:
    """One of the views that a call gives."""

    position: int
    levels: tuple[Levels, ...]
    """Undone in this order."""
    kept: tuple[float, float] = (1, 1)
    """The shares of its height and width, about the centre, that have the images' own aspect."""


@dataclass(frozen=True)
class Caller:
    code: Code
    form: Form
    size: Size | None
    """Images are enlarged to it, since the cache may hold smaller ones than the pipeline was written for."""
    outputs: tuple[Output, ...] = ()
    """The largest first."""
    classes: int = 0
    """Of the masks."""

    def call(self, image: Tensor, mask: Tensor | None, seed: Sequence[int]) -> tuple[list[Any], Any]:
        """What the pipeline itself gives. It leaves the generators seeded."""
        if self.size is not None:
            image = resized(image, self.size).clamp(0, 1)
            mask = None if mask is None else resized_mask(mask, self.size)
        self.code.seed(*seed)
        return self.form.call(self.code.function, image, mask)


@torch.no_grad()
def pipeline_views(
    pipeline: Pipeline,
    images: Tensor,
    size: Size,
    seed: Sequence[int],
    *,
    first: int = 0,
    masks: Tensor | None = None,
    ignored: int = 0,
) -> tuple[list[Tensor], Tensor | None]:
    """As `sample_views` gives them, on the CPU. It is called as often as the views need.

    Args:
        pipeline: One that has been tried.
        images: [B, C, H, W], as `sample_views` takes them.
        size: Of a full-size view.
        seed: With an image's place in the batch, it decides every draw.
        first: The place of the first image, where ranks share a batch.
        masks: [B, H, W] of class indices.
        ignored: What a mask holds where the pipeline gave it a value that is no class.

    Returns:
        The views, and the masks of the first of them.
    """
    caller: Caller = pipeline.caller
    sizes = [view.size(size) for view in pipeline.views for _ in range(view.count)]
    views = [torch.empty(len(images), images.shape[1], *sides) for sides in sizes]
    moved = None if masks is None else masks.new_empty(len(masks), *sizes[0])
    with caller.code.generators_kept():
        try:
            for place, image in enumerate(as_float(images)):
                for number, (view, sides) in enumerate(zip(views, sizes, strict=True)):
                    call, which = divmod(number, len(caller.outputs))
                    if which == 0:
                        own = None if masks is None else masks[place]
                        given, mask = caller.call(image, own, (*seed, first + place, call))
                    output = caller.outputs[which]
                    view[place] = _finished(
                        planes_of(given[output.position], len(image)), output, sides, len(image)
                    )
                    if moved is not None and number == 0:
                        classes = resized_mask(_centre(mask_of(mask), output.kept), sides)
                        moved[place] = classes.masked_fill(
                            (classes < 0) | (classes >= caller.classes), ignored
                        )
        except Exception as error:
            raise InputError(
                f"The pipeline failed on an image: it {in_words(error)}. It must work on every image and every draw."
            ) from error
    return views, moved


def as_float(images: Tensor) -> Tensor:
    return images.float() / {torch.uint8: 255, torch.uint16: 65535}.get(images.dtype, 1)


def resized(planes: Tensor, size: Size) -> Tensor:
    if planes.shape[1:] == size:
        return planes
    return interpolate(planes[None], size, mode="bilinear", antialias=True)[0]


def resized_mask(mask: Tensor, size: Size) -> Tensor:
    return interpolate(mask[None, None], size, mode="nearest-exact")[0, 0]


def in_words(error: Exception) -> str:
    """It goes on from "it"."""
    if isinstance(error, UnfitError):
        return str(error)
    return f"raises {type(error).__name__}: {' '.join(str(error).split()).rstrip('.'):.200}"


def _centre(values: Tensor, kept: tuple[float, float]) -> Tensor:
    top, left = (int(side * (1 - share) / 2) for side, share in zip(values.shape[-2:], kept, strict=True))
    return values[..., top : values.shape[-2] - top, left : values.shape[-1] - left]


def _finished(planes: Tensor, output: Output, size: Size, channels: int) -> Tensor:
    planes = resized(_centre(planes, output.kept), size)
    for levels in output.levels:
        planes = levels.undone(planes)
    if not planes.isfinite().all():
        raise UnfitError("gives values that are not finite")
    return (planes.mean(dim=0, keepdim=True) if len(planes) > channels else planes).clamp(0, 1)
