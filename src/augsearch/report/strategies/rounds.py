"""A search that gives its best candidates longer trials, and whether their ranking held."""

import pandas as pd
from matplotlib.axes import Axes

from augsearch.analysis.history import History
from augsearch.report.blocks import NO_DATA, Block, Figure, Section, Table, counted
from augsearch.report.charts import chart, colour, mark_no_data, marker, name_long_rows, wrapped_height
from augsearch.report.scores import with_cost_if_it_varies
from augsearch.report.sentences import cost_in_words, fitness_name
from augsearch.strategies.auto.analysis import agreement, by_success, chosen, short_trials, standings

_MOST_DRAWN, _LONGEST_WHOLE_NAME = 20, 50
_NOT_TRIED = "not tried"
_BY_AGREEMENT = (
    " The choice goes by the correlation of the classifier's outputs with the labels, so it can differ from the order "
    "of the scores below."
)


def rungs_section(history: History) -> Section:
    if not (rungs := history.result.rungs):
        return Section("search", "Search", list(history.result.notes))
    table, names = standings(history), by_success(rungs)
    short, winner = len(short_trials(history)), chosen(history)
    introduction = (
        f"{f'The search ran {short:,} short trials. ' if short else ''}{counted(len(names), 'candidate')} met in "
        f"{counted(len(rungs), 'round')} of growing length. Scores are {fitness_name(history.result.fitness)}. The "
        "best of many is partly the luckiest, so they are no estimate of the test score."
    )
    if winner is not None:
        introduction += f" Chosen: {winner}."
        has_agreement = "agreement" in history.trials[history.result.finalists[0][0]].measures
        if has_agreement and history.result.fitness != "miou":
            introduction += _BY_AGREEMENT
    if history.result.held_out_folds:
        introduction += (
            " Each trial held out one of four folds, chosen by its seed, so compare within a round only."
        )
    blocks: list[Block] = [introduction, *history.result.notes]
    if names:
        # A chart cuts long names short, and two candidates may differ only in the part that is cut.
        if max(map(len, names)) > _LONGEST_WHOLE_NAME:
            numbered = {name: f"#{number} {name}" for number, name in enumerate(names, start=1)}
            table, names = table.assign(candidate=table["candidate"].map(numbered)), list(numbered.values())
        blocks += [_whether_it_held(history), [_ranking_chart(history, table, names)]]
        blocks.append(with_cost_if_it_varies(history, _table(table, names)))
    return Section("search", "Search", blocks)


def _whether_it_held(history: History) -> str:
    changes = [
        f"from {row.steps:,} to {row.next_steps:,} steps, "
        + (f"{row.held} of {counted(row.pairs, 'pair')} kept their order" if row.pairs else NO_DATA)
        for row in agreement(history.result.rungs).itertuples()
    ]
    if not changes:
        return "With one round, there is no data on whether the ranking holds in longer trials."
    return (
        f"Among the candidates that went on: {'; '.join(changes)}. Chance alone keeps half, and those that "
        "were dropped are not counted."
    )


def _ranking_chart(history: History, table: pd.DataFrame, names: list[str]) -> Figure:
    drawn = names[:_MOST_DRAWN]
    scores = table.pivot_table(index="candidate", columns=["round", "steps"], values="score").reindex(drawn)

    def draw(axes: Axes) -> None:
        for index, (_, steps) in enumerate(scores):
            values = scores.iloc[:, index].to_numpy()
            style = f"{marker(index)}-"
            axes.plot(values, range(len(drawn)), style, color=colour(index), lw=1, label=f"{steps:,} steps")
        for row, is_unknown in enumerate(scores.isna().all(axis=1)):
            if is_unknown:
                mark_no_data(axes, row)
        name_long_rows(axes, drawn)
        axes.set_xlabel(fitness_name(history.result.fitness))

    rest = f" The table has the other {len(names) - len(drawn)}." if len(names) > len(drawn) else ""
    caption = (
        "Candidates stand by their place in their last round. Where the ranking held, each line runs down and "
        f"to the left. From {counted(table['trials'].sum(), 'trial')}.{rest}"
    )
    return chart("Did the ranking hold?", caption, draw, wrapped_height(drawn))


def _table(table: pd.DataFrame, names: list[str]) -> Table:
    cells = {
        (row.candidate, row.round): NO_DATA if pd.isna(row.score) else f"{row.score:.2f} ({row.place:.0f})"
        for row in table.itertuples()
    }
    rounds = table.groupby("round")["steps"].first()
    costs = table.groupby("candidate")["cost"].first()
    rows = [
        [
            name,
            cost_in_words(costs[name]),
            *(cells.get((name, number), _NOT_TRIED) for number in rounds.index),
        ]
        for name in names
    ]
    caption = "The mean score and, in brackets, the place in that round."
    caption += " No data: none of its trials ended well." if table["score"].isna().any() else ""
    return Table(
        ["Candidate", "Cost", *(f"{steps:,} steps" for steps in rounds)], rows, "Each round", caption
    )
