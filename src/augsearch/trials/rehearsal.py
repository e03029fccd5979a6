"""A search played through without training, to learn which trials it will ask for.

So a strategy states its work once, in its search, and the budget cannot drift from it.
"""

import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Protocol

from augsearch.policy.rewrites import is_pair
from augsearch.policy.schema import Policy, operations_in
from augsearch.trials.trial import Outcome, Trial, TrialResult, Work


class Scheduler(Protocol):
    """What a command hands its trials to: a `Runner`, or a `Rehearsal`."""

    def run(self, trials: Sequence[Trial]) -> list[TrialResult]: ...

    def run_when_idle(self, trials: Iterable[Trial]) -> None: ...


class Rehearsal:
    def __init__(
        self, found: Policy, finished: Callable[[Trial], TrialResult | None] = lambda trial: None
    ) -> None:
        """`found` stands for a policy that a trial finds. `finished` gives the real result of one that has run."""
        self._found, self._finished = found, finished
        self.rounds: list[list[Trial]] = []
        """Each waits for the one before. A trial may come again, and then costs nothing."""
        self.spare: list[Trial] = []

    @property
    def trials(self) -> list[Trial]:
        return list({trial.key: trial for trials in (*self.rounds, self.spare) for trial in trials}.values())

    @property
    def kinds_of_work(self) -> list[Work]:
        """One of each pace, with the units of all trials."""
        kinds: dict[str, Work] = {}
        for work in (work for trial in self.trials for work in trial.task.work() if work.units):
            earlier = kinds[work.pace].units if work.pace in kinds else 0
            kinds[work.pace] = replace(work, units=earlier + work.units)
        return list(kinds.values())

    @property
    def units(self) -> int:
        return sum(trial.units for trial in self.trials)

    def run(self, trials: Sequence[Trial]) -> list[TrialResult]:
        self.rounds.append(list(trials))
        return [self._finished(trial) or self._made_up(trial) for trial in trials]

    def run_when_idle(self, trials: Iterable[Trial]) -> None:
        self.spare += trials

    def _made_up(self, trial: Trial) -> TrialResult:
        """More views and operations do better. They bring more trials, so the estimate errs on the safe side."""
        policy = trial.policy or self._found
        score = (
            50
            + 5 * (not is_pair(policy))
            + len(operations_in(policy)) / 4
            + random.Random(trial.key).random()
        )
        outcome = Outcome(score=score, measures={"agreement": score, "rankme": score}, found=policy)
        return TrialResult(trial.record(outcome, 0.0, 0.0), lambda kind: None)
