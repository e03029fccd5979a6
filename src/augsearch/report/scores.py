"""The answer, and the scores behind it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes

from augsearch.analysis.history import History
from augsearch.methods.catalogue import CLOSED_FORM, gradient_method
from augsearch.report.advice import advice
from augsearch.report.blocks import Block, Caution, Figure, Section, Table, counted, number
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
from augsearch.report.sentences import (
    COST_EXPLAINED,
    RANKME_CAVEAT,
    cautions,
    cost_in_words,
    headline,
    metric_name,
    percent,
    span,
    verdict_details,
)
from augsearch.runs.records import UNTRAINED, Interval, Row
from augsearch.runs.stored import cost_of_row

Gain = tuple[str, float | None, Interval | None]
_LONGEST_IN_A_LEGEND = 56


def answer(history: History) -> str:
    """What a finished run of any command found, in one sentence."""
    record, rows = history.record, history.result.rows
    if record.command == "search":
        return headline(record)
    if record.command == "pretrain":
        ending = "" if rows[0].status == "ok" else f", and is marked {rows[0].status}"
        if history.result.method == CLOSED_FORM:
            return (
                f"The frozen {history.settings['encoder']} encoder was adapted in closed form to the policy "
                f"{rows[0].policy}; no labels have judged it."
            )
        if history.is_supervised:
            return (
                f"The {history.settings['encoder']} encoder was trained with the labels under the policy "
                f"{rows[0].policy} for {counted(history.settings['steps'], 'step')}{ending}; no test has judged it."
            )
        return (
            f"The {history.settings['encoder']} encoder was pretrained with {history.result.method} under "
            f"the policy {rows[0].policy} for {counted(history.settings['steps'], 'step')}{ending}; "
            "no labels have judged it."
        )
    if not history.has_scores:
        return "No labels judged this comparison, so it cannot say which policy is better."
    metric, first = metric_name(history.result.metric), rows[0]
    rows = tuple(row for row in rows if row.policy not in history.result.references)
    if len(rows) == 1:
        interval = _interval(history, first.interval, "")
        return f"{first.policy} scores {number(first.mean)} points of {metric} ({interval})."
    best = max(rows[1:], key=lambda row: row.gain or 0.0)
    evidence = (
        f"{number(best.gain, '+.1f')} points of {metric} ({_interval(history, best.gain_interval, '+')})"
    )
    if best.gain_interval is None:
        return f"One seed cannot tell these policies apart: against {first.policy}, {best.policy} has {evidence}."
    clear = [row for row in rows[1:] if row.gain_interval and row.gain_interval[0] > 0]
    if best in clear:
        return f"{best.policy} scores highest, and is better than {first.policy}: {evidence}."
    if all(row.gain_interval and row.gain_interval[1] < 0 for row in rows[1:]):
        return f"{first.policy} scores highest, and the next, {best.policy}, is worse: {evidence}."
    others = f" of the other {len(rows) - 1}" if len(rows) > 2 else ""
    name = f"{best.policy}, the highest{others}," if others else best.policy
    return f"There is no clear difference between {name} and {first.policy}: {evidence}."


def scores_section(history: History) -> Section:
    result = history.result
    remarks = (
        [*cautions(result), *advice(history.record)]
        if result.verdict is None
        else verdict_details(history.record)
    )
    blocks: list[Block] = [*remarks]
    if history.has_scores:
        gains = [(name, *gain) for name, gain in history.gains.items()]
        charts = [_scores_chart(history)] + ([_gains_chart(history, gains)] if gains else [])
        blocks += [charts, _scores_table(history, gains)]
    else:
        rows = [[row.policy, _cost(history, row), _rankme(history, row), row.status] for row in result.rows]
        caption = f"From {counted(_trial_count(result.rows), 'trial')}."
        table = Table(["Policy", "Cost", "RankMe of each seed", "Status"], rows, caption=caption)
        blocks += [Caution(RANKME_CAVEAT), with_cost_if_it_varies(history, table)]
    titles = {"search": "Verdict", "compare": "Scores", "pretrain": "Result"}
    return Section("verdict", titles[history.record.command], blocks)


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
                    label=None if seed else label(name, _LONGEST_IN_A_LEGEND),
                )
        axes.locator_params(axis="x", integer=True)
        loss = "cross-entropy" if history.is_supervised else f"{gradient_method(history.result.method)} loss"
        axes.set(xlabel="step", ylabel=loss, xlim=(0, steps))

    title = f"{history.training.capitalize()} loss"
    caption = f"From {counted(sum(map(len, curves.values())), 'trial')}, a line for each."
    if len(curves) > 1:
        caption += " Stronger augmentation gives a higher loss, so a lower line is not a better model."
    return Section(
        "training", "Training", [[chart(title, caption, draw) if curves else Figure(title, None, caption)]]
    )


def _gain_title(history: History) -> str:
    first = history.result.rows[0].policy
    return f"Gain over {first}" if history.result.verdict is None else "The found policy's gain over it"


def _scores_chart(history: History) -> Figure:
    rows = history.result.rows

    def draw(axes: Axes) -> None:
        for height, row in enumerate(rows):
            offsets = np.linspace(0.16, 0.32, len(row.scores))
            axes.plot(row.scores, height + offsets, "o", color=GREY, markerfacecolor="none", markersize=3.5)
            _estimate(axes, height - 0.08, row.mean, row.interval)
        name_long_rows(axes, [row.policy for row in rows])
        axes.set_xlabel(f"{metric_name(history.result.metric)}, points")

    caption = (
        f"Rings are seeds; dots are their means{_bars(history)}. From {counted(_trial_count(rows), 'trial')}, "
        f"scored on {history.tested}"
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
        name_long_rows(axes, [name for name, _, _ in gains])
        axes.set_xlabel("gain over it, points" if is_search else "gain, points")

    caption = f"Paired by seed. From {counted(_trial_count(rows), 'trial')}."
    if gains[0][2] is not None:
        caption += (
            f" The bars are {percent(history.result.level)} intervals, and cover {history.intervals_cover}. "
            "One that crosses 0 shows no clear difference."
        )
    return chart(
        "The found policy's gain" if is_search else _gain_title(history), caption, draw, _height(rows)
    )


def _height(rows: Sequence[Row]) -> float:
    return wrapped_height([row.policy for row in rows])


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
            row.policy,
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
    how = (
        "each network's own predictions"
        if history.is_supervised
        else f"the {history.settings['protocol']} protocol"
    )
    caption = f"In points of {metric}, by {how}. Seeds: {seeds}."
    if any(row.policy == UNTRAINED for row in rows):
        caption += " untrained is the encoder before pretraining."
    if history.result.references:
        caption += " A frozen encoder is not trained, and a probe reads it at several depths."
    return with_cost_if_it_varies(
        history, Table(heads[:width], [row[:width] for row in cells], caption=caption)
    )


def with_cost_if_it_varies(history: History, table: Table) -> Table:
    """Supervised training takes one view under any policy."""
    if history.is_supervised:
        return table.without("Cost")
    return replace(table, caption=f"{table.caption} {COST_EXPLAINED}")


def _cost(history: History, row: Row) -> str:
    return cost_in_words(cost_of_row(history.result, row.policy))


def _rankme(history: History, row: Row) -> str:
    return ", ".join(number(history.trials[key].measures.get("rankme")) for key in row.trials)


def _interval(history: History, interval: Interval | None, sign: str) -> str:
    level = percent(history.result.level)
    return "one seed gives no interval" if interval is None else f"{level} interval {span(interval, sign)}"


def _bars(history: History) -> str:
    result = history.result
    return "" if result.rows[0].interval is None else f", with {percent(result.level)} intervals"


def _trial_count(rows: Sequence[Row]) -> int:
    return len({key for row in rows for key in row.trials})
