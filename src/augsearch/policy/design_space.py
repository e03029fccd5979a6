"""The designs that a search may try, given the method, the encoder, the data and the user's exclusions."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from augsearch.policy.designs import CHOICES, SINGLE, Design
from augsearch.policy.operations import operation
from augsearch.policy.rewrites import with_crops_on
from augsearch.policy.schema import Policy
from augsearch.policy.space import SearchSpace, without


@dataclass(frozen=True)
class DesignSpace:
    space: SearchSpace

    def policy(self, design: Design) -> Policy:
        space, policy = self.space, self._allowed(design)
        if 2 not in space.kept_views:
            policy = with_crops_on(policy, space.base)
        return policy

    def nearest(self, design: Design) -> Design:
        """The design of this space that stands for `design`. One whose views cannot be had becomes a pair."""
        design = design if design.layout in self.space.layouts else design.as_pair()
        changes = {name: first[getattr(design, name)] for name, first in self._equivalents.items()}
        return replace(design, **changes).canonical()

    def random(self, rng: np.random.Generator) -> Design:
        drawn = {name: values[rng.integers(len(values))] for name, values in self.choices.items()}
        return Design(**drawn).canonical()

    def neighbours(self, design: Design) -> Iterator[Design]:
        """Those that differ from `design` in one choice."""
        changed = (
            replace(design, **{name: value}).canonical()
            for name, values in self.choices.items()
            for value in values
        )
        return (each for each in dict.fromkeys(changed) if each != design)

    @cached_property
    def choices(self) -> dict[str, tuple[Any, ...]]:
        """`CHOICES`, without the values that cannot be had or that give the same policy as an earlier one."""
        distinct = {name: tuple(dict.fromkeys(first.values())) for name, first in self._equivalents.items()}
        return {"layout": self.space.layouts} | distinct

    @cached_property
    def _equivalents(self) -> dict[str, dict[Any, Any]]:
        """By choice and value, the first value with the same effect: on grey images, half colour is light colour."""
        # Every choice that can have an effect has one on this design.
        telling = Design(SINGLE if SINGLE in self.space.layouts else "local", colour="full")
        equivalents = {}
        for name in CHOICES.keys() - {"layout"}:
            first: dict[Policy, Any] = {}
            equivalents[name] = {
                value: first.setdefault(self._allowed(replace(telling, **{name: value})), value)
                for value in CHOICES[name]
            }
        return {name: equivalents[name] for name in CHOICES if name in equivalents}

    def _allowed(self, design: Design) -> Policy:
        space = self.space
        # Quarter turns would put images on their heads behind the back of someone who has ruled that out.
        is_upright = {"flip_y", "rotate"} & space.dropped.keys() or "rotate" in space.bounds
        barred = {"rotate90": is_upright, "erase": operation("erase").is_own}
        policy = without(design.policy(), [name for name in barred if barred[name]])
        return space.bounded(space.restrict(policy))
