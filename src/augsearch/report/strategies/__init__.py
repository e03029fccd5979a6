"""How a report tells of each strategy: one module for each, named as `--strategy` names it, with an `REPORT`."""

import importlib
import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pandas as pd

from augsearch.analysis.history import History
from augsearch.report.blocks import Section
from augsearch.report.citations import Paper


@dataclass(frozen=True)
class StrategyReport:
    methods: Callable[[History], list[str]]
    """The sentences on the search, for a paper's methods."""
    papers: Callable[[History], Sequence[Paper]]
    sections: Callable[[History, pd.DataFrame | None], list[Section]]
    """Also takes the table that `explain.retrain` makes, if there is one."""


_PLAIN = StrategyReport(
    methods=lambda run: [
        f"The augmentation policy was searched with the strategy {run.settings['strategy']}."
    ],
    papers=lambda run: (),
    sections=lambda run, _: [Section("search", "Search", run.result.notes)] if run.result.notes else [],
)


def report_of(history: History) -> StrategyReport:
    """A plain one for a strategy that has none, such as one of a later version."""
    strategy, known = history.settings["strategy"], {module.name for module in pkgutil.iter_modules(__path__)}
    if history.record.command != "search" or strategy not in known:
        return _PLAIN
    account: StrategyReport = importlib.import_module(f"{__name__}.{strategy}").REPORT
    return account
