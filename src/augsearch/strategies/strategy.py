"""What a strategy is. To add one, see CONTRIBUTING.md."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import pandas as pd

from augsearch.analysis.history import History
from augsearch.analysis.setups import Setup
from augsearch.policy.schema import Policy
from augsearch.runs.records import Rung
from augsearch.trials.context import SearchContext
from augsearch.trials.trial import RunTrials, Trial


@dataclass(frozen=True)
class Finalist:
    policy: Policy
    method: str
    fitness: float
    """From validation data. The finalist with the highest goes on to the verdict."""
    trials: tuple[str, ...]
    """The keys of the trials that gave this fitness."""


@dataclass(frozen=True)
class Findings:
    finalists: tuple[Finalist, ...]
    fitness: str | None
    """What was maximised, if anything: a metric, `lid` or `rankme`. Usually `context.fitness`."""
    generations: tuple[tuple[str, ...], ...] = ()
    """For a search by chromosomes, the keys of each generation's trials. Others leave it empty."""
    rungs: tuple[Rung, ...] = ()
    """For successive halving, the standings at each length."""
    notes: tuple[str, ...] = ()
    """Sentences for the terminal and the report."""


class Strategy(ABC):
    """A way to find a policy. Only `counts` and `search` must be written."""

    ablates: ClassVar[bool] = False
    """The default of the setting `parts`."""
    searches_methods: ClassVar[bool] = False
    """Whether it chooses among the setting `methods`."""

    @abstractmethod
    def counts(self, context: SearchContext, steps: int) -> dict[str, int]:
        """The counts, by their settings' keys, that suit a verdict trained for `steps`. They must grow with it.

        The budget picks `steps`. `search` reads a count as `context.plan[key]`, where one that the user gave wins.
        """

    @abstractmethod
    def search(self, context: SearchContext, run_trials: RunTrials) -> Findings:
        """Make trials from `context`, hand them to `run_trials` in batches that may run at once, and choose.

        It is called several times: with made-up scores to learn its cost, and again from the start to resume a run.
        So it must write nothing, read no clock, and draw only from `context.settings.seed`.
        """

    def cautions(self, context: SearchContext) -> list[str]:
        """What the user should know before the search starts, and beside its result."""
        return []

    def tables(self, history: History) -> dict[str, pd.DataFrame]:
        """Its analyses of a finished run, by the names of their CSV files."""
        return {}

    def tables_across(self, setups: Sequence[Setup]) -> dict[str, pd.DataFrame]:
        """Its analyses of several runs. Some of them may be other strategies'."""
        return {}

    def retraining(self, context: SearchContext, history: History) -> list[Trial]:
        """Further trials on a finished run, for `explain.retrain`. They come back as `history.retrained`."""
        return []
