"""The search space: what strategies may draw from, given the data and the user's exclusions and bounds."""

from collections.abc import Container, Iterable, Mapping, Sequence

from pydantic import BaseModel, ConfigDict

from augsearch.errors import InputError, unknown_name
from augsearch.policy.designs import PAIR
from augsearch.policy.operations import Operation, operation, operations
from augsearch.policy.pipeline import Pipeline
from augsearch.policy.rewrites import first_view, on_views_of
from augsearch.policy.schema import Choice, Crop, Policy, Stage, Step, View
from augsearch.policy.view_counts import ONE_VIEW, TWO_VIEWS, ViewCounts


class SearchOperation(BaseModel):
    """An operation with the magnitudes that a search may give it: `low` and `high` are 0 if it has none."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    has_magnitude: bool
    low: float
    high: float
    neutral: float
    anchor: float | None
    """The end of its range that an anchored search keeps fixed; with None it chooses both ends."""
    signed: bool
    """`low` and `high` bound the size of the magnitude, and each image draws the sign."""

    def step(self, one_end: float, other_end: float) -> Step:
        """This operation between two magnitudes, in either order, rounded to read well in a file."""
        if not self.has_magnitude:
            return Step(op=self.name)
        ends = sorted(float(f"{end:.4g}") for end in (one_end, other_end))
        return Step(op=self.name, range=_clipped(ends, (self.low, self.high)), random_sign=self.signed)


class SearchSpace(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    operations: tuple[SearchOperation, ...]
    base: Policy
    """The standard policy's views with only the crop and the flip. Searched stages come after these."""
    dropped: dict[str, str]
    """Why each operation (or "crop") may not be used: the user excluded it, or the data cannot take it."""
    untested: dict[str, str]
    """Why each allowed operation is not searched: it is too fine to show at the search's size."""
    bounds: dict[str, tuple[float, float]] = {}
    """As the user gave them."""
    kept_views: ViewCounts = TWO_VIEWS
    """A policy with any other number of views is laid over `base`."""
    layouts: tuple[str, ...] = (PAIR,)
    """Those of the designs' `LAYOUTS` that the method, the encoder and the setting `views` allow."""

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(searched.name for searched in self.operations)

    def only(self, names: Iterable[str]) -> "SearchSpace":
        """The same space with just those of `names` that it holds, and the user's own."""
        wanted = [operation(name).name for name in names]
        kept = tuple(each for each in self.operations if each.name in wanted or operation(each.name).is_own)
        if not kept:
            raise InputError(f"None of {', '.join(wanted)} is left to search. Exclude fewer operations.")
        return self.model_copy(update={"operations": kept})

    def policy(self, stages: Iterable[Sequence[Choice]]) -> Policy:
        """The base with `stages` after each view's own. Empty stages are left out."""
        added = tuple(tuple(stage) for stage in stages if stage)
        return Policy(
            views=tuple(View(**dict(view) | {"stages": view.stages + added}) for view in self.base.views)
        )

    def restrict(self, policy: Policy) -> Policy:
        """`policy` without what is dropped. The probability of a choice left empty goes to "do nothing".

        A pipeline runs as it is, so only its translation loses anything.
        """
        rest = without(policy, self.dropped)
        return policy.with_views(rest.views) if isinstance(policy, Pipeline) else rest

    def fitted(self, policy: Policy) -> Policy:
        """`policy` as the method can train on it here: on views that it takes, without what is dropped."""
        return self.restrict(on_views_of(policy, self.base, self.kept_views))

    def bounded(self, policy: Policy) -> Policy:
        """`policy` with its magnitudes and its crop cut to the user's bounds."""
        searched = {each.name: each for each in self.operations if each.name in self.bounds}

        def cut(step: Step) -> Step:
            if step.op not in self.bounds or step.range is None:
                return step
            low, high = step.range
            if step.op in searched and searched[step.op].signed:
                smaller, larger = sorted((abs(low), abs(high)))
                return searched[step.op].step(0 if low < 0 < high else smaller, larger)
            ends = (-high, high) if step.random_sign else step.range
            return Step(op=step.op, range=_clipped(ends, self.bounds[step.op]))

        def cut_stage(stage: Stage) -> Stage:
            return tuple(choice.model_copy(update={"ops": tuple(map(cut, choice.ops))}) for choice in stage)

        def cut_view(view: View) -> View:
            crop = _rescaled(view.crop, self.bounds.get("crop"), clip=True)
            return view.model_copy(update={"crop": crop, "stages": tuple(map(cut_stage, view.stages))})

        return policy.model_copy(update={"views": tuple(map(cut_view, policy.views))})


def build_space(
    *,
    standard: Policy,
    channels: int,
    grey: bool,
    size: tuple[int, int],
    exclude: Sequence[str],
    bounds: Mapping[str, tuple[float, float]],
    kept_views: ViewCounts = TWO_VIEWS,
) -> SearchSpace:
    """The space around a method's `standard` policy, for views of `size` (height, width).

    Both `exclude` and `bounds` may name "crop", whose bounds limit the share of the area that a crop keeps.
    Bounding an operation that is not searched by default adds it to the space.
    """
    valid = ["crop", *(record.name for record in operations())]
    for name in (*exclude, *bounds):
        if name not in valid:
            raise unknown_name("operation", name, valid)
    for name, ends in bounds.items():
        _check_bounds(name, ends)

    dropped = {r.name: reason for r in operations() if (reason := _why_unsuited(r, channels, grey))}
    dropped |= dict.fromkeys(exclude, "excluded by the settings")
    allowed = [
        _searched(record, bounds.get(record.name), size)
        for record in operations()
        if record.name not in dropped and (record.searched or record.name in bounds)
    ]
    untested = {s.name: f"too fine to show at {size[0]}x{size[1]}" for s in allowed if _too_fine(s, size)}
    views = (first_view(standard) if kept_views == ONE_VIEW else standard).views
    base = Policy(views=tuple(_base_view(view, bounds.get("crop")) for view in views))
    return SearchSpace(
        operations=tuple(searched for searched in allowed if searched.name not in untested),
        base=without(base, dropped),
        dropped=dropped,
        untested=untested,
        bounds=dict(bounds),
        kept_views=kept_views,
    )


def _check_bounds(name: str, ends: tuple[float, float]) -> None:
    low, high = ends
    if name == "crop":
        if not 0 < low <= high <= 1:
            raise InputError(
                "The bounds of crop are shares of the image's area, above 0 and at most 1, lower first, "
                f"such as [0.5, 1]; got {list(ends)}."
            )
        return
    record = operation(name)
    if not record.has_magnitude:
        raise InputError(f"{name} has no magnitude to bound. To do without it, exclude it.")
    lowest, highest = record.bounds
    if not lowest <= low <= high <= highest:
        raise InputError(
            f"The bounds of {name} must lie from {lowest:g} to {highest:g} ({record.unit}), lower first; "
            f"got {list(ends)}."
        )


def _why_unsuited(record: Operation, channels: int, grey: bool) -> str | None:
    if (grey or channels == 1) and record.needs:
        return "the images are grey"
    if not record.suits(channels):
        return f"it needs 3 channels, and the images have {channels}"
    return None


def _searched(
    record: Operation, bounds: tuple[float, float] | None, size: tuple[int, int]
) -> SearchOperation:
    low, high = bounds or record.search_range
    if record.visible_pixels and bounds is None:
        high = min(max(high, record.visible_pixels[1] / min(size)), record.bounds[1])
    if record.signed and low == -high:
        low = 0.0
    return SearchOperation(
        name=record.name,
        has_magnitude=record.has_magnitude,
        low=low,
        high=high,
        neutral=record.neutral,
        anchor=None if record.anchor is None else min(max(record.anchor, low), high),
        signed=record.signed and low >= 0,
    )


def _too_fine(searched: SearchOperation, size: tuple[int, int]) -> bool:
    record = operation(searched.name)
    is_faint = record.visible_pixels is not None and searched.high * min(size) < record.visible_pixels[0]
    return is_faint or min(size) < record.smallest_side


def _base_view(view: View, scale_bounds: tuple[float, float] | None) -> View:
    flips = [s for s in view.stages if s and all(step.op == "flip_x" for choice in s for step in choice.ops)]
    # A full-size view takes the bounds as they are; a small one keeps what it can of its own range.
    crop = _rescaled(view.crop, scale_bounds, clip=view.relative_size < 1)
    return view.model_copy(update={"crop": crop, "stages": tuple(flips)})


def _rescaled(crop: Crop | None, bounds: tuple[float, float] | None, *, clip: bool) -> Crop | None:
    if crop is None or bounds is None:
        return crop
    scale = _clipped(crop.scale, bounds) if clip else tuple(map(float, bounds))
    return crop.model_copy(update={"scale": scale})


def _clipped(ends: Iterable[float], bounds: tuple[float, float]) -> tuple[float, float]:
    low, high = (min(max(end, bounds[0]), bounds[1]) for end in ends)
    return low, high


def without(policy: Policy, dropped: Container[str]) -> Policy:
    """`policy` without the operations named in `dropped`, which may also name "crop"."""

    def kept(choice: Choice) -> Choice:
        return choice.model_copy(update={"ops": tuple(step for step in choice.ops if step.op not in dropped)})

    def thinned(view: View) -> View:
        stages = (tuple(choice for choice in map(kept, stage) if choice.ops) for stage in view.stages)
        crop = None if "crop" in dropped else view.crop
        return view.model_copy(update={"crop": crop, "stages": tuple(filter(None, stages))})

    return policy.model_copy(update={"views": tuple(map(thinned, policy.views))})
