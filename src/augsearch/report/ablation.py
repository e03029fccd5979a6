"""What each part of the found policy, and of the user's baseline, is worth."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from augsearch.analysis.history import History
from augsearch.policy.words import part_in_words
from augsearch.report.blocks import NO_DATA, Block, Figure, Section, Table, number
from augsearch.report.charts import GREY, PALE_BLUE, chart, mark_no_data, name_long_rows, wrapped_height
from augsearch.report.sentences import metric_name
from augsearch.runs.records import Part
from augsearch.wording import counted

_ANCHOR, _TITLE = "parts", "Which parts matter"
_HEADING = "What each part is worth"
_IN_ITS_PLACE = {
    "the many views": ' Without "the many views", two full-size views were used.',
    "the separate heads": ' Without "the separate heads", one head compared all views.',
}


def ablation_section(history: History) -> Section:
    result, blocks = history.result, list[Block]()
    if result.parts:
        blocks += _measured(history, result.parts, "The found policy", _HEADING)
    else:
        blocks.append(_why_none(history))
    if result.baseline_parts:
        blocks += _measured(
            history, result.baseline_parts, "Your baseline", "What each part of yours is worth"
        )
        blocks.append(_removals(history))
    return Section(_ANCHOR, _TITLE, blocks)


def _removals(history: History) -> str:
    if not history.record.verdict.removals:
        return "No part seemed worth leaving out, so the verdict tests your baseline only as it is."
    return (
        "The part that was worth least was left out, and the rest were measured again to choose a second one. Your "
        "baseline was then tested without those parts, on fresh seeds and test images: see the scores above."
    )


def _measured(history: History, measured: Sequence[Part], whose: str, heading: str) -> list[Block]:
    parts = sorted(measured, key=lambda part: (part.worth is None, -(part.worth or 0)))
    metric = f"validation {metric_name(history.result.metric)}"
    introduction = (
        f"{whose} was trained again with one part left out at a time. A part's worth is how many points of {metric} "
        "were lost without it. Below 0, the policy did better without the part. One part can make up for another, so "
        "the worths need not add up."
    )
    introduction += "".join(_IN_ITS_PLACE.get(part.name, "") for part in parts)
    rows = [
        [
            part_in_words(part.name),
            number(part.worth, "+.1f"),
            ", ".join(number(each, "+.1f") for each in part.per_seed) or NO_DATA,
            f"{part.steps:,}",
        ]
        for part in parts
    ]
    table = Table(["Part", "Worth", "Each seed", "Steps"], rows, caption=f"Worths are in points of {metric}.")
    return [introduction, [_chart(parts, heading)], table]


def _why_none(history: History) -> str:
    if not history.has_scores:
        return f"{_HEADING} was not measured. That needs labels, and --set parts=true."
    asked = history.settings.get("parts")
    if asked or (asked is None and history.result.rungs):
        return "The found policy has no part that could be left out."
    heading = "What each part of the found policy is worth" if history.result.baseline_parts else _HEADING
    return f"{heading} was not measured. To measure it, search with --set parts=true."


def _chart(parts: Sequence[Part], heading: str) -> Figure:
    known = [(row, part.worth) for row, part in enumerate(parts) if part.worth is not None]
    seeds = [(loss, row) for row, part in enumerate(parts) for loss in part.per_seed]
    caption = f"This rests on {counted(len(seeds), 'pair')} of trainings, with and without a part."
    if not known:
        return Figure(heading, None, caption)
    names = [part_in_words(part.name) for part in parts]

    def draw(axes: Axes) -> None:
        axes.use_sticky_edges = False
        axes.barh(
            [row for row, _ in known], [worth for _, worth in known], 0.6, color=PALE_BLUE, label="mean"
        )
        axes.plot(*zip(*seeds, strict=True), "o", color="black", mfc="none", label="one seed")
        axes.axvline(0, color=GREY, lw=1)
        for row, part in enumerate(parts):
            if part.worth is None:
                mark_no_data(axes, row)
        name_long_rows(axes, names)
        axes.set_xlabel("points lost without it")

    if any(len(part.per_seed) > 1 for part in parts):
        caption += " If the rings of a part lie on both sides of 0, it may be worth nothing."
    else:
        caption += " One seed cannot tell a small worth from noise."
    return chart(heading, caption, draw, wrapped_height(names))
