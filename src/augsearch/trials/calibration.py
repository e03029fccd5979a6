"""Time a few units of each kind of work, so that a budget can become counts."""

import contextlib
import statistics
import time
from dataclasses import dataclass
from itertools import pairwise

import torch

from augsearch.training.loop import DivergedError
from augsearch.training.monitor import Monitor
from augsearch.trials.trial import Outcome, Work

_WARM_UP_UNITS = 2
_LEAST_UNITS = 2
_LEAST_SECONDS = 0.8


class _TimedEnoughError(Exception):
    pass


class _Stopwatch(Monitor):
    def __init__(self, outer: Monitor, device: torch.device) -> None:
        super().__init__(ranks=outer.ranks)
        self._outer, self._device = outer, device
        self.times = [time.monotonic()]

    def beat(self, stage: str, done: int) -> None:
        self._outer.beat("calibration", 0)
        torch.get_device_module(self._device).synchronize()
        self.times.append(time.monotonic())
        timed = self.times[_WARM_UP_UNITS:]
        if self.ranks.any(len(timed) > _LEAST_UNITS and timed[-1] - timed[0] >= _LEAST_SECONDS):
            raise _TimedEnoughError

    def seconds_per_unit(self) -> float:
        timed = self.times[_WARM_UP_UNITS:]
        durations = sorted(after - before for before, after in pairwise(timed))
        # The slowest units hold one-off costs, such as compiling a kernel that is used for the first time.
        return statistics.mean(durations[: max(1, len(durations) * 9 // 10)])


@dataclass(frozen=True)
class Calibrate:
    """Its outcome's measures are the seconds that one unit takes, by the name of its pace."""

    samples: tuple[Work, ...]

    def run(self, device: torch.device, monitor: Monitor) -> Outcome:
        return Outcome(measures={work.pace: _pace(work, device, monitor) for work in self.samples})


def _pace(work: Work, device: torch.device, monitor: Monitor) -> float:
    stopwatch = _Stopwatch(monitor, device)
    if work.whole:
        work.sample(device, monitor)
        return time.monotonic() - stopwatch.times[0]
    with contextlib.suppress(_TimedEnoughError):
        while True:
            try:
                work.sample(device, stopwatch)
            except DivergedError:
                stopwatch.beat("diverged", 0)
    return stopwatch.seconds_per_unit()
