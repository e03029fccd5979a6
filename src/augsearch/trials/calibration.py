"""Time a few units of each kind of work, so that a budget can become counts."""

import contextlib
import math
import statistics
import time
from dataclasses import dataclass
from itertools import pairwise

import torch

from augsearch.training.loop import DivergedError
from augsearch.training.monitor import Monitor
from augsearch.trials.trial import Outcome, Work

_WARM_UP_UNITS = 1
_LEAST_UNITS = 2
_ENOUGH_SECONDS = 0.5


class _TimedEnoughError(Exception):
    pass


class _Stopwatch(Monitor):
    def __init__(self, outer: Monitor, device: torch.device, enough_units: float) -> None:
        super().__init__(ranks=outer.ranks)
        self._outer, self._device, self._enough_units = outer, device, enough_units
        self.times = [time.monotonic()]

    def beat(self, stage: str, done: int) -> None:
        self._outer.beat("calibration", 0)
        torch.get_device_module(self._device).synchronize()
        self.times.append(time.monotonic())
        timed = self.times[_WARM_UP_UNITS:]
        units = len(timed) - 1
        if self.ranks.any(
            units >= _LEAST_UNITS and (units >= self._enough_units or timed[-1] - timed[0] >= _ENOUGH_SECONDS)
        ):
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
    share: float = math.inf
    """Of each work's units, the most that are timed. What a run does little of needs no exact pace."""

    def run(self, device: torch.device, monitor: Monitor) -> Outcome:
        return Outcome(
            measures={work.pace: _pace(work, self.share, device, monitor) for work in self.samples}
        )


def _pace(work: Work, share: float, device: torch.device, monitor: Monitor) -> float:
    stopwatch = _Stopwatch(monitor, device, share * work.units)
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
