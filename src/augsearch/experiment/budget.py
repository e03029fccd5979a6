"""Turn a budget of wall time into counts: at the start, and again when the run knows its speed."""

import math
import statistics
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Protocol

from augsearch.console import duration, note, warn
from augsearch.errors import InputError
from augsearch.methods.catalogue import CLOSED_FORM
from augsearch.policy.schema import preset
from augsearch.settings.model import largest
from augsearch.strategies.auto.closed_form import CONTINUED_STEPS
from augsearch.training.batches import steps_in_epoch
from augsearch.trials.calibration import Calibrate
from augsearch.trials.context import MOST_CLOSED_FORM_STEPS, SearchContext
from augsearch.trials.executors.base import Executor, run_all
from augsearch.trials.rehearsal import Rehearsal, Scheduler
from augsearch.trials.runner import job_for
from augsearch.trials.trial import Trial, TrialResult, Work

# Round numbers, at most 5% apart.
_LENGTHS: list[int] = [
    leading * 10**power
    for power in range(7)
    for leading in (*range(20, 40), *range(40, 100, 2), *range(100, 200, 5))
]
DEFAULT_BUDGET = 600.0
_MOST_EPOCHS = 1000
_CALIBRATED_STEPS, _TIMED_SHARE = 200, 0.01
_UNITS_OF_A_MAIN_KIND = 1 / 3
"""As a share of those of the kind of work that has the most."""
_SECONDS_AROUND_A_TRIAL = 0.05
_SECONDS_TO_CLOSE = 4.0
SECONDS_TO_START = 4.0
"""Starting Python and importing torch come before any clock of ours."""
_MARGIN_ON_MINIMUM = 1.25
_MOST_GROWTH = 4
"""On a tiny data set the longest trainings end early, and hundreds of further rounds would teach nothing."""


class Workload(Protocol):
    """What a command does, as a function of its counts."""

    def counts(self, context: SearchContext, steps: int) -> dict[str, int]:
        """Its other counts, by their settings' keys, that go with trainings of this many steps."""

    def train(self, context: SearchContext, scheduler: Scheduler) -> object:
        """Ask for every trial. It is also rehearsed, so it writes and prints nothing."""


def planned(workload: Workload, context: SearchContext, steps: int) -> SearchContext:
    """Fills in every count that the user left open."""
    counts, given = {"steps": steps} | workload.counts(context, steps), context.settings.by_key()
    return context.with_counts(
        {key: count if given[key] is None else given[key] for key, count in counts.items()}
    )


def rehearse(
    workload: Workload,
    context: SearchContext,
    replanned: Mapping[str, int] | None = None,
    finished: Callable[[Trial], TrialResult | None] = lambda trial: None,
) -> Rehearsal:
    """The trials that the workload will ask for, if `context.replan` answers with `replanned`."""
    counts = {**context.plan.counts, **(replanned or {})}
    rehearsal = Rehearsal(context.space.fitted(preset("trivial")), finished)
    workload.train(replace(context, planner=lambda key, least: counts[key]), rehearsal)
    return rehearsal


def largest_within(options: Sequence[int], seconds: Callable[[int], float], left: float) -> int | None:
    """The last of the rising `options` that takes at most `left` seconds."""
    fitting = bisect_right(options, left, key=seconds)
    return options[fitting - 1] if fitting else None


def longest_within(
    budget: float, spent: float, seconds: Callable[[int], float], most: int, *, is_firm: bool = True
) -> int:
    """A round number of steps up to `most`. A budget that the user did not give is not firm, and may be run over."""
    shortest = _LENGTHS[0]
    lengths = [length for length in _LENGTHS if length <= max(most, shortest)]
    if steps := largest_within(lengths, seconds, budget - spent - _SECONDS_TO_CLOSE):
        return steps
    if is_firm:
        least = 5 * math.ceil((spent + _SECONDS_TO_CLOSE + seconds(shortest)) * _MARGIN_ON_MINIMUM / 5)
        raise InputError(
            f"A budget of {duration(budget)} is too small for this job on this machine: the minimum is about "
            f"{duration(least)}. Raise --budget, or make the job smaller (size, encoder, steps, sample)."
        )
    warn(f"The default budget of {duration(budget)} is too small here, so trials are short. Raise --budget.")
    return shortest


def fit_budget(
    workload: Workload,
    context: SearchContext,
    paces: Mapping[str, float],
    workers: int,
    budget: float,
    spent: float,
) -> tuple[SearchContext, float]:
    """The longest version of the workload that fits, and the seconds that it should take."""

    @cache
    def seconds(steps: int) -> float:
        rehearsal = rehearse(workload, planned(workload, context, steps))
        return _wall_seconds(rehearsal, _costs(rehearsal, paces), workers)

    most = _MOST_EPOCHS * steps_in_epoch(len(context.development), context.settings.batch_size)
    if context.settings.method == CLOSED_FORM and (
        context.scoring is None or CONTINUED_STEPS in context.plan.counts
    ):
        # Further views would add little, so the rest of the budget is not spent.
        most = MOST_CLOSED_FORM_STEPS
    elif "steps" not in context.plan.counts:
        # One training alone must fit, which spares rehearsing long searches that cannot.
        most = min(most, math.ceil(budget / min(pace for name, pace in paces.items() if "step" in name)))
    steps = longest_within(budget, spent, seconds, most, is_firm=context.settings.budget is not None)
    return planned(workload, context, steps), seconds(steps)


@dataclass
class Planner:
    """Answers `SearchContext.replan`: time that is left over, or missing, goes into the count that is asked for."""

    workload: Workload
    context: SearchContext
    fixed: Collection[str]
    """Counts that the user gave, or that an earlier command on this run has decided."""
    paces: Mapping[str, float]
    workers: int
    seconds_left: Callable[[], float]
    finished: Callable[[Trial], TrialResult | None]
    journal: Callable[[Mapping[str, int]], None]
    """Stores `replanned` before any trial depends on it."""
    replanned: dict[str, int] = field(default_factory=dict)

    def __call__(self, key: str, least: int) -> int:
        if key not in self.fixed:
            self.replanned[key] = self._fitting(key, least)
            self.journal(self.replanned)
            if self.replanned[key] != self.context.plan[key]:
                note(f"At the speed so far, the budget has room for the setting {key}={self.replanned[key]}.")
        return self.replanned.get(key, self.context.plan[key])

    def _fitting(self, key: str, least: int) -> int:
        """The time grows about evenly with a count, so two rehearsals give it for all."""
        count = self.context.plan[key]
        more = max(2, count // 2)
        now, then = (self._seconds_to_go({**self.replanned, key: each}) for each in (count, count + more))
        spare = self.seconds_left() - _SECONDS_TO_CLOSE - now
        change = round(more * spare / (then - now)) if then > now else 0
        return int(min(max(count + change, least), _MOST_GROWTH * max(count, 1), largest(key)))

    def _seconds_to_go(self, replanned: Mapping[str, int]) -> float:
        rehearsal = rehearse(self.workload, self.context, replanned, self.finished)
        costs = _costs(rehearsal, self.paces)
        done = [result.record for result in map(self.finished, rehearsal.trials) if result]
        took = sum(record.seconds + _SECONDS_AROUND_A_TRIAL for record in done)
        slowdown = took / sum(costs[record.key] for record in done) if done else 1
        return slowdown * _wall_seconds(rehearsal, costs | {record.key: 0 for record in done}, self.workers)


def _wall_seconds(rehearsal: Rehearsal, costs: Mapping[str, float], workers: int) -> float:
    spare, *rounds = ([trial.key for trial in trials] for trials in (rehearsal.spare, *rehearsal.rounds))
    return makespan(rounds, spare, costs, workers)


def makespan(
    rounds: Sequence[Sequence[str]], spare: Sequence[str], seconds: Mapping[str, float], workers: int
) -> float:
    """Plays trials through as the runner would: each runs once, and idle workers take the `spare` ones early."""
    free_at, ends, round_start = [0.0] * workers, dict[str, float](), 0.0

    def end_of(trial: str) -> float:
        if trial not in ends:
            worker = free_at.index(min(free_at))
            ends[trial] = free_at[worker] = max(free_at[worker], round_start) + seconds[trial]
        return ends[trial]

    for trials in rounds:
        round_end = max([round_start, *map(end_of, trials)])
        for trial in spare:
            if min(free_at) < round_end:
                end_of(trial)
        round_start = round_end
    return round_start


def _costs(rehearsal: Rehearsal, paces: Mapping[str, float]) -> dict[str, float]:
    """Each trial's seconds. A pace that was not sampled is of a variant of a step, and the slowest stands in."""
    slowest = max((seconds for pace, seconds in paces.items() if "step" in pace), default=max(paces.values()))
    return {
        trial.key: _SECONDS_AROUND_A_TRIAL
        + sum(work.units * paces.get(work.pace, slowest) for work in trial.task.work())
        for trial in rehearsal.trials
    }


def measure_paces(workload: Workload, context: SearchContext, executor: Executor) -> dict[str, float]:
    """Seconds for a unit of each kind of work."""
    kinds = rehearse(workload, planned(workload, context, _CALIBRATED_STEPS)).kinds_of_work
    timed, hardware = defaultdict(list), context.plan.hardware
    # What only a dead worker had to time gets a second try, on one worker.
    for workers in (executor.free, 1):
        if left := [work for work in kinds if work.pace not in timed]:
            jobs = [
                job_for(f"calibration {worker}", Calibrate(share, _TIMED_SHARE), context.settings, hardware)
                for worker, share in enumerate(_shared_out(left, workers))
            ]
            for outcome in run_all(executor, jobs):
                for pace, seconds in outcome.measures.items():
                    timed[pace].append(seconds)
    if len(timed) < len(kinds):
        raise InputError(
            "No worker survived a few steps of training, perhaps for lack of memory. "
            "Lower --workers, batch_size or size."
        )
    return {work.pace: statistics.mean(timed[work.pace]) for work in kinds}


def _shared_out(kinds: Sequence[Work], workers: int) -> list[tuple[Work, ...]]:
    """All workers time the main kinds at once, since they will share the machine so. One times each other kind."""
    least = _UNITS_OF_A_MAIN_KIND * max(work.units for work in kinds)
    main = [work for work in kinds if work.units >= least]
    others = [work for work in kinds if work.units < least]
    return [(*main, *others[worker::workers]) for worker in range(workers)]
