"""The scores behind the answer, and the losses of their trainings."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from augsearch.analysis.history import History
from augsearch.methods.catalogue import gradient_method
from augsearch.report.blocks import Block, Caution, Figure, Section, Table, number
from augsearch.report.charts import (
    BLUE,
    GREY,
    chart,
    colour,
    label,
    mark_no_data,
    name_long_rows,
    wrapped_height,
)
from augsearch.report.costs import with_cost_if_it_varies
from augsearch.report.details import details
from augsearch.report.methods_paragraph import scored_by
from augsearch.report.opening import gain_heading
from augsearch.report.row_names import row_label
from augsearch.report.sentences import RANKME_CAVEAT, cost_in_words, metric_name, percent, span
from augsearch.runs.records import Interval, Row
from augsearch.runs.stored import cost_of_row
from augsearch.wording import counted

Gain = tuple[str, float | None, Interval | None]
_LONGEST_IN_A_LEGEND = 56


def scores_section(history: History) -> Section:
    result = history.result
    blocks: list[Block] = [*details(history.record)]
    if history.has_scores:
        gains = [(name, *gain) for name, gain in history.gains.items()]
        charts = [_scores_chart(history)] + ([_gains_chart(history, gains)] if gains else [])
        blocks += [charts, _scores_table(history, gains)]
    else:
        rows = [
            [row_label(row.policy), _cost(history, row), _rankme(history, row), row.status]
            for row in result.rows
        ]
        caption = f"The table rests on {counted(_trial_count(result.rows), 'trial')}."
        table = Table(["Policy", "Cost", "RankMe of each seed", "Status"], rows, caption=caption)
        blocks += [Caution(RANKME_CAVEAT), with_cost_if_it_varies(history, table)]
    return Section("verdict", "Scores in detail", blocks)


def training_section(history: History) -> Section:
    curves = {
        row.policy: losses
        for row in history.result.rows
        if (losses := [history.trials[key].losses for key in row.trials if history.trials[key].losses])
    }
    steps = history.trained.steps

    def draw(axes: Axes) -> None:
        for index, (name, seeds) in enumerate(curves.items()):
            style = ("-", "--", ":", "-.")[index % 4]
            for seed, losses in enumerate(seeds):
                middles = (np.arange(len(losses)) + 0.5) * steps / len(losses)
                axes.plot(
                    middles,
                    losses,
                    style,
                    color=colour(index),
                    lw=1,
                    label=None if seed else label(row_label(name), _LONGEST_IN_A_LEGEND),
                )
        axes.locator_params(axis="x", integer=True)
        loss = "cross-entropy" if history.is_supervised else f"{gradient_method(history.result.method)} loss"
        axes.set(xlabel="step", ylabel=loss, xlim=(0, steps))

    title = f"{history.training.capitalize()} loss"
    caption = f"Each line is one training, and there are {sum(map(len, curves.values()))}."
    if len(curves) > 1:
        caption += " Stronger augmentation gives a higher loss, so a lower line is not a better model."
    return Section(
        "training",
        "Training curves",
        [[chart(title, caption, draw) if curves else Figure(title, None, caption)]],
    )


def _gain_title(history: History) -> str:
    heading = gain_heading(history.record)
    return heading[0].upper() + heading[1:]


def _scores_chart(history: History) -> Figure:
    rows = history.result.rows

    def draw(axes: Axes) -> None:
        for height, row in enumerate(rows):
            offsets = np.linspace(0.16, 0.32, len(row.scores))
            axes.plot(row.scores, height + offsets, "o", color=GREY, markerfacecolor="none", markersize=3.5)
            _estimate(axes, height - 0.08, row.mean, row.interval)
        name_long_rows(axes, [row_label(row.policy) for row in rows])
        axes.set_xlabel(f"{metric_name(history.result.metric)}, points")

    caption = (
        f"Each ring is the score of one seed, and each dot is their mean{_bars(history)}. "
        f"The {counted(_trial_count(rows), 'trial')} were scored on {history.tested}"
    )
    caption += (
        "." if history.result.folds > 1 else f" ({counted(history.record.data.images['test'], 'image')})."
    )
    return chart("Test score", caption, draw, _height(rows))


def _gains_chart(history: History, gains: Sequence[Gain]) -> Figure:
    is_search, rows = history.result.verdict is not None, history.result.rows

    def draw(axes: Axes) -> None:
        axes.axvline(0, color=GREY, lw=1)
        for height, (_, gain, interval) in enumerate(gains):
            _estimate(axes, height, gain, interval)
        name_long_rows(axes, [row_label(name) for name, _, _ in gains])
        axes.set_xlabel("gain in points")

    caption = "Each gain compares trainings on the same seeds, scored on the same images."
    if gains[0][2] is not None:
        caption += (
            f" The bars are {percent(history.result.level)} intervals, and cover {history.intervals_cover}. "
            "One that crosses 0 shows no clear difference."
        )
    return chart(
        "The found policy's gain" if is_search else _gain_title(history),
        caption,
        draw,
        _height(rows),
    )


def _height(rows: Sequence[Row]) -> float:
    return wrapped_height([row_label(row.policy) for row in rows])


def _estimate(axes: Axes, height: float, value: float | None, interval: Interval | None) -> None:
    if value is None:
        mark_no_data(axes, height)
        return
    if interval is not None:
        axes.plot(interval, [height] * 2, color=BLUE, lw=2)
    axes.plot(value, height, "o", color=BLUE, markersize=6)


def _scores_table(history: History, gains: Sequence[Gain]) -> Table:
    rows = history.result.rows
    seeds = ", ".join(map(str, history.seeds))
    in_words = {name: f"{number(gain, '+.1f')} ({span(interval)})" for name, gain, interval in gains}

    def each_seed(row: Row) -> str:
        statuses = (history.trials[key].status for key in row.trials)
        return ", ".join(
            f"{score:.1f}" if status == "ok" else f"{score:.1f} ({status})"
            for score, status in zip(row.scores, statuses, strict=True)
        )

    cells = [
        [
            row_label(row.policy),
            _cost(history, row),
            each_seed(row),
            number(row.mean),
            span(row.interval, ""),
            in_words.get(row.policy, ""),
        ]
        for row in rows
    ]
    heads = [
        "Policy",
        "Cost",
        "Each seed",
        "Mean",
        f"{percent(history.result.level)} interval",
        _gain_title(history),
    ]
    width = 6 if gains else 5
    metric = metric_name(history.result.metric)
    how = "each network's own predictions" if history.is_supervised else scored_by(history)
    caption = f"Scores are in points of {metric}, and come from {how}. The seeds were {seeds}."
    if history.result.references:
        caption += " For frozen weights, the classifier reads the features of several layers."
    return with_cost_if_it_varies(
        history, Table(heads[:width], [row[:width] for row in cells], caption=caption)
    )


def _cost(history: History, row: Row) -> str:
    return cost_in_words(cost_of_row(history.result, row.policy))


def _rankme(history: History, row: Row) -> str:
    return ", ".join(number(history.trials[key].measures.get("rankme")) for key in row.trials)


def _bars(history: History) -> str:
    result = history.result
    return "" if result.rows[0].interval is None else f", with a {percent(result.level)} interval"


def _trial_count(rows: Sequence[Row]) -> int:
    return len({key for row in rows for key in row.trials})
