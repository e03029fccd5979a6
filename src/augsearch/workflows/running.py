"""What `search`, `compare` and `pretrain` share: open or resume a run folder, plan, run trials, finish."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import Protocol

from augsearch.console import duration, note, progress_bar, warn
from augsearch.errors import InputError
from augsearch.report.page import write_report
from augsearch.runs.folder import RunFolder
from augsearch.runs.records import Result
from augsearch.trials.attaching import attached
from augsearch.trials.bench import Bench
from augsearch.trials.curves import writer_class
from augsearch.trials.executor import Executor
from augsearch.trials.runner import Runner
from augsearch.workflows.budget import (
    SECONDS_TO_START,
    Schedule,
    Workload,
    fit_budget,
    measure_paces,
    with_counts,
)
from augsearch.workflows.machine import (
    check_placement,
    check_ranks,
    executor_for,
    open_on_every_rank,
    with_hardware,
    with_threads,
)
from augsearch.workflows.preparation import check_methods, leak_warnings, make_bench
from augsearch.workflows.request import Request, new_record
from augsearch.workflows.resuming import counts_of, default_folder, refuse_other_inputs, resumed_settings
from augsearch.workflows.run import Run
from augsearch.workflows.session import Session

_DEFAULT_BUDGET, _DEMO_BUDGET = 600.0, 90.0
# A first, long decoding must not leave the search nothing.
_READING_SHARE_OF_BUDGET = 0.25


class Command(Workload, Protocol):
    """What a command does with its data."""

    def announce(self, bench: Bench) -> None:
        """Say what is about to be trained."""

    def perform(self, bench: Bench, runner: Runner, folder: RunFolder) -> Result:
        """Run the trials, and write the files other than run.json and the report."""


def carry_out(request: Request, command_for: Callable[[Session], Command]) -> Run:
    started = time.monotonic()
    check_methods(request.settings)
    check_placement(request.workers, request.cluster)
    if request.settings.tensorboard:
        writer_class()
    folder = RunFolder(request.out or default_folder(request))
    folder.check_free_or_run()

    with ExitStack() as stack:
        # A new folder is made only once the input has passed every check.
        is_locked = folder.path.exists()
        if is_locked:
            stack.enter_context(folder.locked())
        stored = folder.record() if folder.record_path.exists() else None
        settings = request.settings
        if stored is not None:
            settings = resumed_settings(folder, stored, request)

        on_cluster = request.cluster is not None
        if request.cluster is not None:
            stack.enter_context(attached(request.cluster))
        settings = with_hardware(settings, on_cluster=on_cluster)
        reading = time.monotonic()
        session = open_on_every_rank(request.source, settings)
        reading = time.monotonic() - reading
        session.announce()
        bench = with_threads(make_bench(session, request.encoder), request.command)
        leaks = [
            leak
            for plan in (bench.encoder, bench.given_encoder)
            if plan
            for leak in leak_warnings(session, plan)
        ]
        for leak in leaks:
            warn(leak)
        command = command_for(session)
        check_ranks(command, bench)
        record = new_record(request, session, bench)
        if stored is not None:
            refuse_other_inputs(folder, stored, record)
            if stored.result is not None and counts_of(stored) == counts_of(record):
                note(f"{folder.path} is finished, and stays as it is.")
                if not settings.explain.pictures:
                    warn(
                        f"To take its pictures out: augsearch explain {folder.path} --set explain.pictures=false"
                    )
                return Run(folder.path)

        executor = stack.enter_context(
            closing(executor_for(bench.settings, request.workers, on_cluster=on_cluster))
        )
        budget = settings.budget or (_DEMO_BUDGET if str(request.source.data) == "demo" else _DEFAULT_BUDGET)
        counted_from = started - SECONDS_TO_START + max(0.0, reading - _READING_SHARE_OF_BUDGET * budget)
        if stored is None:
            bench = _planned(command, bench, executor, budget, lambda: time.monotonic() - counted_from)
        schedule = command.schedule(bench)
        command.announce(bench)

        if not is_locked:
            stack.enter_context(folder.locked())
            if folder.record_path.exists():
                raise InputError(
                    f"Another command has just used {folder.path}. Repeat this one to resume that run."
                )
        if stored is not None and stored.result is not None:
            note(f"Extending the run. Its earlier result stays in {folder.keep_finished_result()}.")
        record = record.model_copy(update={"settings": bench.settings.model_dump(mode="json")})
        folder.save_record(record)
        note(f"{'Writing to' if stored is None else 'Resuming'} {folder.path}")

        result = _perform(command, bench, schedule, executor, folder)
        executor.close()
        seconds = round(time.monotonic() - started, 1)
        result = result.model_copy(
            update={"trials": len(folder.trials()), "seconds": seconds, "notes": (*leaks, *result.notes)}
        )
        record = record.model_copy(update={"result": result})
        write_report(folder, record, session.dataset)
        folder.prune()
        # Last, since a result in run.json is what marks the run as finished.
        folder.save_record(record)
    return Run(folder.path)


def _perform(
    command: Command, bench: Bench, schedule: Schedule, executor: Executor, folder: RunFolder
) -> Result:
    with progress_bar("Training", sum(trial.units for trial in schedule.trials)) as show_progress:
        runner = Runner(folder, executor, bench.settings, show_progress)
        runner.run_when_idle(schedule.spare)
        return command.perform(bench, runner, folder)


def _planned(
    command: Command, bench: Bench, executor: Executor, budget: float, spent: Callable[[], float]
) -> Bench:
    settings = bench.settings
    if settings.steps is not None:
        filled = with_counts(command, bench, settings.steps)
        if settings.budget is None:
            return filled
        if filled.settings == settings:
            warn("The settings give every count, so --budget has no effect.")
            return filled
    note("Timing a few steps, to turn the budget into counts.")
    paces = measure_paces(command, bench, executor)
    bench, seconds = fit_budget(command, bench, paces, executor.free, budget, spent())
    note(f"The plan takes about {duration(seconds)} more, with {executor.free} at a time.")
    return bench
