"""A search that gives its best candidates longer trials, and whether their ranking held."""

import pandas as pd
from matplotlib.axes import Axes
from pydantic import ValidationError

from augsearch.analysis.history import History
from augsearch.policy.presets import PRESET_DESCRIPTIONS
from augsearch.policy.schema import Policy
from augsearch.policy.words import describe_views
from augsearch.report.blocks import NO_DATA, Block, Figure, Section, Table
from augsearch.report.charts import chart, colour, height_for, mark_no_data, marker, name_rows
from augsearch.report.costs import with_cost_if_it_varies
from augsearch.report.row_names import row_label
from augsearch.report.sentences import cost_in_words, fitness_name
from augsearch.report.strategies import search_section
from augsearch.strategies.auto.analysis import agreement, by_success, chosen, short_trials, standings
from augsearch.wording import counted

_MOST_DRAWN = 20
_NOT_TRIED = "not tried"
_ENDINGS = {"collapsed": "collapsed", "nan": "diverged", "failed": "failed"}
_BY_AGREEMENT = (
    " It need not have the top score below, because the search goes by a steadier measure: how well the "
    "classifier's outputs correlate with the labels."
)


def rungs_section(history: History) -> Section:
    if not (rungs := history.result.rungs):
        return search_section(list(history.result.notes))
    labels, winner = _labels(by_success(rungs)), chosen(history)
    introduction = (
        f"The search ranked {counted(len(labels), 'candidate')} by {fitness_name(history.result.fitness)}, in "
        f"{counted(len(rungs), 'round')}. Each round trains the leaders of the one before again. The best of "
        "many candidates is partly the luckiest, so these scores do not predict the test score. The last table says "
        "what each candidate does."
    )
    if short := len(short_trials(history)):
        introduction += f" It took {counted(short, 'short trial')} to pick the finalists."
    if winner is not None:
        introduction += f" The search chose {'the ' * (winner in PRESET_DESCRIPTIONS)}{labels[winner]}."
        has_agreement = "agreement" in history.trials[history.result.finalists[0][0]].measures
        if has_agreement and history.result.fitness != "miou":
            introduction += _BY_AGREEMENT
    if history.result.held_out_folds:
        introduction += " The rounds were scored on different images, so compare scores within a round only."
    blocks: list[Block] = [introduction, *history.result.notes]
    if labels:
        table = standings(history)
        blocks += [_whether_it_held(history), [_ranking_chart(history, table, labels)]]
        blocks += [
            with_cost_if_it_varies(history, _table(history, table, labels)),
            _described(history, labels),
        ]
    return search_section(blocks)


def _labels(names: list[str]) -> dict[str, str]:
    """By the search's own names, which are too long for a chart and too terse for a reader."""
    known = {name: row_label(name) for name in PRESET_DESCRIPTIONS} | {"baseline": "your baseline"}
    return {name: known.get(name, f"candidate {number}") for number, name in enumerate(names, start=1)}


def _round(number: int, steps: int) -> str:
    return f"round {number}: {counted(steps, 'step')}"


def _whether_it_held(history: History) -> str:
    sentences = [
        f"Of {counted(row.pairs, 'pair')} of candidates that were in both round {row.round} and round "
        f"{row.round + 1}, {row.held} kept their order."
        for row in agreement(history.result.rungs).itertuples()
        if row.pairs
    ]
    if not sentences:
        return "This search cannot show whether short trainings rank the candidates as longer ones do."
    return f"{' '.join(sentences)} By chance alone, half of them would."


def _ranking_chart(history: History, table: pd.DataFrame, labels: dict[str, str]) -> Figure:
    drawn = list(labels)[:_MOST_DRAWN]
    scores = table.pivot_table(index="candidate", columns=["round", "steps"], values="score").reindex(drawn)

    def draw(axes: Axes) -> None:
        for index, (number, steps) in enumerate(scores):
            values = scores.iloc[:, index].to_numpy()
            name = _round(number, steps)
            axes.plot(values, range(len(drawn)), marker(index), color=colour(index), label=name)
        for row, is_unknown in enumerate(scores.isna().all(axis=1)):
            if is_unknown:
                mark_no_data(axes, row)
        name_rows(axes, [labels[name] for name in drawn])
        axes.grid(axis="y")
        axes.set_xlabel(fitness_name(history.result.fitness))

    rest = f" The table has the other {len(labels) - len(drawn)}." if len(labels) > len(drawn) else ""
    caption = (
        "The finalists are at the top, and the candidates that dropped out earlier are below them. "
        f"The marks come from {counted(table['trials'].sum(), 'trial')}.{rest}"
    )
    return chart("The candidates' scores in each round", caption, draw, height_for(len(drawn)))


def _table(history: History, table: pd.DataFrame, labels: dict[str, str]) -> Table:
    cells = {
        (row.candidate, row.round): f"{row.score:.2f} ({row.place:.0f})"
        for row in table.dropna(subset="score").itertuples()
    }
    # A candidate without a score says why in its own cell, since a remark below would seem to be about them all.
    for number, rung in enumerate(history.result.rungs, start=1):
        for each in (each for each in rung.standings if each.score is None):
            endings = (
                _ENDINGS.get(history.trials[key].status) for key in each.trials if key in history.trials
            )
            cells[each.name, number] = next(filter(None, endings), NO_DATA)
    rounds = table.groupby("round")["steps"].first()
    costs = table.groupby("candidate")["cost"].first()
    rows = [
        [
            label,
            cost_in_words(costs[name]),
            *(cells.get((name, number), _NOT_TRIED) for number in rounds.index),
        ]
        for name, label in labels.items()
    ]
    heads = ["Candidate", "Cost", *(_round(number, steps).capitalize() for number, steps in rounds.items())]
    caption = "Each cell gives the mean score and, in brackets, the candidate's place in that round."
    return Table(heads, rows, "The candidates' scores, as a table", caption, folded=True)


def _described(history: History, labels: dict[str, str]) -> Table:
    trials = {each.name: each.trials for rung in history.result.rungs for each in rung.standings}
    rows = []
    for name, label in labels.items():
        stored = next((history.trials[key].policy for key in trials[name] if key in history.trials), None)
        try:
            lines = describe_views(Policy.model_validate(stored).views, lines_for_a_stage=3)
        except ValidationError:
            # It may use an operation of the user's that is not registered here.
            lines = [name]
        about = [f"In short, {PRESET_DESCRIPTIONS[name]}."] if name in PRESET_DESCRIPTIONS else []
        rows.append([label, "\n".join([*about, *lines])])
    return Table(["Candidate", "Its policy"], rows, "What each candidate does", folded=True)
