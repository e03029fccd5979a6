"""A trial: a task that any process can run, and what the journal says of it."""

import hashlib
import json
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Protocol

import torch

from augsearch.errors import InputError
from augsearch.policy.designs import Design
from augsearch.policy.operations import own_operations
from augsearch.policy.schema import Policy, as_json, operations_in
from augsearch.runs.records import Phase, Status, TrialRecord
from augsearch.training.devices import working_on
from augsearch.training.loop import DivergedError
from augsearch.training.monitor import Monitor

NUMERICS = 2
"""Raise it when a change to the code changes what the same trial gives: stored results are then not reused."""


@dataclass(frozen=True)
class Outcome:
    status: Status = "ok"
    score: float | None = None
    measures: dict[str, float] = field(default_factory=dict)
    folds: tuple[float, ...] = ()
    losses: tuple[float, ...] = ()
    found: Policy | None = None
    files: dict[str, bytes] = field(default_factory=dict)
    message: str = ""


@dataclass(frozen=True)
class Work:
    """Equal units of a task's work, each of which ends in a beat of its monitor."""

    pace: str
    """Units of one name take the same time in every task of a run."""
    units: int
    sample: Callable[[torch.device, Monitor], object]
    """Does such units, so that they can be timed."""
    whole: bool = False
    """`sample` is one unit, with no beat, and is timed once."""
    shared_batch: int | None = None
    """The images of a unit, where the ranks of torchrun divide them."""


class Runnable(Protocol):
    """Carries its function and its inputs by value."""

    def run(self, device: torch.device, monitor: Monitor) -> Outcome: ...


class Task(Runnable, Protocol):
    """What a trial runs."""

    kind: ClassVar[str]
    """Goes into the key, so it stays when the class is renamed."""

    def identity(self) -> dict[str, Any]:
        """Everything that decides the outcome, other than the development data, as JSON."""

    def work(self) -> list[Work]: ...


@dataclass(frozen=True)
class Trial:
    task: Task
    data: str
    """The fingerprint of the development data. The fields below only describe the task."""
    phase: Phase
    name: str
    method: str
    seed: int
    steps: int
    policy: Policy | None = None
    genes: tuple[tuple[str, float], ...] | None = None
    design: Design | None = None
    essential: bool = False
    """The run cannot end without it. If it lost its workers, a repeated command tries it again."""
    hyperparameters: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def key(self) -> str:
        own = {} if self.policy is None else own_operations(operations_in(self.policy))
        decisive = [NUMERICS, self.data, self.task.kind, self.task.identity(), own]
        return hashlib.sha256(json.dumps(decisive, sort_keys=True).encode()).hexdigest()[:20]

    @property
    def units(self) -> int:
        return sum(work.units for work in self.task.work())

    def record(self, outcome: Outcome, seconds: float, finished_after: float) -> TrialRecord:
        policy = outcome.found or self.policy
        return TrialRecord(
            key=self.key,
            phase=self.phase,
            name=self.name,
            method=self.method,
            seed=self.seed,
            steps=self.steps,
            policy=None if policy is None else as_json(policy),
            genes=self.genes,
            design=None if self.design is None else asdict(self.design),
            status=outcome.status,
            score=outcome.score,
            measures=outcome.measures,
            folds=outcome.folds,
            losses=outcome.losses,
            files=tuple(outcome.files),
            message=outcome.message,
            hyperparameters=self.hyperparameters,
            seconds=round(seconds, 2),
            finished_after=round(finished_after, 1),
        )


@dataclass(frozen=True)
class TrialResult:
    record: TrialRecord
    file: Callable[[str], bytes | None]
    """Reads one of the trial's files, by kind."""


RunTrials = Callable[[Sequence[Trial]], list[TrialResult]]
"""Results come in the order asked."""


def cannot_go_on(what: str, record: TrialRecord, remedy: str) -> InputError:
    """For an essential trial that did not end well. A changed setting makes another run, hence the new folder."""
    if record.status == "failed":
        return lost_its_workers(what, record)
    return InputError(f"{what} is marked {record.status}. {record.message} {remedy}, with a new --out.")


def lost_its_workers(what: str, record: TrialRecord) -> InputError:
    return InputError(f"{what} is marked failed. {record.message} Repeat the command with fewer --workers.")


def perform(task: Runnable, device: str, monitor: Monitor) -> tuple[Outcome, float]:
    """The task's outcome, and the seconds that it took. Divergence is an outcome, not an error."""
    start = time.monotonic()
    try:
        with working_on(device) as chosen:
            outcome = task.run(chosen, monitor)
    except DivergedError as error:
        outcome = Outcome(status="nan", message=str(error))
    return outcome, time.monotonic() - start
