"""The global random generators of torch, NumPy and Python, which users' encoders and operations draw from."""

# ruff: noqa: NPY002

import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import torch

_CPU = torch.device("cpu")


def seed_generators(seed: int, device: torch.device = _CPU) -> None:
    """Those of the host and of one device. `torch.manual_seed` would reseed every GPU, even one not yet in use."""
    torch.default_generator.manual_seed(seed)
    np.random.seed(seed % 2**32)
    random.seed(seed)
    if device.type == "cuda":
        with torch.cuda.device(device):
            torch.cuda.manual_seed(seed)
    elif device.type == "mps":
        torch.mps.manual_seed(seed)


@contextmanager
def generators_kept(device: torch.device = _CPU) -> Iterator[None]:
    """Put back the generators of the host, of `device` and of GPUs in use. It also serves as a decorator."""
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state(legacy=False))
        stack.callback(torch.set_rng_state, torch.get_rng_state())
        # Asking for the state starts CUDA, after which the caller's process could no longer fork.
        if device.type == "cuda" or torch.cuda.is_initialized():
            stack.callback(torch.cuda.set_rng_state_all, torch.cuda.get_rng_state_all())
        if device.type == "mps" or (torch.backends.mps.is_built() and torch.backends.mps.is_available()):
            stack.callback(torch.mps.set_rng_state, torch.mps.get_rng_state())
        yield
