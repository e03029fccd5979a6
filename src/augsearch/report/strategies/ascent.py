"""A gradient search: its curves, and where it ended, as in figures 2 and 6 to 10 of Zhou et al. (2024)."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from numpy.typing import NDArray

from augsearch.analysis.history import History
from augsearch.policy.operations import operations
from augsearch.report.blocks import Block, Caution, Figure, Section
from augsearch.report.charts import (
    BLUE,
    GREY,
    PALE,
    PALE_BLUE,
    RED,
    chart,
    colour,
    height_for,
    label,
    name_rows,
    panels,
)
from augsearch.report.sentences import listed
from augsearch.report.strategies import search_section
from augsearch.strategies.gradient.analysis import NOTHING, AscentLog, checked_lid, read_ascent
from augsearch.wording import counted

_MOST_POINTS = 200
_NAMED_CHOICES = 6
_SHOWN_MAGNITUDES = 6
_STAGES = (
    "The policy is a chain of stages. For each view, each stage picks one operation at random, or nothing."
)


def gradient_section(history: History, introduction: str) -> Section:
    blocks: list[Block] = [introduction, _STAGES, *history.result.notes]
    ascent = read_ascent(history)
    if ascent is None:
        blocks.append(Caution("There are no curves, because the search's log is missing from checkpoints/."))
    else:
        basis = f"The search took {counted(len(ascent.lid), 'step')}."
        stages = range(ascent.probabilities.shape[1])
        magnitudes = [_magnitudes_chart(ascent, basis)] if ascent.has_magnitude.any() else []
        choices = [_choices_chart(ascent, stage, basis) for stage in stages]
        before = (
            ", before each stage was cut to its likeliest choice"
            if history.settings["sampling"] == "argmax"
            else ""
        )
        ended = f"at the last step{before}. {basis}"
        blocks.append([_stages_chart(ascent, ended), _shares_chart(ascent, ended)])
        blocks.append([_lid_chart(ascent, checked_lid(history), basis), *choices, *magnitudes])
    return search_section(blocks)


def frozen_encoder_in_words(settings: Mapping[str, Any]) -> str:
    """`settings` are by dotted key."""
    if settings.get("dda.encoder"):
        return f"a given, frozen encoder ({settings['dda.encoder']})"
    is_turned = settings.get("dda.first_augmentation") == "rotation"
    planned = {"rotate": "small rotations"} if is_turned else {"crop": "crops", "flip_x": "flips"}
    used = listed([words for name, words in planned.items() if name not in settings["exclude"]])
    return f"a frozen encoder that was pretrained with {f'{used} alone' if used else 'no augmentation'}"


def argmax_in_words(history: History) -> list[str]:
    return (
        ["Each stage then kept only its likeliest choice."]
        if history.settings["sampling"] == "argmax"
        else []
    )


def _stages_chart(ascent: AscentLog, when: str) -> Figure:
    names = list(ascent.shares()["operation"])
    percents = 100 * ascent.probabilities[-1].T[[ascent.choices.index(name) for name in names]]
    stages, darkest = percents.shape[1], max(percents.max(), 40)

    def draw(axes: Axes) -> None:
        edges = np.arange(stages + 1) + 0.5, np.arange(len(names) + 1) - 0.5
        axes.pcolormesh(*edges, percents, cmap="Blues", vmin=0, vmax=darkest, edgecolors="white", lw=1)
        for (row, stage), percent in np.ndenumerate(percents):
            text = "<1" if percent < 1 else f"{percent:.0f}"
            shade = "white" if percent > 0.6 * darkest else GREY if percent < 1 else "black"
            size = 9 if stages <= 10 else 6.5
            axes.text(stage + 1, row, text, ha="center", va="center", color=shade, size=size)
        name_rows(axes, names)
        axes.grid(False)
        axes.set(xticks=range(1, stages + 1), xlabel="stage")
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0)

    caption = f"Each cell is the chance, in %, that the stage picks the operation, {when}"
    return chart("What each stage picks", caption, draw, height_for(len(names)))


def _shares_chart(ascent: AscentLog, when: str) -> Figure:
    table = ascent.shares()

    def draw(axes: Axes) -> None:
        shades = [PALE if name == NOTHING else PALE_BLUE for name in table["operation"]]
        bars = axes.barh(table.index, 100 * table["share"], 0.65, color=shades)
        axes.bar_label(bars, fmt="%.1f", padding=3)
        name_rows(axes, list(table["operation"]))
        axes.margins(x=0.13)
        axes.set_xlabel("share of all choices, %")

    caption = f"Each bar is the operation's mean chance over all stages, {when}"
    return chart("Each operation's share", caption, draw, height_for(len(table)))


def _lid_chart(ascent: AscentLog, checks: dict[str, float], basis: str) -> Figure:
    steps, window = _shown_steps(ascent), max(2, len(ascent.lid) // 10)
    logs = pd.Series(np.log(ascent.lid))
    smooth = np.exp(logs.rolling(window, min_periods=1, center=True).mean().to_numpy())

    def draw(axes: Axes) -> None:
        axes.plot(steps, ascent.lid[steps], color=PALE, lw=1, label="one batch")
        axes.plot(steps, smooth[steps], color=BLUE, lw=2, label=f"mean of {window} steps")
        for (name, value), style, shade in zip(checks.items(), ("--", ":"), (RED, "black"), strict=False):
            axes.axhline(value, ls=style, color=shade, lw=1.2, label=f"{name}: {value:.2f}")
        axes.set(xlabel="step", ylabel="LID")

    caption = (
        f"{basis} The horizontal lines were measured afterwards, on views as training makes them. Compare "
        "them with each other and not with the curve, which may be of other images."
    )
    return chart("LID over the search", caption if checks else basis, draw)


def _choices_chart(ascent: AscentLog, stage: int, basis: str) -> Figure:
    steps = _shown_steps(ascent)
    percents = 100 * ascent.probabilities[steps, stage]
    order = np.argsort(-percents[-1], kind="stable")
    named, others = order[:_NAMED_CHOICES], order[_NAMED_CHOICES:]

    def draw(axes: Axes) -> None:
        axes.plot(steps, percents[:, others], color=PALE, lw=0.7)
        for rank, choice in enumerate(named):
            name = f"{label(ascent.choices[choice])} {percents[-1, choice]:.0f}%"
            axes.plot(steps, percents[:, choice], "-" if rank < 3 else "--", color=colour(rank), label=name)
        axes.set(xlabel="step", ylabel="probability, %", ylim=(0, None))

    rest = f" Grey lines are the other {counted(len(others), 'choice')}." if len(others) else ""
    return chart(
        f"How stage {stage + 1} changed",
        f"Each line is the chance of one operation, and the legend gives its final value.{rest} {basis}",
        draw,
        2.7,
    )


def _magnitudes_chart(ascent: AscentLog, basis: str) -> Figure:
    steps, last = _shown_steps(ascent), ascent.probabilities[-1, :, 1:]
    pairs = [(stage, index) for stage, index in np.ndindex(last.shape) if ascent.has_magnitude[index]]
    shown = sorted(pairs, key=lambda pair: -last[pair])[:_SHOWN_MAGNITUDES]
    units = {record.name: record.unit for record in operations()}
    rows = math.ceil(len(shown) / 2)

    def draw(canvas: Canvas) -> None:
        for place, (stage, index) in enumerate(shown):
            axes, name = canvas.add_subplot(rows, 2, place + 1), ascent.operations[index]
            low, high = np.sort(ascent.ranges[steps, stage, index]).T
            axes.fill_between(steps, low, high, facecolor=f"{BLUE}40", edgecolor=BLUE)
            axes.set_title(f"{label(name, 16)}, stage {stage + 1}", y=1, pad=4)
            axes.set_ylabel(units.get(name) or "", color=GREY, fontsize=7.5)
            axes.locator_params(nbins=3)
            if place >= len(shown) - 2:
                axes.set_xlabel("step")

    caption = f"Each band is the range of strengths of one of the {len(shown)} likeliest operations. {basis}"
    return panels("How the strengths changed", caption, draw, 0.3 + 1.1 * rows)


def _shown_steps(ascent: AscentLog) -> NDArray[np.int64]:
    count = len(ascent.lid)
    return np.linspace(0, count - 1, min(count, _MOST_POINTS)).round().astype(np.int64)
