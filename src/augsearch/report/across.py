"""The page that compares several runs: their scores, and paired tests."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from augsearch.analysis.history import History
from augsearch.analysis.landscapes import Landscapes
from augsearch.analysis.setups import Setup
from augsearch.analysis.tables import comparison_tables
from augsearch.report import landscapes as surfaces
from augsearch.report.blocks import NO_DATA, Block, Caution, Document, Figure, Section, Table, number
from augsearch.report.charts import BLUE, GREY, RED, chart, height_for, mark_no_data, name_rows
from augsearch.report.row_names import row_label
from augsearch.report.sentences import metric_name, percent
from augsearch.report.strategies.pooled import pooled_sections, shares_sections
from augsearch.strategies.registry import strategy_of
from augsearch.wording import counted

_LONGEST_NAME = 34
_STANDARD = "method's own preset"


def tables_across(runs: Mapping[str, History], setups: Sequence[Setup]) -> dict[str, pd.DataFrame]:
    """Those that have any row."""
    tables = comparison_tables(runs, setups)
    for strategy in filter(None, (strategy_of(setup.first) for setup in setups)):
        tables |= strategy.tables_across(setups)
    return {name: table for name, table in tables.items() if len(table)}


def comparison_page(
    runs: Mapping[str, History],
    setups: Sequence[Setup],
    tables: Mapping[str, pd.DataFrame],
    landscapes: Mapping[History, Landscapes],
) -> Document:
    sections = [_scores_section(setups), *_tests_sections(tables), *pooled_sections(tables)]
    sections += shares_sections(tables)
    sections += [*_landscapes_sections(setups, landscapes), _runs_section(runs, setups)]
    title = f"augsearch explain on {counted(len(runs), 'run')}"
    return Document(title, comparison_answer(runs, setups), "", sections)


def comparison_answer(runs: Mapping[str, History], setups: Sequence[Setup]) -> str:
    distinct = (run for setup in setups for run in setup.runs.values())
    outcomes = [run.result.verdict.outcome for run in distinct if run.result.verdict is not None]
    judged = [outcome for outcome in outcomes if outcome != "unverified"]
    if not judged:
        return f"None of these {len(runs)} runs is a search that labels judged, so there is no verdict to sum up."
    return (
        f"The found policy was better than its baseline in {judged.count('better')} of "
        f"{len(judged)} search{'' if len(judged) == 1 else 'es'}, worse in {judged.count('worse')}, and not clearly "
        f"different in {judged.count('no_clear_difference')}."
    )


def _scores_section(setups: Sequence[Setup]) -> Section:
    comparable = defaultdict(list)
    for setup in setups:
        if setup.first.has_scores:
            comparable[setup.factors["data"], metric_name(setup.first.result.metric)].append(setup)
    blocks: list[Block] = [
        "Runs that differ only in their seed form one setup. The last table gives each run's settings."
    ]
    if comparable:
        blocks.append([_scores_chart(*about, members) for about, members in comparable.items()])
        blocks += [_scores_table(*about, members) for about, members in comparable.items()]
    if unscored := sum(len(setup.runs) for setup in setups if not setup.first.has_scores):
        blocks.append(Caution(f"No labels judged {counted(unscored, 'run')}: they have no scores."))
    return Section("scores", "Scores", blocks)


def _scores_chart(data: str, metric: str, setups: Sequence[Setup]) -> Figure:
    any_search = any(setup.is_search for setup in setups)
    names = ("found policy", "its baseline") if any_search else ("first policy", "second policy")
    if any_search and not all(setup.is_search for setup in setups):
        names = ("found or first policy", "baseline or second policy")

    def draw(axes: Axes) -> None:
        for position, (name, shade, shape) in enumerate(zip(names, (BLUE, RED), "os", strict=True)):
            points = [
                (mean, height - 0.15 + 0.3 * position)
                for height, setup in enumerate(setups)
                for mean in _means(setup, position)
            ]
            if points:
                axes.plot(*zip(*points, strict=True), shape, color=shade, alpha=0.7, label=name)
        name_rows(axes, [setup.name() for setup in setups], _LONGEST_NAME)
        axes.set_xlabel(f"test {metric}, points")

    runs = [run for setup in setups for run in setup.runs.values()]
    trials = {key for run in runs for row in run.result.rows[:2] for key in row.trials}
    caption = (
        f"Each mark is one run's mean. The figure rests on {counted(len(trials), 'trial')} in "
        f"{counted(len(runs), 'run')}."
    )
    return chart(f"Test scores on {data}", caption, draw, height_for(len(setups)))


def _scores_table(data: str, metric: str, setups: Sequence[Setup]) -> Table:
    def means(setup: Setup) -> dict[str, str]:
        result = setup.first.result
        names = (
            _STANDARD if setup.is_search and row.policy == result.method else row_label(row.policy)
            for row in result.fixed_rows
        )
        return {name: f"{np.mean(_means(setup, position)):.1f}" for position, name in enumerate(names)}

    cells = [means(setup) for setup in setups]
    heads = list(dict.fromkeys(name for each in cells for name in each))
    rows = [
        [setup.name(), str(len(setup.runs)), *(each.get(name, NO_DATA) for name in heads)]
        for setup, each in zip(setups, cells, strict=True)
    ]
    return Table(["Setup", "Runs", *heads], rows, f"Mean test {metric} on {data}")


def _means(setup: Setup, position: int) -> list[float]:
    rows = (row for run in setup.runs.values() for row in run.result.fixed_rows[position : position + 1])
    return [row.mean for row in rows if row.mean is not None]


def _tests_sections(tables: Mapping[str, pd.DataFrame]) -> list[Section]:
    if "paired_tests" not in tables:
        return []
    blocks: list[Block] = [
        "These are paired t-tests on the test scores. Where a search was repeated, each search gives one pair, so the "
        "interval covers what another search might find. Otherwise each training seed gives one pair. Unlike those of "
        "a verdict, these intervals hold for these test images alone, and none is corrected for the number of tests."
    ]
    within, between = tables["paired_tests"], tables.get("paired_setups")
    figures = [_gains_chart("Gain over the baseline", within.drop_duplicates(["data", "setup"]))]
    listed = [_tests_table("Within each setup", within, "")]
    if between is not None:
        figures.append(_gains_chart("Between setups", between))
        caption = (
            "Each row compares two setups that differ in one thing, by their found or first policies, on shared "
            "seeds."
        )
        listed.append(_tests_table("Between setups", between, caption))
    return [Section("tests", "Paired tests", [*blocks, figures, *listed])]


def _gains_chart(title: str, tests: pd.DataFrame) -> Figure:
    several = tests["data"].nunique() > 1

    def draw(axes: Axes) -> None:
        axes.axvline(0, color=GREY, lw=1)
        names = []
        for height, test in enumerate(tests.itertuples()):
            if test.n == 0:
                mark_no_data(axes, height)
            axes.plot([test.low, test.high], [height] * 2, color=BLUE, lw=2)
            axes.plot(test.gain, height, "o", color=BLUE, markersize=6)
            where = ", ".join(filter(None, [test.data * several, test.setup]))
            names.append(
                f"{where}\n{row_label(test.candidate)} - {row_label(test.against)} (n={test.n})".strip()
            )
        name_rows(axes, names, _LONGEST_NAME)
        axes.set_xlabel("gain, points")

    caption = (
        f"Each bar is a {_level(tests)} interval. One that crosses 0 shows no clear difference. "
        "n is the number of pairs."
    )
    return chart(title, caption, draw, 0.75 + 0.42 * len(tests))


def _level(tests: pd.DataFrame) -> str:
    return percent(tests["level"].max())


def _tests_table(title: str, tests: pd.DataFrame, caption: str) -> Table:
    rows = [
        [
            test.data,
            test.setup,
            f"{row_label(test.candidate)} - {row_label(test.against)}",
            number(test.gain, "+.2f"),
            NO_DATA if np.isnan(test.low) else f"{test.low:+.2f} to {test.high:+.2f}",
            number(test.p, ".2g"),
            f"{test.n} searches" if test.unit == "search" else counted(test.n, "seed"),
            str(test.trials),
        ]
        for test in tests.itertuples()
    ]
    return Table(
        ["Data", "Setup", "Difference", "Gain", f"{_level(tests)} interval", "p", "n", "Trials"],
        rows,
        title,
        caption,
    )


def _landscapes_sections(setups: Sequence[Setup], landscapes: Mapping[History, Landscapes]) -> list[Section]:
    comparable, has_several_sets = defaultdict(list), len({setup.factors["data"] for setup in setups}) > 1
    for setup in setups:
        measured = next((landscapes[run] for run in setup.runs.values() if run in landscapes), None)
        if measured is not None:
            data = setup.factors["data"]
            surface = measured.surfaces[0]
            title = f"{setup.name()}: {row_label(surface.policy or '')}"
            comparable[data].append((f"{data}, {title}" if has_several_sets else title, surface, measured))
    introduction = (
        "Each figure shows the fine-tuned model of the found policy, or a comparison's first, from one run "
        "of each setup. The figures of one data set share a scale. Each run's own report adds its baselines."
    )
    figures = [surfaces.surface_figures(named) for named in comparable.values()]
    return [Section(surfaces.ANCHOR, surfaces.TITLE, [introduction, *figures])] if figures else []


def _runs_section(runs: Mapping[str, History], setups: Sequence[Setup]) -> Section:
    places = {run: setup for setup in setups for run in setup.runs.values()}
    first = setups[0]
    shared = [key for key in first.factors if not any(key in first.differences(other) for other in setups)]
    rows = []
    for name, run in runs.items():
        verdict = run.result.verdict
        rows.append(
            [
                name,
                places[run].in_words(key for key in places[run].factors if key not in shared)
                if run in places
                else "left out: it repeats another run",
                str(run.settings["seed"]),
                f"{run.settings['steps']:,}",
                str(run.result.trials),
                "" if verdict is None else verdict.outcome.replace("_", " "),
            ]
        )
    heads = ["Run", "Setup", "Seed", "Steps", "Trials", "Verdict"]
    in_common = f" All of them have in common: {first.in_words(shared)}." if shared else ""
    caption = f"The runs are in the order in which they were given.{in_common}"
    blocks: list[Block] = [Table(heads, rows, caption=caption)]
    if len({run.settings["steps"] for run in places}) > 1:
        caution = "These runs trained for different numbers of steps, which moves scores too. --set steps=N fixes them."
        blocks.append(Caution(caution))
    return Section("runs", "Runs", blocks)
