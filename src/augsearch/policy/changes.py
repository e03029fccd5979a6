"""The changes that the closed form chooses among, and the policy that a weight for each of them makes."""

from collections.abc import Mapping
from dataclasses import dataclass

from augsearch.policy.operations import operation
from augsearch.policy.schema import Choice, Crop, Policy, Step, View
from augsearch.policy.space import SearchSpace

UNCHANGED = Policy(views=(View(count=2),))
_MOST_CROPPED, _LEAST_CROPPED = 0.92, 0.1
_LEAST_CHANCE = 0.05


@dataclass(frozen=True)
class Change:
    """One kind of augmentation.

    Attributes:
        name: What reports call it.
        steps: Its operations, unless it is a crop.
        cropped: The largest share of the image that it cuts away.
        chance: How often it applies at a weight of 1. A flip that always applied would teach two views nothing.
        usual: Its weight where no labels say otherwise.
    """

    name: str
    steps: tuple[Step, ...] = ()
    cropped: float = 0.0
    chance: float = 1.0
    usual: float = 0.5

    @property
    def always(self) -> Policy:
        crop = Crop(scale=(1 - self.cropped, 1)) if self.cropped else None
        stages = ((Choice(p=1, ops=self.steps),),) if self.steps else ()
        return Policy(views=(View(crop=crop, stages=stages),))


_CHANGES = (
    Change("mild crop", cropped=0.4),
    Change("tight crop", cropped=0.8),
    Change("flip", (Step(op="flip_x"),), chance=0.5),
    Change("quarter turns", (Step(op="rotate90"),)),
    Change("rotation", (Step(op="rotate", range=(0, 30), random_sign=True),), usual=0),
    Change(
        "brightness and contrast",
        (Step(op="brightness", range=(0.6, 1.4)), Step(op="contrast", range=(0.6, 1.4))),
    ),
    Change(
        "hue and saturation",
        (Step(op="saturation", range=(0.6, 1.4)), Step(op="hue", range=(0, 0.1), random_sign=True)),
    ),
    Change("grey", (Step(op="grey"),), chance=0.5, usual=0),
    Change("blur", (Step(op="blur", range=(0.005, 0.02)),)),
    Change("noise", (Step(op="noise", range=(0, 0.05)),)),
)


def changes_in(space: SearchSpace) -> list[Change]:
    """Within the user's exclusions and bounds, and with the user's own operations."""
    own = (
        Change(each.name, (each.step(each.low, each.high),), usual=0)
        for each in space.operations
        if operation(each.name).is_own
    )
    # As in the designs, whoever rules out other orientations means quarter turns too.
    is_upright = not {"flip_y", "rotate"}.isdisjoint(space.dropped) or "rotate" in space.bounds
    allowed: dict[Policy, Change] = {}
    for change in (*_CHANGES, *own):
        (view,) = (policy := space.bounded(space.restrict(change.always))).views
        steps = view.stages[0][0].ops if view.stages else ()
        cropped = 1 - view.crop.scale[0] if view.crop else 0
        if (steps or cropped) and not (is_upright and change.name == "quarter turns"):
            allowed.setdefault(policy, Change(change.name, steps, cropped, change.chance, change.usual))
    return list(allowed.values())


def policy_of(weights: Mapping[Change, float], space: SearchSpace) -> Policy:
    """Two views that scatter features about as the changes do together, at these weights from 0 to 1."""
    cropped = min(sum(weight * change.cropped for change, weight in weights.items()), _MOST_CROPPED)
    crop = Crop(scale=(round(1 - cropped, 2), 1)) if cropped >= _LEAST_CROPPED else None
    chances = {change: round(weight * change.chance, 2) for change, weight in weights.items() if change.steps}
    stages = tuple((Choice(p=p, ops=each.steps),) for each, p in chances.items() if p >= _LEAST_CHANCE)
    return space.bounded(Policy(views=(View(count=2, crop=crop, stages=stages),)))


def changes_nothing(policy: Policy) -> bool:
    return all(view.crop is None and not view.stages and view.relative_size == 1 for view in policy.views)
