"""Runs trials that the journal does not hold yet. A known trial costs nothing, so resuming is replaying."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from augsearch.console import warn
from augsearch.runs.folder import STATE, RunFolder
from augsearch.settings.model import Settings
from augsearch.settings.plan import Hardware
from augsearch.trials.curves import Curves
from augsearch.trials.executors.base import Executor, Job, Listener
from augsearch.trials.trial import Outcome, Runnable, Trial, TrialResult

_ATTEMPTS = 2


def job_for(
    key: str, task: Runnable, settings: Settings, hardware: Hardware, checkpoint: bytes | None = None
) -> Job:
    return Job(
        key,
        task,
        hardware.device,
        hardware.threads,
        checkpoint,
        settings.checkpoint_every,
        settings.tensorboard,
    )


class Runner(Listener):
    """The executor's listener, and the only one who writes trials to the folder."""

    def __init__(
        self,
        folder: RunFolder,
        executor: Executor,
        settings: Settings,
        hardware: Hardware,
        show_progress: Callable[[float], None] = lambda units: None,
        seconds_so_far: Callable[[], float] = lambda: 0.0,
    ) -> None:
        self._folder, self._executor, self._settings, self._hardware = folder, executor, settings, hardware
        self._show_progress, self._seconds_so_far = show_progress, seconds_so_far
        self._records = {
            key: record
            for key, record in folder.trials().items()
            if all(folder.checkpoint_path(key, kind).exists() for kind in record.files)
        }
        self._running: dict[str, Trial] = {}
        self._curves = Curves(folder.path / "tensorboard")
        self._spare: list[Trial] = []
        self._losses: Counter[str] = Counter()
        self._units_done: dict[str, int] = {}

    def run_when_idle(self, trials: Iterable[Trial]) -> None:
        """Trials that will be asked for later, for workers that `run` leaves with nothing to do."""
        self._spare += trials

    def run(self, trials: Sequence[Trial]) -> list[TrialResult]:
        for trial in trials:
            record = self._records.get(trial.key)
            if trial.essential and record and record.status == "failed" and not self._losses[trial.key]:
                del self._records[trial.key]
        while any(trial.key not in self._records for trial in trials):
            for trial in (*trials, *self._spare):
                if self._executor.free and trial.key not in self._records and trial.key not in self._running:
                    self._running[trial.key] = trial
                    state = self._folder.checkpoint(trial.key, STATE)
                    self._executor.start(
                        job_for(trial.key, trial.task, self._settings, self._hardware, state)
                    )
            self._executor.wait(self)
        for trial in trials:
            self.progressed(trial.key, trial.units)
        return [self._result(trial.key) for trial in trials]

    def finished_result(self, trial: Trial) -> TrialResult | None:
        """None also for one that lost its workers, since it may be tried again."""
        record = self._records.get(trial.key)
        return self._result(trial.key) if record and record.status != "failed" else None

    def _result(self, key: str) -> TrialResult:
        return TrialResult(self._records[key], partial(self._folder.checkpoint, key))

    def progressed(self, key: str, units: int) -> None:
        self._units_done[key] = units
        self._show_progress(sum(self._units_done.values()))

    def checkpointed(self, key: str, state: bytes) -> None:
        self._folder.save_checkpoint(key, STATE, state)

    def logged(self, key: str, stage: str, step: int, loss: float) -> None:
        self._curves.add(self._running[key], stage, step, loss)

    def finished(self, key: str, outcome: Outcome, seconds: float) -> None:
        self._curves.close(key)
        trial = self._running.pop(key)
        record = trial.record(outcome, seconds, self._seconds_so_far())
        self._folder.save_trial(record, outcome.files)
        self._records[key] = record
        self.progressed(key, trial.units)
        if record.status != "ok":
            warn(
                f"The trial {trial.name!r} (seed {trial.seed}) ended with the status {record.status}. "
                f"{record.message}"
            )

    def lost(self, key: str, reason: str, *, blameless: bool = False) -> None:
        self._losses[key] += not blameless
        if self._losses[key] < _ATTEMPTS:
            warn(f"The trial {self._running.pop(key).name!r} starts again: {reason}.")
        else:
            self.finished(key, Outcome(status="failed", message=f"It was lost twice: {reason}."), 0.0)
