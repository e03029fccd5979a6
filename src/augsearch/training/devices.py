"""Which device trains."""

from collections.abc import Callable

import torch

from augsearch.console import warn
from augsearch.errors import InputError


def check_device(name: str) -> str:
    available = ["cpu", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    available += ["cuda"] * torch.cuda.is_available() + ["mps"] * torch.backends.mps.is_available()
    if name not in available:
        raise InputError(
            f"This machine has no device {name!r}. Set device to one of: {', '.join(available)}."
        )
    return name


def best_device(try_step: Callable[[torch.device], object]) -> str:
    """CUDA; else MPS if `try_step` works there, since it lacks some operations; else the CPU."""
    if torch.cuda.is_available():
        return "cuda"
    if torch.backends.mps.is_available():
        try:
            try_step(torch.device("mps"))
        except (RuntimeError, NotImplementedError, TypeError) as error:
            warn(f"A training step failed on MPS, so the CPU trains: {error}")
        else:
            return "mps"
    return "cpu"
