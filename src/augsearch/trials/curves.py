"""Training curves for TensorBoard, written by the run folder's one writer while the trials run."""

import re
from pathlib import Path
from typing import Any

from augsearch.errors import InputError
from augsearch.trials.trial import Trial


def writer_class() -> Any:
    try:
        from torch.utils.tensorboard import SummaryWriter
    except ImportError:
        raise InputError("tensorboard=true needs an extra: pip install 'augsearch[tensorboard]'") from None
    return SummaryWriter


class Curves:
    """A TensorBoard run for each trial, and a curve for each of its stages."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._writers: dict[str, Any] = {}

    def add(self, trial: Trial, stage: str, step: int, loss: float) -> None:
        if trial.key not in self._writers:
            name = re.sub(r"\W+", "-", trial.name).strip("-")[:60]
            path = self._folder / trial.phase / f"{name}-seed{trial.seed}-{trial.key[:6]}"
            self._writers[trial.key] = writer_class()(path, flush_secs=10)
        self._writers[trial.key].add_scalar(f"loss/{stage}", loss, step)

    def close(self, key: str) -> None:
        if key in self._writers:
            self._writers.pop(key).close()
