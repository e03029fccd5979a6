"""A policy's views as calls in one library."""

import math
from dataclasses import dataclass

from augsearch.errors import InputError
from augsearch.exporters.code import Call, Code, call, rounded
from augsearch.exporters.definitions import Definitions
from augsearch.exporters.target import JITTER, Range, Target
from augsearch.policy.operations import operation
from augsearch.policy.schema import Crop, Stage, Step, View
from augsearch.sizes import Size


@dataclass(frozen=True)
class Translator:
    target: Target
    definitions: Definitions
    channels: int
    size: Size
    """Of this view."""
    is_supervised: bool = False

    def transforms(self, view: View) -> list[Code]:
        """The crop, then the stages."""
        crop = self._with_mask(self._crop(view.crop), geometric=True)
        return [crop, *(code for stage in view.stages for code in self._stage(stage))]

    def _with_mask(self, transform: Call, *, geometric: bool) -> Call:
        return self.target.with_mask(transform, geometric=geometric) if self.is_supervised else transform

    def _crop(self, crop: Crop | None) -> Call:
        if crop is None:
            return self.target.resize(self.size)
        aspect = self.size[1] / self.size[0] if crop.relative_ratio else 1.0
        narrowest, widest = (end * aspect for end in crop.ratio)
        if all(map(math.isclose, (narrowest, widest), Crop().ratio)):
            return self.target.crop(self.size, scale=crop.scale)
        return self.target.crop(self.size, scale=crop.scale, ratio=(rounded(narrowest), rounded(widest)))

    def _stage(self, stage: Stage) -> list[Code]:
        choices = []
        for choice in stage:
            steps = [_unsigned(step) for step in choice.ops if operation(step.op).suits(self.channels)]
            if steps and choice.p > 0:
                choices.append((choice.p, self._choice(steps, choice.shuffle)))
        match choices:
            case []:
                return []
            case [(1, transforms)]:
                return list(transforms)
            case [(p, [transform])] if transform.keywords.get("p") == 1:
                return [transform.with_keywords(p=p)]
        return [self.target.one_of([(p, self._as_one(transforms)) for p, transforms in choices])]

    def _as_one(self, transforms: list[Call]) -> Call:
        return transforms[0] if len(transforms) == 1 else self.target.in_order(list(transforms))

    def _choice(self, steps: list[Step], shuffle: bool) -> list[Call]:
        if not shuffle or len(steps) == 1:
            return [self._step(step) for step in steps]
        ranges = {s.op: s.range for s in steps if s.op in JITTER and s.range and not s.random_sign}
        jitter = self.target.jitter(ranges, self.channels) if len(ranges) == len(steps) else None
        return [jitter or self.target.in_random_order([self._step(step) for step in steps])]

    def _step(self, step: Step) -> Call:
        if step.range is None or not step.random_sign:
            return self._operation(step.op, step.range)
        sides = (_negated(step.range), step.range)
        return self.target.one_of([(0.5, self._operation(step.op, side)) for side in sides])

    def _operation(self, name: str, magnitudes: Range | None) -> Call:
        return self._with_mask(self._form(name, magnitudes), geometric=operation(name).geometric)

    def _form(self, name: str, magnitudes: Range | None) -> Call:
        record = operation(name)
        if record.defined_in is not None:
            function = self.definitions.import_own(name, *record.defined_in)
            return self.target.own(function, magnitudes or (0.0, 0.0))
        if magnitudes is not None:
            if record.visible_pixels is not None:
                magnitudes = rounded(magnitudes[0] * min(self.size)), rounded(magnitudes[1] * min(self.size))
            transform = self.target.with_magnitude(name, magnitudes, self.channels)
        elif name in self.target.transforms:
            transform = call(self.target.transforms[name], p=1.0)
        else:
            transform = self.target.without_magnitude(name)
        named = (code for code in (transform.function, *transform.arguments) if isinstance(code, str))
        if not all(code.partition(".")[0] in self.definitions for code in named):
            raise InputError(
                f"The operation {name!r} has no form in {self.target.library}. Export to another library, "
                f"or leave it out with --set exclude={name}."
            )
        return transform


def _negated(magnitudes: Range) -> Range:
    return 0.0 - magnitudes[1], 0.0 - magnitudes[0]


def _unsigned(step: Step) -> Step:
    """The same draws without a random sign, where both signs make up one uniform range."""
    if step.range is None or not step.random_sign or (0 not in step.range and sum(step.range) != 0):
        return step
    most = max(map(abs, step.range))
    return step.model_copy(update={"range": (0.0 - most, most), "random_sign": False})
