"""The one rule for devices: try the real work on the one that we chose, and if it fails use the CPU and say why."""

from collections.abc import Callable, Sequence
from contextlib import closing
from typing import TypeVar

import torch

from augsearch.console import warn
from augsearch.encoders.convnets import small
from augsearch.encoders.encoder import EncoderPlan
from augsearch.errors import InputError
from augsearch.experiment.budget import Workload, with_counts
from augsearch.experiment.machine import executor_for, with_hardware
from augsearch.experiment.session import Session
from augsearch.policy.operations import operation
from augsearch.policy.schema import Choice, Policy, Step, View, operations_in
from augsearch.scoring.encoding import encode
from augsearch.scoring.protocols import Scoring
from augsearch.settings.model import Settings
from augsearch.training.devices import best_device
from augsearch.training.feeding import release_feeds
from augsearch.training.monitor import Monitor
from augsearch.trials.context import SearchContext
from augsearch.trials.executors.base import InlineExecutor, Job
from augsearch.trials.tasks import scoring_work
from augsearch.trials.tryout import Sample, TryOut, failure_of

T = TypeVar("T")


def on_working_device(
    settings: Settings,
    prepare: Callable[[Settings], T],
    steps_of: Callable[[T], tuple[Settings, Sequence[Sample]]],
    *,
    on_cluster: bool = False,
) -> T:
    """What `prepare` makes for a device that can run its steps. Size, precision and threads follow the device."""
    chosen = with_hardware(settings, on_cluster=on_cluster)
    prepared = prepare(chosen)
    if chosen.device == "cpu" or (failure := _failure(*steps_of(prepared), on_cluster=on_cluster)) is None:
        return prepared
    if settings.device is not None:
        raise InputError(
            f"A first step failed on {chosen.device} ({failure}). Set device=cpu, or use a build of torch that "
            "supports this device."
        )
    warn(f"A first step failed on {chosen.device}, so the CPU is used instead ({failure}).")
    return prepare(with_hardware(settings.updated({"device": "cpu"}), on_cluster=on_cluster))


def with_cuda_if_it_works(settings: Settings) -> Settings:
    """For work that is not known in advance. MPS lacks single operations, so one step would prove nothing there."""
    if settings.device is None and best_device() != "cuda":
        settings = settings.updated({"device": "cpu"})
    return on_working_device(settings, lambda chosen: chosen, lambda chosen: (chosen, [_small_step]))


def steps_of_workload(workload: Workload, context: SearchContext) -> list[Sample]:
    """Each kind of work in a command, and each operation that it uses or that its search may come to choose."""
    trials = workload.schedule(with_counts(workload, context, steps=1)).trials
    works = {work.pace: work.sample for trial in trials for work in trial.task.work() if work.units}
    policies = (trial.policy for trial in trials if trial.policy is not None)
    used = map(operation, sorted(set(context.space.names).union(*map(operations_in, policies))))
    steps = (Step(op=each.name, range=each.search_range if each.has_magnitude else None) for each in used)
    every = Policy(views=(View(stages=tuple((Choice(p=1, ops=(step,)),) for step in steps)),))
    training = context.pretraining(every, context.settings.method, steps=1, seed=0)
    return [*works.values(), lambda device, _: training.batches(device).views(0)]


def steps_of_scoring(plan: EncoderPlan, session: Session, scoring: Scoring | None) -> list[Sample]:
    if scoring is not None and not isinstance(scoring.protocol, str):
        return [work.sample for work in scoring_work(plan, scoring)]
    samples = max(session.splits.values(), key=len)
    return [lambda device, monitor: encode(plan.build(device), samples, session.size, device, monitor, "try")]


def _small_step(device: torch.device, monitor: Monitor) -> None:
    small(3).to(device)(torch.rand(2, 3, 32, 32, device=device)).sum().backward()


def _failure(settings: Settings, steps: Sequence[Sample], *, on_cluster: bool) -> str | None:
    """On a cluster a node must try, since Ray also calls an Apple chip a GPU."""
    job = Job("tryout", TryOut(tuple(steps)), str(settings.device), 1, None, settings.checkpoint_every)
    with closing(executor_for(settings, 1, on_cluster=True) if on_cluster else InlineExecutor()) as executor:
        failure = failure_of(job, executor)
    # The workers need the memory that this process has just used.
    release_feeds()
    torch.cuda.empty_cache()
    return failure
