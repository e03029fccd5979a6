"""What `search`, `compare` and `pretrain` share: open or resume a run folder, plan, run trials, finish."""

import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Protocol

from augsearch import wording
from augsearch.console import duration, note, progress_bar, warn
from augsearch.errors import InputError
from augsearch.experiment.budget import (
    DEFAULT_BUDGET,
    SECONDS_TO_START,
    Planner,
    Workload,
    fit_budget,
    measure_paces,
    planned,
    rehearse,
)
from augsearch.experiment.device_choice import on_working_device, steps_of_workload, try_steps
from augsearch.experiment.machine import (
    check_placement,
    check_ranks,
    choose_hardware,
    early_executor,
    executor_for,
    open_on_every_rank,
)
from augsearch.experiment.method_choice import for_masks, with_method
from augsearch.experiment.references import with_references
from augsearch.experiment.request import Request, new_record
from augsearch.experiment.resolving import check_methods, make_context, sized_for
from augsearch.experiment.resuming import (
    default_folder,
    has_same_counts,
    in_its_own_space,
    needs_nothing_more,
    refuse_other_inputs,
    resumed_settings,
)
from augsearch.experiment.run import Run
from augsearch.experiment.session import Session
from augsearch.experiment.training_records import check_split, honouring, private_arrays
from augsearch.policy.pipeline import Pipeline
from augsearch.report.page import write_report
from augsearch.report.pipelines import keep_yours
from augsearch.report.policies import real_views_drawn
from augsearch.report.sentences import percent
from augsearch.runs.anonymity import hide_groups
from augsearch.runs.folder import RunFolder
from augsearch.runs.private import Names
from augsearch.runs.records import LABEL_FREE_MEASURE, Result, RunRecord, Timing
from augsearch.scoring.intervals import level_of_look
from augsearch.scoring.protocols import Scoring
from augsearch.settings.model import Settings, flattened, has_role, nested, other_unit
from augsearch.settings.plan import Hardware
from augsearch.settings.roles import Role
from augsearch.trials.context import SearchContext
from augsearch.trials.curves import writer_class
from augsearch.trials.executors.base import Executor
from augsearch.trials.executors.ray_attaching import attached
from augsearch.trials.rehearsal import Rehearsal, Scheduler
from augsearch.trials.runner import Runner

_DEMO_BUDGET = 90.0
# A first, long decoding must not leave the search nothing.
_READING_SHARE_OF_BUDGET = 0.25
_OF_ONE_COMMAND = {
    "seeds": ("compare", "A verdict's are verdict.seeds, and one training's is --seed."),
    "methods": ("search", "Choose one with --method."),
}


class Command(Workload, Protocol):
    """What a command does with its data. It is a dataclass, with a field `references`."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    @property
    def scoring(self) -> Scoring | None:
        """On the test split, if the command scores there."""

    def check(self, context: SearchContext) -> None:
        """Refuse the user's policies if they cannot be trained."""

    def announce(self, context: SearchContext) -> None:
        """Say what is about to be trained."""

    def perform(self, context: SearchContext, scheduler: Scheduler, folder: RunFolder) -> Result:
        """Call `train`, and write the files other than run.json and the report."""


@dataclass(frozen=True)
class _Prepared:
    """A command whose input has passed every check."""

    command: Command
    session: Session
    context: SearchContext
    reading_seconds: float


def carry_out(request: Request, command_for: Callable[[Session, int], Command]) -> Run:
    """`command_for` also gets the look: which of the run's results this will be, from 1."""
    started = time.monotonic()
    _check(request)
    folder = RunFolder(request.out or default_folder(request))
    folder.check_free_or_run()

    with ExitStack() as stack:
        # A new folder is made only once the input has passed every check.
        is_locked = folder.path.exists()
        if is_locked:
            stack.enter_context(folder.locked())
        stored = folder.record() if folder.record_path.exists() else None
        settings = with_method(request) if stored is None else resumed_settings(folder, stored, request)
        if request.cluster is not None:
            stack.enter_context(attached(request.cluster))
        earlier = 0 if stored is None else stored.earlier_results + (stored.result is not None)
        if folder.is_format_1():
            request = replace(request, source=replace(request.source, as_format_1=True))
        on_cluster, alone = request.cluster is not None, request.command == "pretrain"
        # A finished run may need no worker.
        is_sure_to_train = stored is None or stored.result is None
        executor = (
            early_executor(settings, request.workers, alone=alone)
            if is_sure_to_train and not on_cluster
            else None
        )
        if executor is not None:
            stack.enter_context(closing(executor))
        prepared = on_working_device(
            settings,
            lambda hardware: _prepare(
                request, settings, hardware, lambda session: command_for(session, earlier + 1)
            ),
            partial(_failure_on_device, on_cluster=on_cluster),
            partial(choose_hardware, on_cluster=on_cluster, alone=alone),
        )
        command, session, context = prepared.command, prepared.session, prepared.context
        if stored is not None:
            context = planned(command, in_its_own_space(stored, context), context.plan["steps"])
            record, _ = new_record(request, session, context)
            refuse_other_inputs(folder, stored, record, request)
            if stored.result is not None and (
                has_same_counts(stored, record) or needs_nothing_more(folder, stored, command, context)
            ):
                _say_finished(folder, request.settings)
                return Run(folder.path)

        if executor is None:
            executor = executor_for(settings, context.plan, request.workers, on_cluster=on_cluster)
            stack.enter_context(closing(executor))
        # An extension does what its counts say, whatever the first budget was.
        timing = None if stored is None or earlier else stored.timing
        if stored is None:
            context, timing = _planned(request, prepared, executor, started)
        # Whatever a strategy refuses, it refuses here, before there is a folder.
        rehearsal = rehearse(command, context)
        command.announce(context)

        if not is_locked:
            stack.enter_context(folder.locked())
            if folder.record_path.exists():
                raise InputError(
                    f"Another command has just used {folder.path}. Repeat this one to resume that run."
                )
        record, names = new_record(request, session, context)
        given = (key for key in record.given if has_role(key, Role.COUNT))
        timing = timing and timing.settling(
            *(each for key in given for each in (key, other_unit(key) or key))
        )
        record = record.model_copy(update={"earlier_results": earlier, "timing": timing})
        origin = started - _earlier_seconds(folder, stored)
        _begin(folder, stored, record, names, session)
        result = _perform(command, context, rehearsal, executor, folder, lambda: time.monotonic() - origin)
        pipelines = {each.policy for each in rehearsal.trials if isinstance(each.policy, Pipeline)}
        _finish(folder, names, result, session, pipelines)
    return Run(folder.path)


def _check(request: Request) -> None:
    check_methods(request.settings)
    check_placement(request.workers, request.cluster)
    if request.settings.tensorboard:
        writer_class()
    # No error, since one settings file may serve several commands.
    for key, (reader, instead) in _OF_ONE_COMMAND.items():
        if key in request.settings.given() and request.command != reader:
            warn(f"The setting {key} is for {reader} alone, and has no effect here. {instead}")


def _prepare(
    request: Request, settings: Settings, hardware: Hardware, command_for: Callable[[Session], Command]
) -> _Prepared:
    before_reading = time.monotonic()
    source = replace(request.source, is_scored=request.command != "pretrain")
    source = source if source.as_format_1 else honouring(source, settings, request.encoder)
    session = open_on_every_rank(source, *sized_for(settings, request.encoder, hardware), hardware)
    if session.dataset.task == "segmentation" and (suitable := for_masks(request, settings)):
        return _prepare(request, suitable, hardware, command_for)
    reading_seconds = time.monotonic() - before_reading
    session.announce()
    context = make_context(session, request.encoder)
    command = command_for(session)
    command.check(context)
    chosen, references = with_references(session, context, command.scoring, request)
    context = replace(context, settings=context.settings.updated(chosen)) if chosen else context
    command = replace(command, references=references)
    check_ranks(command, context)
    return _Prepared(command, session, context, reading_seconds)


def _failure_on_device(prepared: _Prepared, *, on_cluster: bool) -> str | None:
    context = prepared.context
    node = executor_for(context.settings, context.plan, 1, on_cluster=True) if on_cluster else None
    return try_steps(steps_of_workload(prepared.command, context), context.plan.hardware, node)


def _say_finished(folder: RunFolder, settings: Settings) -> None:
    note(f"The run in {folder.path} is already finished, so nothing is trained again.")
    if not settings.explain.pictures:
        warn(f"To take its pictures out: augsearch explain {folder.path} --set explain.pictures=false")


def _earlier_seconds(folder: RunFolder, stored: RunRecord | None) -> float:
    """A command that was stopped counts up to its last finished trial."""
    ended = stored.result.seconds if stored and stored.result else 0.0
    return max([ended, *(trial.finished_after for trial in folder.trials().values())])


def _begin(
    folder: RunFolder, stored: RunRecord | None, record: RunRecord, names: Names, session: Session
) -> None:
    if stored is not None and stored.result is not None:
        note(f"Extending the run. Its earlier result stays in {folder.keep_finished_result()}.")
        if stored.result.rows[0].interval is not None:
            look = record.earlier_results + 1
            note(
                f"The same test images will now have judged this run {look} times, so its intervals are widened to "
                f"{percent(level_of_look(look))}."
            )
    folder.save_record(record)
    folder.save_private(names, private_arrays(session))
    note(f"{'Writing to' if stored is None else 'Resuming'} {folder.path}")


def _perform(
    command: Command,
    context: SearchContext,
    rehearsal: Rehearsal,
    executor: Executor,
    folder: RunFolder,
    seconds: Callable[[], float],
) -> Result:
    record, units = folder.record(), rehearsal.units

    def journal(counts: Mapping[str, int]) -> None:
        nonlocal units
        settings, timing = nested(flattened(record.settings) | dict(counts)), record.timing
        folder.save_record(
            record.model_copy(update={"settings": settings, "timing": timing and timing.settling(*counts)})
        )
        units = rehearse(command, context, counts, runner.finished_result).units

    with progress_bar("Training", 1) as show:
        hardware = context.plan.hardware
        runner = Runner(
            folder, executor, context.settings, hardware, lambda done: show(done / units), seconds
        )
        if (timing := record.timing) is not None:
            planner = Planner(
                command,
                context,
                timing.settled,
                timing.paces,
                executor.free,
                lambda: timing.deadline - seconds(),
                runner.finished_result,
                journal,
            )
            context = replace(context, planner=planner)
        result = command.perform(context, runner, folder)
    executor.close()
    return result.model_copy(update={"trials": len(folder.trials()), "seconds": round(seconds(), 1)})


def _finish(
    folder: RunFolder, names: Names, result: Result, session: Session, pipelines: Iterable[Pipeline]
) -> None:
    record = folder.record()
    if record.command != "compare" and (said := keep_yours(result)):
        result = result.model_copy(update={"notes": (*said, *result.notes)})
        # A search's notes are printed with its verdict.
        if record.command == "pretrain" or not wording.is_shell:
            note(*said)
    split = check_split(session) if result.metric != LABEL_FREE_MEASURE else None
    result, names = hide_groups(result, record.data.group_noun, names)
    look = record.earlier_results + 1
    result = result.model_copy(update={"split": split, "look": look, "level": level_of_look(look)})
    record = record.model_copy(update={"result": result})
    folder.save_private(names)
    with real_views_drawn(folder, record, session.dataset, pipelines):
        write_report(folder, record, session.dataset)
    folder.prune()
    # Last, since a result in run.json is what marks the run as finished.
    folder.save_record(record)


def _planned(
    request: Request, prepared: _Prepared, executor: Executor, started: float
) -> tuple[SearchContext, Timing | None]:
    command, context, budget = prepared.command, prepared.context, prepared.context.settings.budget
    if "steps" in context.plan.counts:
        filled = planned(command, context, context.plan["steps"])
        if budget is None:
            return filled, None
        if filled.plan.as_settings(context.settings) == context.plan.as_settings(context.settings):
            warn(
                "The settings already fix the number and the length of all trainings, so --budget has no effect."
            )
            return filled, None
    note("Timing a few training steps, to see how much fits into the budget.")
    paces = measure_paces(command, context, executor)
    budget = budget or (_DEMO_BUDGET if str(request.source.data) == "demo" else DEFAULT_BUDGET)
    forgiven = max(0.0, prepared.reading_seconds - _READING_SHARE_OF_BUDGET * budget)
    spent = time.monotonic() - started + SECONDS_TO_START - forgiven
    context, seconds = fit_budget(command, context, paces, executor.free, budget, spent)
    how = "one after another" if executor.free == 1 else f"{executor.free} at a time"
    note(f"The rest should take about {duration(seconds)}. Trainings run {how}.")
    return context, Timing(paces=paces, deadline=budget - SECONDS_TO_START + forgiven)
