"""Try a pipeline on a few images: learn how to call it and what it gives, or refuse it."""

import math
import statistics
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from augsearch.augment.pipelines.code import Code
from augsearch.augment.pipelines.following import check_following
from augsearch.augment.pipelines.forms import Form, UnfitError, forms_for, planes_of
from augsearch.augment.pipelines.levels import Levels, measured
from augsearch.augment.pipelines.running import Caller, Output, as_float, in_words
from augsearch.augment.pipelines.stages import Frame
from augsearch.augment.pipelines.translation import Translation, translate
from augsearch.console import note, warn
from augsearch.errors import InputError
from augsearch.policy.pipeline import Pipeline
from augsearch.policy.preparation import preparation
from augsearch.policy.rewrites import merged
from augsearch.policy.schema import Crop, View
from augsearch.sizes import Size

_DRAWS = 24
_MASK_DRAWS = 100
"""A step that moves one image in twenty escapes them less than once in a hundred times."""
_ALIKE = 1.1
"""Sizes and aspects within this factor count as the same."""
_FAINTEST = 0.05
_SMALLEST_FAIR_CROP = 0.2
_MOST_VIEWS = 64


def untried(function: Any) -> Pipeline:
    """It has its digest, and neither a translation nor a caller until it meets the data."""
    if isinstance(function, type):
        raise InputError(f"The pipeline {function.__name__} is a class. Give an instance of it.")
    code = Code(function)
    return Pipeline(views=(View(),), code=code, identity=code.digest)


@dataclass(frozen=True)
class Examples:
    """What a pipeline is tried on."""

    images: Tensor
    """[B, C, H, W], as the cache holds them."""
    native_size: Size
    view_size: Size
    classes: int | None = None
    """Of the masks, if a training needs them to follow."""
    is_supervised: bool = False


@dataclass(frozen=True)
class _Attempt:
    caller: Caller
    sizes: list[Size]
    """Typical ones, in the order of the caller's outputs."""
    is_doubtful: bool
    """A function for NumPy arrays also runs on a tensor, but takes its axes for others."""
    repeats: bool


def tried(name: str, pipeline: Pipeline, examples: Examples) -> Pipeline:
    """The pipeline with its caller and its translation. It says how it will be run."""
    code: Code = pipeline.code
    translations = translate(code.function, examples.native_size)
    with code.generators_kept(), warnings.catch_warnings(action="ignore"), torch.no_grad():
        attempt = _first_that_works(name, code, translations, examples)
    caller, largest = attempt.caller, math.prod(attempt.sizes[0])
    views = []
    for output, size in zip(caller.outputs, attempt.sizes, strict=True):
        own, share = translations[output.position % len(translations)], math.sqrt(math.prod(size) / largest)
        views.append(
            View(
                relative_size=1 if share * _ALIKE > 1 else max(round(share, 3), 0.01),
                crop=_crop(own.frame, output.kept, examples.native_size),
                stages=tuple(own.stages),
            )
        )
    untranslated = list(dict.fromkeys(step for each in translations for step in each.frame.untranslated))
    _announce(name, attempt, untranslated, examples, is_opaque=translations[0].frame.is_opaque)
    if (crop := views[0].crop) and crop.scale[1] < _SMALLEST_FAIR_CROP:
        warn(
            f"The pipeline's crops keep at most {crop.scale[1]:.1%} of an image, but test images are judged whole. If "
            "you test on patches, give patches as the data."
        )
    if steps := _lacking(views[0], untranslated, examples):
        warn(
            f"The pipeline gives every image {' and '.join(steps)}, but test images are judged as they are. If your "
            "own validation does so too, that puts it at a disadvantage: give images that are already prepared."
        )
    identity = f"{code.digest} {caller.form!r} {caller.size} {[each.kept for each in caller.outputs]}"
    return Pipeline.of(merged(views), code, caller, identity, untranslated)


def _first_that_works(
    name: str, code: Code, translations: Sequence[Translation], examples: Examples
) -> _Attempt:
    images, needs_mask = examples.images, examples.classes is not None
    size = examples.native_size if any(each.frame.counts_pixels for each in translations) else None
    is_deep = images.dtype != torch.uint8
    doubtful: _Attempt | None = None
    problems: dict[str, Form] = {}
    for form in forms_for(code.function, images.shape[1], is_deep=is_deep, needs_mask=needs_mask):
        try:
            attempt = _attempt(
                Caller(code, form, size, classes=examples.classes or 0), translations, examples
            )
        except Exception as error:
            problems.setdefault(in_words(error), form)
            continue
        if not attempt.is_doubtful:
            return attempt
        doubtful = doubtful or attempt
    if doubtful is not None:
        return doubtful
    height, width = examples.native_size
    wanted = (
        "For segmentation it must move the mask with the image: give an albumentations Compose, a torchvision v2 "
        "Compose, or a function of (image, mask) that returns both."
        if needs_mask
        else "It must take one image, and return an image or a list of views."
    )
    raise InputError(
        "\n".join(
            [
                f"{_called(name)} cannot be used on these images, of {height}x{width} px and {images.shape[1]} "
                "channel(s).",
                *(f"  Given a {form}, it {problem}." for problem, form in problems.items()),
                wanted,
            ]
        )
    )


def _attempt(caller: Caller, translations: Sequence[Translation], examples: Examples) -> _Attempt:
    images = as_float(examples.images)
    channels = images.shape[1]

    def views_of(sources: Tensor, draws: int = _DRAWS) -> list[list[Tensor]]:
        """By view, then by draw."""
        calls = [caller.call(sources[draw % len(sources)], None, (draw,))[0] for draw in range(draws)]
        if len({len(each) for each in calls}) > 1 or len(calls[0]) > _MOST_VIEWS:
            raise UnfitError(f"must give the same number of views each time, and at most {_MOST_VIEWS}")
        return [[planes_of(view, channels) for view in each] for each in zip(*calls, strict=True)]

    real = views_of(images)
    black, white = (views_of(torch.full_like(images[:1], level)) for level in (0, 1))
    outputs, sizes = [], []
    for position, views in enumerate(real):
        if not all(each.isfinite().all() for each in views):
            raise UnfitError("gives values that are not finite")
        frame = translations[position % len(translations)].frame
        levels = _levels(frame, [views, black[position], white[position]], caller.form)
        outputs.append(Output(position, levels, _kept(frame, examples.native_size)))
        height, width = (statistics.median_low(each.shape[axis] for each in views) for axis in (1, 2))
        sizes.append((height, width))
    if examples.classes is not None:
        if len(real) > 1:
            raise UnfitError("gives several views for one mask")
        # A library's own transforms are known to move masks, and some choose their crop by the mask.
        if translations[0].frame.is_opaque:
            check_following(caller, images.shape[1:], _MASK_DRAWS)

    order = sorted(range(len(real)), key=lambda each: -round(math.log(math.prod(sizes[each]), _ALIKE**2)))
    again = views_of(images, _DRAWS // 3)
    return _Attempt(
        replace(caller, outputs=tuple(outputs[each] for each in order)),
        [sizes[each] for each in order],
        caller.form.container == "tensor"
        and isinstance(caller.call(images[0], None, (0,))[0][0], np.ndarray),
        all(all(map(torch.equal, *pair)) for pair in zip(real, again, strict=True)),
    )


def _levels(frame: Frame, views: list[list[Tensor]], form: Form) -> tuple[Levels, ...]:
    """Those of the normalisations that it declares, last first, and then whatever scaling is left."""
    declared = frame.normalisations[::-1]
    for levels in declared:
        if len(levels.black) > len(views[0][0]):
            raise UnfitError(f"normalises {len(levels.black)} channels")
        views = [list(map(levels.undone, each)) for each in views]
    left = measured(*views)
    if form.is_float and max(np.subtract(left.white, left.black)) < _FAINTEST:
        raise UnfitError("gives a nearly flat image, as if it expected values up to 255")
    return *declared, left


def _kept(frame: Frame, native_size: Size) -> tuple[float, float]:
    """Stretching a square crop to the run's wide views would distort it, whereas test images are not distorted."""
    wider = frame.outer[1] / frame.outer[0] / frame.stretch / (native_size[1] / native_size[0])
    if (frame.is_opaque and not frame.is_resized) or 1 / _ALIKE <= wider <= _ALIKE:
        return 1, 1
    return (1, round(1 / wider, 3)) if wider > 1 else (round(wider, 3), 1)


def _crop(frame: Frame, kept: tuple[float, float], native_size: Size) -> Crop | None:
    """With what is cut from the pipeline's own views."""
    if (crop := frame.crop) is None:
        return None
    aspect = kept[1] / kept[0] / (native_size[1] / native_size[0])
    low, high, narrow, wide = (
        float(f"{each:.4g}")
        for each in (
            *(each * math.prod(kept) for each in crop.scale),
            *(min(max(each * aspect, 0.01), 100) for each in crop.ratio),
        )
    )
    return Crop(scale=(low, high), ratio=(narrow, wide), relative_ratio=True)


def _lacking(view: View, untranslated: Sequence[str], examples: Examples) -> list[str]:
    """What test images lack. A `Normalize` has no translation only where it scales each image by its own values."""
    pixels = as_float(examples.images)
    idle = ("grey",) if (pixels == pixels[:, :1]).all() else ()
    steps = [] if examples.is_supervised else [each.op for each in preparation(view) if each.op not in idle]
    return [*dict.fromkeys(steps), *["a Normalize by its own values"] * ("Normalize" in untranslated)]


def _called(name: str) -> str:
    return "The pipeline" if name == "pipeline" else f"The pipeline {name}"


def _announce(
    name: str, attempt: _Attempt, untranslated: Sequence[str], examples: Examples, *, is_opaque: bool
) -> None:
    caller, (height, width), wanted = attempt.caller, attempt.sizes[0], examples.view_size
    said = [f"{_called(name)} runs as it is, on one {caller.form} at a time."]
    if (height, width) != wanted:
        said.append(
            f"Its views of {height}x{width} px are resized to {wanted[0]}x{wanted[1]}, the size that every policy "
            "gets here. --set size=N changes that."
        )
    if any(each.kept != (1, 1) for each in caller.outputs):
        said.append("They are cut to the images' aspect, and not stretched.")
    if any(levels != Levels() for each in caller.outputs for levels in each.levels):
        said.append("Its scaling of the values is undone, since the encoder standardises images itself.")
    note(" ".join(said))
    if untranslated:
        note(f"Its translation into a policy leaves out: {', '.join(untranslated)}.")
    wider = (width / height) / (examples.native_size[1] / examples.native_size[0])
    if is_opaque and caller.outputs[0].kept == (1, 1) and not 1 / _ALIKE <= wider <= _ALIKE:
        warn(
            "The pipeline's views have another aspect than the images, and are stretched to it. If they are crops, "
            "that puts it at a disadvantage: let it crop in the images' aspect."
        )
    if examples.images.dtype != torch.uint8 and not caller.form.is_float:
        warn(
            "The pipeline takes only 8-bit images, so it sees 256 levels of this data, and other policies see all."
        )
    if not attempt.repeats:
        warn(
            "The pipeline draws from a generator that cannot be seeded, or keeps a state, so its scores will not "
            "repeat exactly. Build its transforms once, outside any function."
        )
