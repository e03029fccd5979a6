"""A pipeline as our own operations, as far as its steps are known."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from augsearch.augment.pipelines.code import library_of
from augsearch.augment.pipelines.from_albumentations import from_albumentations
from augsearch.augment.pipelines.from_torchvision import from_lightly, from_torchvision
from augsearch.augment.pipelines.stages import Frame, Stages, maybe, one_of
from augsearch.sizes import Size

_TRANSLATORS = {
    "torchvision": from_torchvision,
    "lightly": from_lightly,
    "albumentations": from_albumentations,
}
_SEQUENCES = ("Compose", "ReplayCompose", "Sequential", "RandomOrder", "RandomApply")
_OF_PIXELS = {"blur", "motion_blur", "noise", "sharpness", "jpeg", "downscale", "elastic"}


@dataclass(frozen=True)
class Translation:
    """Of one of the views that a call gives."""

    stages: Stages
    frame: Frame


def translate(function: Any, size: Size) -> list[Translation]:
    """For images of `size`. There is one for each view of a lightly transform, and otherwise one for all."""
    is_many = library_of(function) == "lightly" and isinstance(getattr(function, "transforms", None), list)
    translations = []
    for branch in function.transforms if is_many else [function]:
        frame = Frame(*size)
        translations.append(Translation(_step(branch, frame), frame))
    return translations


def _step(step: Any, frame: Frame) -> Stages:
    """With its own chance, which every transform of albumentations has."""
    has_chance = library_of(step) == "albumentations" or type(step).__name__ == "RandomApply"
    chance = getattr(step, "p", 1) if has_chance and type(step).__name__ != "OneOrOther" else 1
    if chance >= 1:
        return _applied(step, frame)
    return maybe(chance, _by_chance(step, frame)) if chance > 0 else []


def _by_chance(step: Any, frame: Frame) -> Stages:
    return frame.by_chance(_name_of(step), partial(_applied, step))


def _applied(step: Any, frame: Frame) -> Stages:
    library, name = library_of(step), type(step).__name__
    if library == "torch" and name == "Sequential":
        return [stage for each in step for stage in _step(each, frame)]
    if library == "lightly" and "View" in name and hasattr(step, "transform"):
        return _step(step.transform, frame)
    if library not in _TRANSLATORS or name == "Lambda":
        frame.is_opaque = True
        return frame.leave_out(_name_of(step))
    if name in _SEQUENCES:
        return [stage for each in step.transforms for stage in _step(each, frame)]
    if name == "RandomChoice":
        return one_of([frame.by_chance(name, partial(_step, each)) for each in step.transforms], step.p)
    if name in ("OneOf", "OneOrOther"):
        # The chosen step applies whatever its own chance, which is only its weight.
        weights = [each.p for each in step.transforms] if name == "OneOf" else [step.p, 1 - step.p]
        return one_of([_by_chance(each, frame) for each in step.transforms], weights)
    if name == "SomeOf":
        options = [frame.by_chance(name, partial(_step, each)) for each in step.transforms]
        return int(step.n) * one_of(options)
    try:
        stages = _TRANSLATORS[library](step, frame)
    except (AttributeError, TypeError):
        # Other versions of a library name their arguments otherwise. The pipeline itself still runs.
        stages = None
    if stages is None:
        frame.is_opaque |= hasattr(step, "transforms")
        return frame.leave_out(name)
    if any(each.op in _OF_PIXELS for stage in stages for choice in stage for each in choice.ops):
        frame.sides()
    return stages


def _name_of(step: Any) -> str:
    name = getattr(step, "__name__", type(step).__name__)
    return "a lambda" if name == "<lambda>" else str(name)
