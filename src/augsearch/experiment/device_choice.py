"""The one rule for devices: try the real work on the one that we chose, and if it fails use the CPU and say why."""

import math
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import TypeVar

import torch

from augsearch.console import warn
from augsearch.encoders.convnets import small
from augsearch.encoders.encoder import EncoderPlan
from augsearch.errors import InputError
from augsearch.experiment.budget import Workload, planned, rehearse
from augsearch.experiment.machine import choose_hardware
from augsearch.experiment.session import Session
from augsearch.policy.operations import operation
from augsearch.policy.schema import Choice, Policy, Step, View, operations_in
from augsearch.scoring.encoding import encode
from augsearch.scoring.protocols import Scoring
from augsearch.settings.model import Settings
from augsearch.settings.plan import Hardware
from augsearch.training.devices import best_device
from augsearch.training.feeding import release_feeds
from augsearch.training.monitor import Monitor
from augsearch.trials.context import SearchContext
from augsearch.trials.executors.base import Executor, InlineExecutor, Job
from augsearch.trials.objectives import scoring_work
from augsearch.trials.tryout import Sample, TryOut, failure_of

T = TypeVar("T")


def on_working_device(
    settings: Settings,
    prepare: Callable[[Hardware], T],
    failure_on: Callable[[T], str | None],
    choose: Callable[[Settings], Hardware] = choose_hardware,
) -> T:
    """What `prepare` makes for a device on which it does not fail. Size, precision and threads follow the device."""
    chosen = choose(settings)
    prepared = prepare(chosen)
    if chosen.device == "cpu" or (failure := failure_on(prepared)) is None:
        return prepared
    if settings.device is not None:
        raise InputError(
            f"A first step failed on {chosen.device} ({failure}). Set device=cpu, or use a build of torch that "
            "supports this device."
        )
    warn(f"A first step failed on {chosen.device}, so the CPU is used instead ({failure}).")
    return prepare(choose(settings.updated({"device": "cpu"})))


def cuda_if_it_works(settings: Settings) -> Hardware:
    """For work that is not known in advance. MPS lacks single operations, so one step would prove nothing there."""
    if settings.device is None and best_device() != "cuda":
        settings = settings.updated({"device": "cpu"})
    return on_working_device(settings, lambda chosen: chosen, lambda chosen: try_steps([_small_step], chosen))


def steps_of_workload(workload: Workload, context: SearchContext) -> list[Sample]:
    """Each kind of work in a command, and each operation that it uses or that its search may come to choose."""
    rehearsal = rehearse(workload, planned(workload, context, steps=1))
    policies = (trial.policy for trial in rehearsal.trials if trial.policy is not None)
    used = map(operation, sorted(set(context.space.names).union(*map(operations_in, policies))))
    steps = (Step(op=each.name, range=each.search_range if each.has_magnitude else None) for each in used)
    every = Policy(views=(View(stages=tuple((Choice(p=1, ops=(step,)),) for step in steps)),))
    training = context.pretraining(every, context.settings.method, steps=1, seed=0)
    return [
        *(work.sample for work in rehearsal.kinds_of_work),
        lambda device, _: training.batches(device).views(0),
    ]


def steps_of_scoring(plan: EncoderPlan, session: Session, scoring: Scoring | None) -> list[Sample]:
    if scoring is not None and not isinstance(scoring.protocol, str):
        return [work.sample for work in scoring_work(plan, scoring)]
    samples = max(session.splits.values(), key=len)
    return [lambda device, monitor: encode(plan.build(device), samples, session.size, device, monitor, "try")]


def _small_step(device: torch.device, monitor: Monitor) -> None:
    small(3).to(device)(torch.rand(2, 3, 32, 32, device=device)).sum().backward()


def try_steps(steps: Sequence[Sample], hardware: Hardware, executor: Executor | None = None) -> str | None:
    """Why they fail, if they do. A cluster gives its `executor`, since Ray also calls an Apple chip a GPU."""
    job = Job("tryout", TryOut(tuple(steps)), hardware.device, 1, None, math.inf)
    with closing(executor or InlineExecutor()) as trying:
        failure = failure_of(job, trying)
    # The workers need the memory that this process has just used.
    release_feeds()
    torch.cuda.empty_cache()
    return failure
