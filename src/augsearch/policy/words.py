"""A policy in plain words."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from augsearch.policy.operations import operation, operations

if TYPE_CHECKING:
    from augsearch.policy.schema import Choice, Step, View


_MOST_NAMED = 4


def describe_views(views: Sequence[View], lines_for_a_stage: int | None = None) -> list[str]:
    """A line for each kind of view, then one for each choice. "or" joins the choices of a stage.

    Where a stage has more choices than `lines_for_a_stage`, its last line stands for the rarest. Heads come
    last, unless one head compares all views.
    """
    lines = []
    for view, alike in itertools.groupby(views, key=lambda view: view.model_copy(update={"count": 1})):
        lines.append(_view(view, sum(each.count for each in alike)))
        for stage in view.stages:
            likeliest_first = sorted((c for c in stage if c.p > 0 and c.ops), key=lambda choice: -choice.p)
            phrases = [describe_choice(choice) for choice in likeliest_first]
            if lines_for_a_stage is not None and len(phrases) > lines_for_a_stage:
                rare = likeliest_first[lines_for_a_stage - 1 :]
                chance = _number(100 * sum(choice.p for choice in rare))
                phrases[-len(rare) :] = [f"{chance}%: one of {len(rare)} other choices"]
            lines += [("    or " if rank else "  ") + phrase for rank, phrase in enumerate(phrases)]
    return lines + _heads(positions_by_head(views), sum(view.count for view in views))


def part_in_words(part: str) -> str:
    """A part that an ablation names. An operation's phrase is clearer than its name, unless it needs a magnitude."""
    phrases = {each.name: each.phrase for each in operations() if not each.has_magnitude}
    names = [phrases.get(name, name) for name in part.split(", ")]
    if len(names) > _MOST_NAMED:
        names[_MOST_NAMED - 1 :] = [f"{len(names) - _MOST_NAMED + 1} more operations"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def positions_by_head(views: Sequence[View]) -> dict[str, tuple[int, ...]]:
    """In the order of the heads' names. An entry takes as many positions as its count."""
    each_view = [view.heads for view in views for _ in range(view.count)]
    return {
        name: tuple(position for position, heads in enumerate(each_view) if name in heads)
        for name in sorted(set().union(*each_view))
    }


def _heads(heads: Mapping[str, Sequence[int]], count: int) -> list[str]:
    if len(heads) == 1:
        return []
    compares = (f'  "{name}" compares {_some(positions, count)}' for name, positions in heads.items())
    return [f"{len(heads)} projection heads, each with its own loss", *compares]


def _some(positions: Sequence[int], count: int) -> str:
    *others, last = (position + 1 for position in positions)
    if len(positions) == count:
        return "both views" if count == 2 else f"all {count} views"
    if last == len(positions):
        return f"the first {last} views"
    return f"views {', '.join(map(str, others))} and {last}"


def _view(view: View, copies: int) -> str:
    count = "1 view" if copies == 1 else f"{copies} views"
    size = "" if view.relative_size == 1 else f" at {view.relative_size:.0%} size"
    if view.crop is None:
        return f"{count}{size} of the whole image"
    return f"{count}{size} cropped to {_span(*view.crop.scale, percent=True)} of the image"


def describe_choice(choice: Choice) -> str:
    chance = "always" if choice.p == 1 else f"{_number(100 * choice.p)}%"
    order = ", in random order" if choice.shuffle and len(choice.ops) > 1 else ""
    return f"{chance}: {', '.join(_step(step) for step in choice.ops)}{order}"


def _step(step: Step) -> str:
    record = operation(step.op)
    if step.range is None:
        return record.phrase
    low, high = step.range
    is_up_to = (step.random_sign and low == 0) or low == -high != 0
    amount, percent = (
        f"up to {_span(high, high, percent=as_percent)}" if is_up_to else _span(low, high, percent=as_percent)
        for as_percent in (False, True)
    )
    either_way = " either way" if is_up_to or step.random_sign else ""
    return record.phrase.format(amount=amount, percent=percent, unit=record.unit) + either_way


def _span(low: float, high: float, *, percent: bool) -> str:
    first, last = (_number(100 * end if percent else end) for end in (low, high))
    return (first if first == last else f"{first} to {last}") + ("%" if percent else "")


def _number(value: float) -> str:
    """Three significant digits from 1 up and two below, never in scientific notation above 0.0001."""
    return f"{float(f'{value:.3g}' if abs(value) >= 1 else f'{value:.2g}'):g}"
