"""What runs tasks. Checkpoints and outcomes come back through it, to the run folder's one writer."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

import torch
from threadpoolctl import threadpool_limits

from augsearch.augment.functions import OwnFunction, add_function, own_functions
from augsearch.policy.operations import Operation
from augsearch.training.monitor import Monitor
from augsearch.training.ranks import ALONE, Ranks
from augsearch.trials.trial import Outcome, Runnable, perform


@dataclass(frozen=True)
class Job:
    """A task, with all that a worker needs to run or resume it."""

    key: str
    task: Runnable
    device: str
    threads: int
    checkpoint: bytes | None
    checkpoint_every: float
    logs_losses: bool = False
    operations: tuple[tuple[Operation, OwnFunction], ...] = field(default_factory=own_functions)


class Listener:
    """Gets the news of running jobs, each named by its key. This base class ignores all of it."""

    def progressed(self, key: str, units: int) -> None:
        """The job is alive, and has done this many units of work."""

    def checkpointed(self, key: str, state: bytes) -> None:
        """The job can resume from `state`."""

    def logged(self, key: str, stage: str, step: int, loss: float) -> None:
        """The mean loss of the steps up to `step`, since the last call."""

    def finished(self, key: str, outcome: Outcome, seconds: float) -> None:
        """The job has ended."""

    def lost(self, key: str, reason: str, *, blameless: bool = False) -> None:
        """The job's worker died or hung. It is `blameless` if the job cannot have been the cause."""


class Executor(Protocol):
    @property
    def free(self) -> int:
        """How many more jobs it can start now."""

    def start(self, job: Job) -> None: ...

    def wait(self, listener: Listener) -> None:
        """Block until running jobs have news, and tell it. A task's own error is raised here."""

    def close(self) -> None: ...


def run_all(executor: Executor, jobs: Sequence[Job]) -> list[Outcome]:
    """For jobs outside any journal, at most as many as are free. One that lost its worker is marked failed."""
    outcomes: list[Outcome] = []

    class Collector(Listener):
        def finished(self, key: str, outcome: Outcome, seconds: float) -> None:
            outcomes.append(outcome)

        def lost(self, key: str, reason: str, *, blameless: bool = False) -> None:
            outcomes.append(Outcome("failed", message="" if blameless else reason))

    for job in jobs:
        executor.start(job)
    while len(outcomes) < len(jobs):
        executor.wait(Collector())
    return outcomes


def run_job(job: Job, listener: Listener, ranks: Ranks = ALONE) -> None:
    listener.progressed(job.key, 0)
    for record, function in job.operations:
        add_function(record, function)
    torch.set_num_threads(job.threads)
    monitor = Monitor(
        job.checkpoint,
        report=partial(listener.progressed, job.key),
        save=partial(listener.checkpointed, job.key) if ranks.rank == 0 else None,
        save_every=job.checkpoint_every,
        log=partial(listener.logged, job.key) if job.logs_losses else None,
        ranks=ranks,
    )
    with threadpool_limits(job.threads):
        listener.finished(job.key, *perform(job.task, job.device, monitor))


class InlineExecutor:
    """Runs one job at a time in this process, and leaves torch's threads as they were."""

    def __init__(self) -> None:
        self._jobs: list[Job] = []

    @property
    def free(self) -> int:
        return 1 - len(self._jobs)

    def start(self, job: Job) -> None:
        self._jobs.append(job)

    def wait(self, listener: Listener) -> None:
        threads = torch.get_num_threads()
        try:
            self.run(self._jobs.pop(), listener)
        finally:
            torch.set_num_threads(threads)

    def run(self, job: Job, listener: Listener) -> None:
        run_job(job, listener)

    def close(self) -> None:
        self._jobs.clear()
