"""Policies made from other policies."""

import itertools
from collections.abc import Iterable

from pydantic_core import to_jsonable_python

from augsearch.console import note
from augsearch.policy.pipeline import Pipeline
from augsearch.policy.presets import preset_names
from augsearch.policy.schema import ALL, Policy, Stage, View, names_heads, preset
from augsearch.policy.view_counts import ONE_VIEW, ViewCounts


def with_origin(policy: Policy, **fields: object) -> Policy:
    """The same policy with `fields` added to its origin."""
    added = to_jsonable_python(fields, inf_nan_mode="null")
    return policy.model_copy(update={"origin": policy.origin | added})


def laid_over(policy: Policy, other: Policy) -> Policy:
    """The stages of `policy` on the counts, sizes and crops of `other`'s views.

    The n-th view gets the policy's n-th view's stages, or its last view's if it has fewer. If the policy names
    heads, they come along with the stages.
    """
    carried = ("stages", "heads") if names_heads(policy) else ("stages",)
    own = [{name: getattr(view, name) for name in carried} for view in _each_view(policy)]
    remaining = itertools.chain(own, itertools.repeat(own[-1]))
    views = [
        view.model_copy(update={"count": len(list(run)), **fields})
        for view in other.views
        for fields, run in itertools.groupby(itertools.islice(remaining, view.count))
    ]
    return Policy(views=tuple(views), origin=policy.origin)


def on_views_of(policy: Policy, standard: Policy, kept: ViewCounts) -> Policy:
    """As it is if its number of views is one that the method keeps, and otherwise laid over `standard`.

    The large views keep the policy's crops. Only a preset with several views takes the method's, as the papers do.
    """
    wanted, given = (len(_each_view(each)) for each in (standard, policy))
    if given in kept:
        return policy
    if isinstance(policy, Pipeline):
        return _called_for(policy, standard)
    if kept == ONE_VIEW:
        if len(policy.views) > 1:
            note(f"Supervised training takes one view, so it gets the first of the policy's {given}.")
        return first_view(policy)
    if given > 1 and _has_a_presets_crops(policy):
        return laid_over(policy, standard)
    small = sum(not _is_large(view, standard) for view in _each_view(standard))
    others = f", and the {small} small ones take the method's" if small else ""
    note(
        f"The method needs {wanted} views, and the policy has {given}. "
        f"The large views keep the policy's crop{others}."
    )
    return with_crops_on(policy, standard)


def _called_for(pipeline: Pipeline, standard: Policy) -> Pipeline:
    """Called again and again until it has given the standard's views, at their sizes. Each keeps its own crop."""
    own = itertools.cycle(_each_view(pipeline))
    views = (
        next(own).model_copy(update={"relative_size": each.relative_size}) for each in _each_view(standard)
    )
    return pipeline.with_views(merged(views))


def first_view(policy: Policy) -> Policy:
    """At full size, since a classifier is judged on images of that size."""
    view = policy.views[0].model_copy(update={"count": 1, "relative_size": 1.0, "heads": (ALL,)})
    return Policy(views=(view,), origin=policy.origin)


def with_crops_on(policy: Policy, other: Policy) -> Policy:
    """`laid_over`, where the large views also take the crops of the policy's large views."""
    laid = laid_over(policy, other)
    crops = [view.crop for view in _each_view(policy) if _is_large(view, policy)]
    views = [
        view.model_copy(update={"crop": crops[min(number, len(crops) - 1)]})
        if _is_large(view, laid)
        else view
        for number, view in enumerate(_each_view(laid))
    ]
    return Policy(views=merged(views), origin=policy.origin)


def is_pair(policy: Policy) -> bool:
    """Whether it gives two views of one size to one head, as most training loops expect."""
    views = _each_view(policy)
    return len(views) == 2 and views[0].relative_size == views[1].relative_size and len(policy.heads) == 1


def as_pair(policy: Policy) -> Policy:
    """Two full-size views with the stages of its first and its last, and a crop that spans all of its own."""
    views, crops = _each_view(policy), [view.crop for view in policy.views if view.crop]
    smallest = min((each.scale[0] for each in crops), default=1)
    crop = crops[0].model_copy(update={"scale": (smallest, 1.0)}) if crops else None
    return Policy(views=merged(View(crop=crop, stages=view.stages) for view in (views[0], views[-1])))


def merged(each_view: Iterable[View]) -> tuple[View, ...]:
    """Single views as entries, with a count for neighbours that are alike."""
    return tuple(
        view.model_copy(update={"count": len(list(run))}) for view, run in itertools.groupby(each_view)
    )


def _each_view(policy: Policy) -> list[View]:
    return [view.model_copy(update={"count": 1}) for view in policy.views for _ in range(view.count)]


def _is_large(view: View, policy: Policy) -> bool:
    return view.relative_size == max(each.relative_size for each in policy.views)


def _has_a_presets_crops(policy: Policy) -> bool:
    """Not if a search chose the preset, or someone has edited its crops."""
    name = policy.origin.get("preset")
    if not isinstance(name, str) or name not in preset_names() or "strategy" in policy.origin:
        return False
    return [view.crop for view in policy.views] == [view.crop for view in preset(name).views]


def argmax(policy: Policy) -> Policy:
    """Each stage keeps only its likeliest choice, at its own probability; or none, if "do nothing" is likelier."""
    if isinstance(policy, Pipeline):
        return policy

    def likeliest(stages: tuple[Stage, ...]) -> tuple[Stage, ...]:
        tops = ((max(stage, key=lambda c: c.p), 1 - sum(c.p for c in stage)) for stage in stages if stage)
        return tuple((top,) for top, nothing in tops if top.p >= nothing)

    views = tuple(view.model_copy(update={"stages": likeliest(view.stages)}) for view in policy.views)
    return Policy(views=views, origin=policy.origin)
