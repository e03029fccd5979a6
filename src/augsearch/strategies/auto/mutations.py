"""Changes to one operation of any policy, and numbers that say how much of each operation a policy holds."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from numpy.typing import NDArray

from augsearch.policy.operations import operation, operations
from augsearch.policy.schema import Choice, Policy, Stage, Step, View
from augsearch.policy.space import SearchOperation, SearchSpace, without
from augsearch.policy.words import describe_choice
from augsearch.strategies.auto.surrogate import ramps

CROP = "crop"
STRENGTHS = (0.12, 0.3, 0.6, 1.0)
"""Shares of the way from an operation's neutral value to the ends of its range."""
SMALLEST_CROPS = (0.8, 0.6, 0.4, 0.25, 0.15, 0.08, 0.04)
_CHANCES, _CHANCES_WITHOUT_MAGNITUDE = (0.3, 0.8), (0.2, 0.5)

Profile = NDArray[np.float64]


@dataclass(frozen=True, order=True)
class Mutation:
    """Replaces whatever a policy does with one operation. With no chance, it removes the operation."""

    name: str
    chance: float = 0.0
    strength: float = 0.0
    """For the crop, the smallest share of the image that it keeps."""
    views: tuple[int, ...] = ()
    """The entries of the policy's `views` that it changes, from 0. Empty for all."""

    def words(self, space: SearchSpace) -> str:
        """With the magnitudes that the changed policy's own description gives."""
        where = "".join(f" in views of kind {index + 1}" for index in self.views)
        if self.name == CROP:
            return f"large crops of at least {self.strength:.0%}{where}"
        if not self.chance:
            return f"no {self.name}{where}"
        (choice,) = _stage(self, next(each for each in space.operations if each.name == self.name))
        return describe_choice(choice) + where


def possible_mutations(policy: Policy, space: SearchSpace) -> list[Mutation]:
    """Where a head compares some views for their true colours, those views keep them."""
    mutations = []
    if any(view.crop and view.relative_size >= 1 for view in policy.views):
        low, high = space.bounds.get(CROP, (0, 1))
        shares = dict.fromkeys(min(max(share, low), high) for share in SMALLEST_CROPS)
        mutations += [Mutation(CROP, 1, share) for share in shares]
    free = _free_entries(policy)
    for each in space.operations:
        levels = (
            product(_CHANCES, STRENGTHS) if each.has_magnitude else product(_CHANCES_WITHOUT_MAGNITUDE, [1.0])
        )
        views = () if operation(each.name).geometric or len(free) == len(policy.views) else free
        mutations += [Mutation(each.name, *level, views) for level in ((0.0, 0.0), *levels)]
    return mutations


def _free_entries(policy: Policy) -> tuple[int, ...]:
    """Those that the fewest heads compare."""
    fewest = min(len(view.heads) for view in policy.views)
    return tuple(index for index, view in enumerate(policy.views) if len(view.heads) == fewest)


def mutated(policy: Policy, mutations: Iterable[Mutation], space: SearchSpace) -> Policy:
    """The order of `mutations` does not matter: new stages go last, in the operations' own order, and a mutation that
    names its views wins over one for all."""
    searched, ordered = (
        {each.name: each for each in space.operations},
        sorted(mutations, key=lambda each: each.views),
    )

    def changed(index: int) -> View:
        by_name = {each.name: each for each in ordered if index in each.views or not each.views}
        crop = by_name.pop(CROP, None)
        view = without(policy, by_name).views[index]
        chosen = (by_name[record.name] for record in operations() if record.name in by_name)
        added = tuple(_stage(each, searched[each.name]) for each in chosen if each.chance)
        box = view.crop
        if crop is not None and box is not None and (view.relative_size >= 1 or crop.views):
            box = box.model_copy(update={"scale": (min(crop.strength, box.scale[1]), box.scale[1])})
        return view.model_copy(update={"crop": box, "stages": view.stages + added})

    return Policy(views=tuple(map(changed, range(len(policy.views)))))


def _stage(mutation: Mutation, searched: SearchOperation) -> Stage:
    neutral = _neutral(searched)
    ends = (neutral + mutation.strength * (end - neutral) for end in (searched.low, searched.high))
    return (Choice(p=mutation.chance, ops=(searched.step(*ends),)),)


def block_of(mutation: Mutation, space: SearchSpace) -> Profile:
    """What `profile` says of the mutation's operation, in any policy that has it."""
    return profile(mutated(space.base, [replace(mutation, views=())], space), space)[mutation.name]


def profile(policy: Policy, space: SearchSpace) -> dict[str, Profile]:
    """For the crop and each operation, how far it reaches into each stretch of strengths, times how often it acts."""
    smallest = next((view.crop.scale[0] for view in policy.views if view.crop), 1)
    profiles = {CROP: ramps(-math.log(smallest), [-math.log(share) for share in SMALLEST_CROPS])}
    free = [policy.views[index] for index in _free_entries(policy)]
    views = sum(view.count for view in free)
    for searched in space.operations:
        uses = [
            (choice.p * view.count / views, _strength(step, searched))
            for view in free
            for stage in view.stages
            for choice in stage
            for step in choice.ops
            if step.op == searched.name
        ]
        total = sum(chance for chance, _ in uses)
        strength = sum(chance * strength for chance, strength in uses) / total if total else 0.0
        reach = ramps(strength, (0, *STRENGTHS)) if searched.has_magnitude else np.ones(1)
        # A pair of views learns an invariance when either of them is changed.
        either = 1 - (1 - min(total, 1)) ** 2
        profiles[searched.name] = np.append(either * reach, 2 * either * (1 - either) * reach.mean())
    return profiles


def _neutral(searched: SearchOperation) -> float:
    return min(max(searched.neutral, searched.low), searched.high)


def _strength(step: Step, searched: SearchOperation) -> float:
    """That of the mutation whose magnitudes lie as far from neutral, in the mean square."""
    if step.range is None:
        return 1.0

    def distance(low: float, high: float) -> float:
        low, high = low - _neutral(searched), high - _neutral(searched)
        return math.sqrt((low * low + low * high + high * high) / 3)

    return distance(*step.range) / (distance(searched.low, searched.high) or 1)
