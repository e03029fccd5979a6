"""Do one unit of each kind of work on a device, to learn whether the device can."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass

import torch

from augsearch.errors import InputError
from augsearch.training.loop import DivergedError
from augsearch.training.monitor import Monitor
from augsearch.trials.executors.base import Executor, Job, run_all
from augsearch.trials.executors.worker import WorkerError, summary_of
from augsearch.trials.trial import Outcome

Sample = Callable[[torch.device, Monitor], object]


class _UnitDoneError(Exception):
    pass


class _OneUnit(Monitor):
    def beat(self, stage: str, done: int) -> None:
        raise _UnitDoneError


@dataclass(frozen=True)
class TryOut:
    """Whatever the device cannot do raises its own error."""

    samples: tuple[Sample, ...]

    def run(self, device: torch.device, monitor: Monitor) -> Outcome:
        for each in _one_of_each_kind(device):
            for sample in self.samples:
                with contextlib.suppress(_UnitDoneError, DivergedError):
                    sample(each, _OneUnit())
                # A GPU reports a failed kernel only when the host next waits for it.
                torch.ones(1, device=each).item()
                monitor.beat("tryout", 0)
        return Outcome()


def _one_of_each_kind(device: torch.device) -> list[torch.device]:
    """Plain `cuda` spreads trials over all GPUs, and an old one may sit beside new ones."""
    if device != torch.device("cuda"):
        return [device]
    kinds = {torch.cuda.get_device_capability(index): index for index in range(torch.cuda.device_count())}
    return [torch.device("cuda", index) for index in kinds.values()] or [device]


def failure_of(job: Job, executor: Executor) -> str | None:
    """Why the job failed, if it did. Wrong input, such as a batch that overfills the memory, is still raised."""
    try:
        return run_all(executor, [job])[0].message or None
    except InputError:
        raise
    except Exception as error:
        return error.summary if isinstance(error, WorkerError) else summary_of(error)
