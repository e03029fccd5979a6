"""A search by generations, in the figures of Barrett et al. (2023)."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from augsearch.analysis.history import History, fitness_of
from augsearch.report.blocks import NO_DATA, Block, Figure, Section, Table, number
from augsearch.report.charts import (
    BLUE,
    GREY,
    PALE,
    PALE_BLUE,
    RED,
    chart,
    height_for,
    mark_no_data,
    name_rows,
)
from augsearch.report.citations import cited_method
from augsearch.report.sentences import fitness_name, listed
from augsearch.report.strategies import StrategyReport, search_section
from augsearch.report.strategies.ascent import frozen_encoder_in_words
from augsearch.report.strategies.papers import EVOLUTION
from augsearch.strategies.evolve import genes
from augsearch.strategies.evolve.generations import (
    best_by_method,
    finalist_trials,
    fitness_by_generation,
    retrained_replacements,
)
from augsearch.wording import counted


def generations_report(methods: Callable[[History], list[str]], how_drawn: str) -> StrategyReport:
    return StrategyReport(
        methods,
        papers=lambda run: [EVOLUTION],
        sections=lambda run: [generations_section(run, how_drawn), operations_section(run)],
        summary=operations_in_words,
    )


def operations_in_words(history: History) -> list[str]:
    """For the terminal."""
    best = genes.importance(history.searched).nlargest(3, "share_of_best")
    top = min(genes.BEST, len(genes.ranked(history.searched)))
    shares = ", ".join(f"{row.operation} {row.share_of_best:.0%}" for row in best.itertuples())
    known = genes.sensitivity(history.searched).dropna()[:3]
    gaps = ", ".join(f"{row.operation} {row.gap:+z.2f} ({row.trials} trials)" for row in known.itertuples())
    return [
        f"The commonest operations in the best {top} of {_scored(history)} are {shares}.",
        f"The operations that matter most, with their gain over others in their place, are: {gaps or NO_DATA}.",
    ]


def chains_in_words(history: History) -> str:
    settings, result = history.settings, history.result
    among = listed([cited_method(name) for name in settings["methods"]], "or")
    method = f", each with {among}," if len(settings["methods"]) > 1 else ""
    if result.fitness == "lid":
        when = f"under {frozen_encoder_in_words(settings)}"
    else:
        when = f"after {counted(history.searched[0].steps, 'step')} of {history.training}"
    return (
        f"{len(history.searched):,} chains of {counted(settings['evolve.genes'], 'operation')}{method} were "
        f"ranked by {fitness_name(result.fitness)} {when}, and the best {len(result.finalists)} were tried "
        "again on new seeds to choose one."
    )


def generations_section(history: History, how_drawn: str) -> Section:
    result, searched = history.result, history.searched
    failed = sum(fitness_of(trial) is None for trial in searched)
    introduction = (
        "Each candidate, or chromosome, is a short chain of operations with an intensity for each. The search tried "
        f"{len(searched):,} different ones over {counted(len(result.generations), 'generation')}, {how_drawn}. A "
        f"candidate's fitness is its {fitness_name(history.result.fitness)} in one short trial. The best of many "
        "is partly the luckiest, so fitness does not predict the test score."
    )
    if failed:
        introduction += f" {counted(failed, 'trial')} collapsed or failed; the figures leave those out."
    blocks: list[Block] = [
        introduction,
        *result.notes,
        [_fitness_chart(history), _intensities_chart(history)],
    ]
    blocks += [_finalists_table(history), _best_table(history)]
    if len(history.settings["methods"]) > 1:
        blocks.append(_methods_table(history))
    return search_section(blocks)


def operations_section(history: History) -> Section:
    figures = [_sensitivity_chart(history), _importance_chart(history)]
    if (retrained := retrained_replacements(history)) is not None:
        figures.append(_retrained_chart(history, retrained))
    return Section("operations", "Which operations matter", [figures])


def _fitness_chart(history: History) -> Figure:
    table = fitness_by_generation(history)
    points = [
        (generation, value)
        for generation, keys in enumerate(history.result.generations)
        for key in keys
        if (value := fitness_of(history.trials[key])) is not None
    ]

    def draw(axes: Axes) -> None:
        axes.plot(*zip(*points, strict=True), ".", color=PALE, label="one candidate")
        axes.plot(table["generation"], table["best"], "o-", color=BLUE, label="best")
        axes.plot(table["generation"], table["mean"], "s--", color=RED, label="mean")
        for generation in table["generation"][table["best"].isna()]:
            place = axes.get_xaxis_transform()
            axes.text(generation, 0.04, NO_DATA, transform=place, rotation=90, ha="center", color=GREY)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.set(
            xlabel="generation", ylabel=fitness_name(history.result.fitness), xlim=(-0.4, len(table) - 0.6)
        )

    caption = f"The figure rests on {_scored(history)}. A candidate that survives is shown in each of its generations."
    return chart("Fitness by generation", caption, draw, 3.4)


def _sensitivity_chart(history: History) -> Figure:
    table = genes.sensitivity(history.searched)
    known = table[table["trials"] > 0]
    title = "Sensitivity: what replacing an operation changes"
    if known.empty:
        return Figure(
            title,
            None,
            f"Among {_scored(history)}, no two differ in exactly one operation, so nothing can be compared.",
        )

    def draw(axes: Axes) -> None:
        axes.barh(known.index, known["sensitivity"], 0.65, color=PALE_BLUE, label="size of the difference")
        axes.plot(known["gap"], known.index, "D", color=RED, label="mean difference")
        axes.axvline(0, color=GREY, lw=1)
        for row in table.index.difference(known.index):
            mark_no_data(axes, row)
        name_rows(axes, [f"{row.operation} ({row.trials})" for row in table.itertuples()])
        axes.set_xlabel(f"difference in {fitness_name(history.result.fitness)}")

    caption = (
        "Candidates that hold an operation are compared with those that have another one in its place. Right of 0, "
        f"the operation did better. In brackets is how many of the {_scored(history)} could be compared. Their "
        "intensities differ too, and noise alone gives the bars some length."
    )
    return chart(title, caption, draw, height_for(len(table)))


def _importance_chart(history: History) -> Figure:
    table = genes.importance(history.searched)
    top, everyone = int(table["top_trials"][0]), int(table["all_trials"][0])

    def draw(axes: Axes) -> None:
        axes.barh(table.index, 100 * table["importance"], 0.65, color=PALE_BLUE, label=f"best {top}")
        if everyone > genes.BEST:
            axes.plot(
                100 * table["share_of_best"],
                table.index,
                "D",
                color=RED,
                clip_on=False,
                label=f"best {genes.BEST}",
            )
        if everyone > top:
            axes.plot(
                100 * table["share_of_all"], table.index, "|", color="black", ms=10, label=f"all {everyone}"
            )
        for row in table.index[table["importance"].isna()]:
            mark_no_data(axes, row)
        name_rows(
            axes,
            [f"{name} ({count})" for name, count in zip(table["operation"], table["count"], strict=True)],
        )
        axes.set(xlabel="share of operations, %", xlim=(0, None))

    caption = (
        f"The bars show how often each operation occurs in the best {top} of {_scored(history)}. The count is in "
        "brackets."
    )
    if top == everyone:
        caption += " Those are all the trials, so the bars show what the search tried, and not what did best."
    return chart("Importance: what the best candidates contain", caption, draw, height_for(len(table)))


def _intensities_chart(history: History) -> Figure:
    table = genes.intensities(history.searched)
    tried = table.groupby("operation")["intensity"].agg(["min", "max"])
    ends = tried.loc[table["operation"]].to_numpy()
    spans = ends[:, 1] - ends[:, 0]
    table["place"] = np.divide(
        table["intensity"] - ends[:, 0], spans, np.full(len(table), 0.5), where=spans > 0
    )
    table["row"] = tried.index.get_indexer(table["operation"])
    best, fittest = table[table["rank"] <= genes.BEST], table[table["rank"] == 1]

    def draw(axes: Axes) -> None:
        axes.plot(table["place"], table["row"], "|", color=PALE, ms=8, label="tried")
        axes.plot(best["place"], best["row"], "o", color=BLUE, alpha=0.7, label=f"best {best['rank'].max()}")
        axes.plot(fittest["place"], fittest["row"], "*", color=RED, ms=10, label="fittest")
        for row, (low, high) in enumerate(tried.to_numpy()):
            axes.text(-0.05, row, f"{low:.2g}", ha="right", va="center", color=GREY, fontsize=8)
            axes.text(1.05, row, f"{high:.2g}", va="center", color=GREY, fontsize=8)
        name_rows(axes, list(tried.index))
        axes.set(xlim=(-0.3, 1.22), xticks=[], xlabel="intensity")

    caption = (
        "Each row runs from the lowest to the highest intensity tried, in the operation's own unit; for a flip it "
        f"is a probability. The figure rests on {_scored(history)}."
    )
    return chart("Intensities of the best candidates", caption, draw, max(3.4, height_for(len(tried))))


def _retrained_chart(history: History, table: pd.DataFrame) -> Figure:
    gaps = {name: rows["gap"].dropna() for name, rows in table.groupby("operation", sort=False)}

    def draw(axes: Axes) -> None:
        axes.axvline(0, color=GREY, lw=1)
        for row, values in enumerate(gaps.values()):
            if values.empty:
                mark_no_data(axes, row)
            axes.plot(
                values,
                [row] * len(values),
                "o",
                color=GREY,
                mfc="none",
                label=None if row else "a replacement",
            )
            axes.plot(values.mean(), row, "D", color=RED, label=None if row else "mean")
        name_rows(axes, [f"{name} ({len(values)})" for name, values in gaps.items()])
        axes.set_xlabel(f"difference in {fitness_name(history.result.fitness)}")

    caption = (
        "Each operation of the chosen candidate was replaced by each other one, at a random intensity, on one "
        f"new seed. Right of 0, the original did better. The figure rests on {counted(len(table) + 1, 'trial')}."
    )
    return chart("Sensitivity by retraining", caption, draw, height_for(len(gaps)))


def _finalists_table(history: History) -> Table:
    table = finalist_trials(history)
    rows = []
    for place, seeds in table.groupby("finalist"):
        first = seeds.iloc[0]
        each = (number(s.fitness, ".2f") if s.status == "ok" else s.status for s in seeds.itertuples())
        rank = "1, chosen" if place == 1 else str(place)
        rows.append(
            [
                rank,
                _unbroken(first["chromosome"]),
                first["method"],
                number(first["search_fitness"], ".2f"),
                ", ".join(each),
            ]
        )
    caption = (
        f"The best candidates were tried again on new seeds, in {counted(len(table), 'trial')}. The best mean "
        "won."
    )
    heads = ["Place", "Operations", "Method", "In the search", "On new seeds"]
    return _with_methods_if_several(history, Table(heads, rows, "Finalists", caption))


def _best_table(history: History) -> Table:
    best = genes.ranked(history.searched)[: genes.BEST]
    rows = [
        [str(rank), _unbroken(genes.genes_in_words(trial)), trial.method, number(trial.score, ".2f")]
        for rank, trial in enumerate(best, start=1)
    ]
    caption = (
        "The operations apply in this order, and each number is an intensity in the operation's own unit. From "
        f"{_scored(history)}."
    )
    heads = ["Rank", "Operations", "Method", "Fitness"]
    return _with_methods_if_several(history, Table(heads, rows, "The best candidates", caption))


def _with_methods_if_several(history: History, table: Table) -> Table:
    return table if len(history.settings["methods"]) > 1 else table.without("Method")


def _methods_table(history: History) -> Table:
    rows = [
        [
            row.method,
            _unbroken(row.chromosome) if row.trials > row.failed else NO_DATA,
            number(row.best, ".2f"),
            number(row.mean, ".2f"),
            f"{row.trials} ({row.failed} failed)" if row.failed else str(row.trials),
        ]
        for row in best_by_method(history).itertuples()
    ]
    caption = "A method with more trials had more chances of a lucky best."
    return Table(
        ["Method", "Best candidate", "Best", "Mean", "Trials"], rows, "The best for each method", caption
    )


def _unbroken(chromosome: str) -> str:
    """A line may end between two genes, but not inside one."""
    return ", ".join(gene.replace(" ", "\N{NO-BREAK SPACE}") for gene in chromosome.split(", "))


def _scored(history: History) -> str:
    return counted(len(genes.ranked(history.searched)), "trial")
