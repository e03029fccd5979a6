"""Turn a budget of wall time into counts of steps and trials."""

import math
import statistics
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from augsearch.console import duration, warn
from augsearch.errors import InputError
from augsearch.training.batches import steps_in_epoch
from augsearch.trials.calibration import Calibrate
from augsearch.trials.context import SearchContext
from augsearch.trials.executors.base import Deaf, Executor
from augsearch.trials.runner import job_for
from augsearch.trials.trial import Outcome, Trial

# Coarse and round, so that the same command on the same machine nearly always gets the same counts.
_LENGTHS = [
    round(leading * 10**power)
    for power in range(1, 8)
    for leading in (2, 2.4, 2.8, 3.2, 3.6, 4, 4.5, 5, 5.6, 6.4, 7.2, 8, 9, 10, 11, 12.5, 14, 16, 18)
]
_MOST_EPOCHS = 1000
_SECONDS_AROUND_A_TRIAL = 0.15
_SECONDS_TO_CLOSE = 5.0
SECONDS_TO_START = 5.0
"""Starting Python and importing torch come before any clock of ours."""
_MARGIN_ON_MINIMUM = 1.25


@dataclass(frozen=True)
class Schedule:
    rounds: Sequence[Sequence[Trial]]
    """Each waits for the one before."""
    spare: Sequence[Trial] = ()
    """For idle workers; what is left of them joins the last round."""

    @property
    def trials(self) -> list[Trial]:
        return [*(trial for trials in self.rounds for trial in trials), *self.spare]


class Workload(Protocol):
    """What a command does, as a function of its counts."""

    def counts(self, context: SearchContext, steps: int) -> dict[str, int]:
        """Its other counts, by their settings' keys, that go with trainings of this many steps."""

    def schedule(self, context: SearchContext) -> Schedule: ...


def with_counts(workload: Workload, context: SearchContext, steps: int) -> SearchContext:
    """Fills in every count that the user left open."""
    counts, given = {"steps": steps} | workload.counts(context, steps), context.settings.by_key()
    return context.with_settings(
        context.settings.updated({k: v for k, v in counts.items() if given[k] is None})
    )


def fit_budget(
    workload: Workload,
    context: SearchContext,
    paces: Mapping[str, float],
    workers: int,
    budget: float,
    spent: float,
) -> tuple[SearchContext, float]:
    """The longest version of the workload that fits, and the seconds that it is expected to take from now."""

    def seconds(steps: int) -> float:
        schedule = workload.schedule(with_counts(workload, context, steps))
        return wall_seconds(schedule, lambda trial: _trial_seconds(trial, paces), workers)

    most = _MOST_EPOCHS * steps_in_epoch(len(context.development), context.settings.batch_size)
    steps, expected = longest_within(
        budget, spent, seconds, most, is_firm=context.settings.budget is not None
    )
    return with_counts(workload, context, steps), expected


def longest_within(
    budget: float, spent: float, seconds: Callable[[int], float], most: int, *, is_firm: bool = True
) -> tuple[int, float]:
    """A round number of steps up to `most`, and the seconds until the command ends.

    A budget that the user did not give is not firm: the shortest length may run over it.
    """
    lengths = [length for length in _LENGTHS if length <= max(most, _LENGTHS[0])]
    fitting = bisect_right(lengths, budget - spent - _SECONDS_TO_CLOSE, key=seconds)
    if fitting == 0 and is_firm:
        least = 5 * math.ceil((spent + _SECONDS_TO_CLOSE + seconds(lengths[0])) * _MARGIN_ON_MINIMUM / 5)
        raise InputError(
            f"A budget of {duration(budget)} is too small for this job on this machine: the minimum is about "
            f"{duration(least)}. Raise --budget, or make the job smaller (size, encoder, steps, sample)."
        )
    if fitting == 0:
        warn(
            f"The default budget of {duration(budget)} is too small here, so trials are short. Raise --budget."
        )
    steps = lengths[max(fitting - 1, 0)]
    return steps, seconds(steps) + _SECONDS_TO_CLOSE


def wall_seconds(schedule: Schedule, seconds: Callable[[Trial], float], workers: int) -> float:
    """Plays the schedule through as the runner would."""
    free_at, spare, round_start = [0.0] * workers, list(schedule.spare), 0.0

    def start(trial: Trial) -> float:
        worker = free_at.index(min(free_at))
        free_at[worker] = max(free_at[worker], round_start) + seconds(trial)
        return free_at[worker]

    for trials in schedule.rounds:
        round_end = max([start(trial) for trial in trials], default=round_start)
        while spare and min(free_at) < round_end:
            start(spare.pop(0))
        round_start = round_end
    for trial in spare:
        start(trial)
    return max(free_at)


def _trial_seconds(trial: Trial, paces: Mapping[str, float]) -> float:
    # A pace that was not sampled belongs to a variant of a training step; the slowest step stands in.
    slowest = max(seconds for pace, seconds in paces.items() if "step" in pace)
    return _SECONDS_AROUND_A_TRIAL + sum(
        work.units * paces.get(work.pace, slowest) for work in trial.task.work()
    )


class _Timings(Deaf):
    """Listens to calibration jobs."""

    def __init__(self) -> None:
        self.paces: list[dict[str, float]] = []
        self.ended = 0

    def finished(self, key: str, outcome: Outcome, seconds: float) -> None:
        self.paces.append(outcome.measures)
        self.ended += 1

    def lost(self, key: str, reason: str, *, blameless: bool = False) -> None:
        self.ended += 1


def measure_paces(workload: Workload, context: SearchContext, executor: Executor) -> dict[str, float]:
    """Seconds for a unit of each kind of work. On all workers at once, since they will share the machine so."""
    schedule = workload.schedule(with_counts(workload, context, 200))
    samples = {work.pace: work for trial in schedule.trials for work in trial.task.work() if work.units}
    task, timings, workers = Calibrate(tuple(samples.values())), _Timings(), executor.free
    for worker in range(workers):
        executor.start(job_for(f"calibration {worker}", task, context.settings))
    while timings.ended < workers:
        executor.wait(timings)
    if not timings.paces:
        raise InputError(
            "No worker survived a few steps of training, perhaps for lack of memory. "
            "Lower --workers, batch_size or size."
        )
    return {pace: statistics.mean(paces[pace] for paces in timings.paces) for pace in samples}
