"""The closed form in a report: what each change does to the encoder's features, and whether ignoring it helps."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas

from augsearch.analysis.history import History
from augsearch.report.blocks import Block, Figure, Section, Table
from augsearch.report.charts import BLUE, GREY, PALE_BLUE, height_for, name_rows, panels
from augsearch.report.strategies import search_section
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
            "The encoder stayed frozen, and encoded each image with and without each kind of augmentation. A linear "
            "layer on top can then cancel what an augmentation does to the features. That helps if the augmentation "
            "has nothing to do with the classes, and hurts if it tells them apart. Each one got a weight from 0 to 1 "
            "for how much cancelling it helped, and the found policy applies it that strongly.",
            [_chart(effects)],
            Table(
                ["Augmentation", "Moves features by", "Lowers the error by", "In standard errors", "Weight"],
                rows,
            ),
        ]
    return search_section(blocks)


def changes_methods(history: History) -> list[str]:
    if not history.result.effects:
        return [
            "There were no labels to search with, so the augmentation policy was augsearch's default one."
        ]
    return [
        f"The augmentation policy was made from {len(history.result.effects)} augmentations, each weighted by how much "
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
        right.set_xlabel("lowers the error by, %")

    caption = (
        "On the left is how far each augmentation moves an image's features, where 100% is the features' variance "
        "among images. On the right is how much cancelling it lowers a classifier's squared error on labels that "
        "it was not fitted on, with bars of two standard errors. No test image was used."
    )
    return panels("What each augmentation does", caption, draw, height_for(len(effects)))
