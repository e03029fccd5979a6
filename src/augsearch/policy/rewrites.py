"""Policies made from other policies."""

import itertools

from pydantic_core import to_jsonable_python

from augsearch.policy.schema import Policy, Stage


def with_origin(policy: Policy, **fields: object) -> Policy:
    """The same policy with `fields` added to its origin."""
    added = to_jsonable_python(fields, inf_nan_mode="null")
    return Policy(views=policy.views, origin=policy.origin | added)


def laid_over(policy: Policy, other: Policy) -> Policy:
    """The stages of `policy` on the counts, sizes and crops of `other`'s views.

    The n-th view gets the policy's n-th view's stages, or its last view's if it has fewer.
    """
    own = [view.stages for view in policy.views for _ in range(view.count)]
    remaining = itertools.chain(own, itertools.repeat(own[-1]))
    views = [
        view.model_copy(update={"count": len(list(run)), "stages": stages})
        for view in other.views
        for stages, run in itertools.groupby(itertools.islice(remaining, view.count))
    ]
    return Policy(views=tuple(views), origin=policy.origin)


def on_views_of(policy: Policy, standard: Policy) -> Policy:
    """As it is if a method with the views of `standard` can train on it, and otherwise laid over those."""
    wanted, given = (sum(view.count for view in each.views) for each in (standard, policy))
    is_multi_crop = wanted > 2
    return laid_over(policy, standard) if (given <= 2 if is_multi_crop else given != 2) else policy


def argmax(policy: Policy) -> Policy:
    """Each stage keeps only its likeliest choice, at its own probability; or none, if "do nothing" is likelier."""

    def likeliest(stages: tuple[Stage, ...]) -> tuple[Stage, ...]:
        tops = ((max(stage, key=lambda c: c.p), 1 - sum(c.p for c in stage)) for stage in stages if stage)
        return tuple((top,) for top, nothing in tops if top.p >= nothing)

    views = tuple(view.model_copy(update={"stages": likeliest(view.stages)}) for view in policy.views)
    return Policy(views=views, origin=policy.origin)
