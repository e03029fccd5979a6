"""What a workflow asks of a strategy."""

from dataclasses import dataclass
from typing import ClassVar, Protocol

from augsearch.policy.schema import Policy
from augsearch.runs.records import Rung
from augsearch.trials.context import SearchContext
from augsearch.trials.trial import RunTrials, Trial


@dataclass(frozen=True)
class Finalist:
    policy: Policy
    method: str
    fitness: float
    """From validation data; higher is better."""
    trials: tuple[str, ...]


@dataclass(frozen=True)
class Findings:
    finalists: tuple[Finalist, ...]
    fitness: str
    """What was maximised: a metric, `lid` or `rankme`."""
    generations: tuple[tuple[str, ...], ...] = ()
    rungs: tuple[Rung, ...] = ()
    notes: tuple[str, ...] = ()


class Strategy(Protocol):
    ablates: ClassVar[bool]
    """The default of the setting `parts`."""

    def counts(self, context: SearchContext, steps: int) -> dict[str, int]:
        """The strategy's counts, by their settings' keys, that suit a verdict trained for `steps`."""

    def rounds(self, context: SearchContext) -> list[list[Trial]]:
        """Trials that cost what the search will, to budget it. Each round waits for the one before."""

    def cautions(self, context: SearchContext) -> list[str]:
        """What the user should know before the search starts, and beside its result."""

    def search(self, context: SearchContext, run_trials: RunTrials) -> Findings: ...
