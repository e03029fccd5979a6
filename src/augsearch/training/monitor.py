"""A trial's line to whoever runs it: signs of life go out, and checkpoints go out and come back."""

import io
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from augsearch.training.ranks import ALONE, Ranks

_REPORT_EVERY_SECONDS = 0.5


class Monitor:
    """Without arguments it reports to nobody and saves nothing."""

    def __init__(
        self,
        checkpoint: bytes | None = None,
        *,
        report: Callable[[int], None] = lambda done: None,
        save: Callable[[bytes], None] | None = None,
        save_every: float = 30,
        log: Callable[[str, int, float], None] | None = None,
        ranks: Ranks = ALONE,
    ) -> None:
        self.log = log
        """Takes a stage, a step, and the mean loss since the last call."""
        self.ranks = ranks
        """The processes that run this trial together."""
        # A trial may run the loop more than once (pretraining, then fine-tuning): one state for each.
        self._states: dict[str, Tensor] = {} if checkpoint is None else _load(checkpoint)
        self._done: dict[str, int] = {}
        self._report, self._save, self._save_every = report, save, save_every
        self._reported_at = self._saved_at = time.monotonic()

    def beat(self, stage: str, done: int) -> None:
        """Say that the trial is alive, and how many units of work (steps, or batches encoded) it has done."""
        self._done[stage] = done
        if time.monotonic() - self._reported_at >= _REPORT_EVERY_SECONDS:
            self._report(sum(self._done.values()))
            self._reported_at = time.monotonic()

    def restore(self, stage: str) -> Any:
        return _load(np.asarray(self._states[stage]).tobytes()) if stage in self._states else None

    def stepped(self, stage: str, done: int, total: int, state: Callable[[], dict[str, Any]]) -> None:
        self.beat(stage, done)
        if self._save is None:
            return
        is_due = time.monotonic() - self._saved_at >= self._save_every
        if is_due or done == total:
            # torch.save writes bytes as text, which is half as large again and fails past 4 GiB.
            self._states[stage] = torch.frombuffer(bytearray(_dump(state())), dtype=torch.uint8)
        if is_due:
            self._save(_dump(self._states))
            self._saved_at = time.monotonic()


def _dump(state: object) -> bytes:
    buffer = io.BytesIO()
    torch.save(state, buffer)
    return buffer.getvalue()


def _load(content: bytes) -> Any:
    return torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
