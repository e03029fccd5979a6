"""How a report tells of each strategy: a module named as `--strategy` names it, with a `REPORT`.

A strategy without one gets a plain section, of its notes, its settings, its best trials and its tables.
"""

import importlib
import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pandas as pd

from augsearch.analysis.history import History, fitness_of
from augsearch.report.blocks import Block, Section, Table, number
from augsearch.report.citations import Paper
from augsearch.report.sentences import fitness_name
from augsearch.strategies.registry import strategy_of

_MOST_ROWS = 20


@dataclass(frozen=True)
class StrategyReport:
    methods: Callable[[History], list[str]]
    """The sentences on the search, for a paper's methods."""
    papers: Callable[[History], Sequence[Paper]]
    sections: Callable[[History], list[Section]]
    summary: Callable[[History], list[str]] = lambda history: []
    """Lines that `explain` prints."""


def search_section(blocks: Sequence[Block]) -> Section:
    return Section("search", "How the search went", blocks)


def strategy_tables(history: History) -> dict[str, pd.DataFrame]:
    return {} if (strategy := strategy_of(history)) is None else strategy.tables(history)


def _plain_sections(history: History) -> list[Section]:
    if history.record.command != "search":
        return []
    prefix = f"{history.settings['strategy']}."
    own = [[key, str(value)] for key, value in history.settings.items() if key.startswith(prefix)]
    blocks: list[Block] = [*history.result.notes, *([Table(["Setting", "Value"], own)] if own else [])]
    searched = (trial for trial in history.trials.values() if trial.phase in ("search", "finalist"))
    best = sorted(searched, key=lambda trial: -(fitness_of(trial) or 0))[:_MOST_ROWS]
    rows = [[trial.name, f"{trial.steps:,}", number(fitness_of(trial), ".1f")] for trial in best]
    blocks.append(
        Table(["Trial", "Steps", fitness_name(history.result.fitness)], rows, "The best trials of the search")
    )
    for name, table in strategy_tables(history).items():
        cells = table[:_MOST_ROWS].round(3).astype(str).to_numpy().tolist()
        blocks.append(
            Table(list(map(str, table.columns)), cells, name, f"All its rows are in tables/{name}.csv.")
        )
    return [search_section(blocks)]


_PLAIN = StrategyReport(
    methods=lambda run: [
        f"The augmentation policy was searched with the strategy {run.settings['strategy']}."
    ],
    papers=lambda run: (),
    sections=_plain_sections,
)


def report_of(history: History) -> StrategyReport:
    strategy, known = history.settings["strategy"], {module.name for module in pkgutil.iter_modules(__path__)}
    if history.record.command != "search" or strategy not in known:
        return _PLAIN
    report: StrategyReport = importlib.import_module(f"{__name__}.{strategy}").REPORT
    return report
