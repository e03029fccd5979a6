"""Searches pooled across runs. Those by generations are as in figures 3 and 7 of Barrett et al. (2023)."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from augsearch.report.blocks import NO_DATA, Figure, Section
from augsearch.report.charts import GREY, chart, colour, height_for, label, marker, name_rows
from augsearch.report.sentences import fitness_name
from augsearch.strategies.evolve.genes import TOP
from augsearch.strategies.evolve.pooled import PANEL
from augsearch.wording import counted

_LONGEST_NAME = 44


def pooled_sections(tables: Mapping[str, pd.DataFrame]) -> list[Section]:
    if "generations" not in tables:
        return []
    generations, operations = tables["generations"], tables["operations"]
    series = list(dict.fromkeys([*generations["setup"], *operations["setup"]]))
    curves = [_fitness_chart(rows, series) for _, rows in generations.groupby(PANEL, sort=False)]
    bars = [
        figure
        for _, rows in operations.groupby(PANEL, sort=False)
        for figure in (_sensitivity_chart(rows, series), _importance_chart(rows, series))
    ]
    return [
        Section("search", "How the searches went", [curves]),
        Section("operations", "Which operations matter", [bars]),
    ]


def shares_sections(tables: Mapping[str, pd.DataFrame]) -> list[Section]:
    """As in figure 2 of Zhou et al. (2024)."""
    if "shares" not in tables:
        return []
    figures = [_shares_chart(data, rows) for data, rows in tables["shares"].groupby("data", sort=False)]
    return [Section("shares", "Gradient searches", [figures])]


def _shares_chart(data: str, table: pd.DataFrame) -> Figure:
    order = table.groupby("operation")["share"].mean().sort_values(ascending=False, kind="stable").index
    setups = table.groupby("setup", sort=False)

    def draw(axes: Axes) -> None:
        for index, (name, rows) in enumerate(setups):
            heights = order.get_indexer(rows["operation"]) + 0.5 * ((index + 0.5) / len(setups) - 0.5)
            text = label(name, _LONGEST_NAME)
            axes.plot(100 * rows["share"], heights, marker(index), color=colour(index), alpha=0.8, label=text)
        name_rows(axes, list(order))
        axes.set_xlabel("share of all choices, %")

    runs = len(table.drop_duplicates(["setup", "seed"]))
    caption = (
        "Each mark shows how often one search's policy picks the operation. The figure rests on "
        f"{counted(runs, 'run')}."
    )
    return chart(f"Each operation's share on {data}", caption, draw, height_for(len(order)))


def _fitness_chart(table: pd.DataFrame, series: list[str]) -> Figure:
    def draw(axes: Axes) -> None:
        for name, rows in table.groupby("setup", sort=False):
            index, steps = series.index(name), rows["generation"]
            text = f"{label(name, _LONGEST_NAME)} ({counted(rows['runs'].max(), 'run')})"
            axes.plot(steps, rows["best"], marker=marker(index), color=colour(index), label=text)
            axes.fill_between(
                steps, rows["lowest_best"], rows["highest_best"], color=colour(index), alpha=0.12, lw=0
            )
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.set(xlabel="generation", ylabel=fitness_name(table["fitness"].iloc[0]))

    caption = (
        "The best score in each generation, as a mean over seeds. The band runs from the lowest seed to the highest. "
        f"The figure rests on {counted(table['new_trials'].sum(), 'trial')}."
    )
    return chart(f"Best score: {_panel(table)}", caption, draw)


def _sensitivity_chart(table: pd.DataFrame, series: list[str]) -> Figure:
    caption = (
        "How much the score changes, in either direction, when another operation takes this one's place. "
        f"In brackets is how many trials could be compared, out of {counted(_total(table, 'all_trials'), 'trial')}."
    )
    compared = table.groupby("operation")["compared_trials"].sum()
    named = table.assign(operation=[f"{name} ({compared[name]})" for name in table["operation"]])
    axis = f"gap in {fitness_name(table['fitness'].iloc[0])}"
    return _stacked(f"Sensitivity: {_panel(table)}", caption, named, "sensitivity", axis, series)


def _importance_chart(table: pd.DataFrame, series: list[str]) -> Figure:
    top, everyone = _total(table, "top_trials"), _total(table, "all_trials")
    caption = (
        f"How often each operation occurs in the best {TOP} trials of each run and method, which are {top:,} of "
        f"{counted(everyone, 'trial')}."
    )
    if top == everyone:
        caption += (
            " Those are all the trials, so the bars show what the searches tried, and not what did best."
        )
    percents = table.assign(importance=100 * table["importance"])
    return _stacked(
        f"Importance: {_panel(table)}", caption, percents, "importance", "share of operations, %", series
    )


def _stacked(
    title: str, caption: str, table: pd.DataFrame, column: str, axis: str, series: list[str]
) -> Figure:
    values = table.pivot(index="operation", columns="setup", values=column)[table["setup"].unique()]
    if values.isna().all(axis=None):
        return Figure(title, None, caption)
    values = values.loc[values.sum(axis=1).sort_values(ascending=False, kind="stable").index]
    ends = values.fillna(0).cumsum(axis=1)

    def draw(axes: Axes) -> None:
        for name in values:
            widths = values[name].fillna(0)
            shade, text = colour(series.index(name)), label(name, _LONGEST_NAME)
            axes.barh(range(len(values)), widths, 0.65, left=ends[name] - widths, color=shade, label=text)
        missing = values.isna().sum(axis=1)
        for row, count in enumerate(missing):
            if count:
                text = NO_DATA if count == values.shape[1] else f"{NO_DATA} for {count}"
                axes.text(
                    ends.iloc[row, -1],
                    row,
                    f"\N{EN SPACE}{text}",
                    va="center",
                    color=GREY,
                    style="italic",
                    size=8,
                )
        name_rows(axes, list(values.index))
        room = max(1.05 * ends.iloc[:, -1].max(), 1.5 * ends.iloc[:, -1].where(missing > 0, 0).max())
        axes.set(xlabel=axis if values.shape[1] == 1 else f"{axis}, stacked", xlim=(0, room or None))

    return chart(title, caption, draw, height_for(len(values)))


def _total(table: pd.DataFrame, column: str) -> int:
    return int(table.drop_duplicates("setup")[column].sum())


def _panel(table: pd.DataFrame) -> str:
    return f"{table['data'].iloc[0]}, batch {table['batch_size'].iloc[0]}"
