"""The closed form in a report: what each change does to the encoder's features, and whether ignoring it helps."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas

from augsearch.analysis.history import History
from augsearch.report.blocks import Block, Figure, Section, Table
from augsearch.report.charts import BLUE, GREY, PALE_BLUE, height_for, name_rows, panels
from augsearch.runs.records import Effect

_BAR_IN_ERRORS = 2


def changes_section(history: History) -> Section:
    effects = sorted(history.result.effects, key=lambda each: -each.gain)
    blocks: list[Block] = [*history.result.notes]
    if effects:
        rows = [
            [
                each.name,
                f"{each.scatter:.0%}",
                f"{each.gain:+z.1f}%",
                f"{each.standard_errors:+z.1f}",
                f"{each.weight:.2f}",
            ]
            for each in effects
        ]
        blocks += [
            "Views of each change were encoded once. The closed form damps the directions in which a change moves "
            "the features, so that the encoder ignores it. That helps if the change says nothing of the labels, and "
            "hurts if it hides them. Each change got a weight from that evidence, and the weights make the policy.",
            [_chart(effects)],
            Table(["Change", "Moves features by", "Error saved", "In standard errors", "Weight"], rows),
        ]
    return Section("search", "Search", blocks)


def changes_methods(history: History) -> list[str]:
    if not history.result.effects:
        return [
            "There were no labels to search with, so the augmentation policy was augsearch's default one."
        ]
    return [
        f"The augmentation policy was made from {len(history.result.effects)} changes, each weighted by how much "
        "suppressing it lowered a ridge probe's error on left-out training and validation labels."
    ]


def _chart(effects: Sequence[Effect]) -> Figure:
    rows = range(len(effects))

    def draw(canvas: Canvas) -> None:
        left: Axes
        right: Axes
        left, right = canvas.subplots(1, 2, sharey=True, width_ratios=(2, 3))
        left.barh(rows, [100 * each.scatter for each in effects], 0.6, color=PALE_BLUE)
        name_rows(left, [each.name for each in effects])
        left.locator_params(axis="x", nbins=3)
        left.set_xlabel("moves features, %")
        errors = [
            _BAR_IN_ERRORS * abs(e.gain / e.standard_errors) if e.standard_errors else 0 for e in effects
        ]
        right.axvline(0, color=GREY, lw=1)
        right.errorbar([each.gain for each in effects], rows, xerr=errors, fmt="o", color=BLUE)
        right.tick_params(axis="y", length=0)
        right.grid(axis="x")
        right.set_xlabel("error saved, %")

    caption = (
        "Left: the mean squared distance from an image to its changed view, as a share of the images' own variance. "
        "Right: how much of the squared error on left-out labels goes when the change is ignored, with two "
        "standard errors either way. No test image has a part in it."
    )
    return panels("What each change does", caption, draw, height_for(len(effects)))
