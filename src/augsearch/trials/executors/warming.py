"""The slow first steps of any training, done while the command's own process imports and reads the data."""

import gc
import importlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from multiprocessing.connection import Connection
from pathlib import Path

from filelock import FileLock
from loky.backend.context import get_context

from augsearch.lifeline import follow_parent

# torch's optimisers import dynamo on first use, and so do lightly's heads, with torchvision and timm.
_MODULES = ("augsearch.trials.executors.base", "augsearch.trials.context", "lightly.models.modules")
_LONGEST_COMPILATION_SECONDS = 60
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def warm_up() -> None:
    """For a new worker. Whatever fails here fails again in its first job, which can report it."""
    # The collector would find nothing among a million new objects, and take a third of the time for it.
    gc.disable()
    with suppress(Exception):
        for name in _MODULES:
            importlib.import_module(name)
        _compile_once()
    gc.freeze()
    gc.enable()


@contextmanager
def compiling_meanwhile() -> Iterator[None]:
    """After an install, compiling the kernels takes longest of all, so it starts first, in a process of its own."""
    context = get_context("loky")
    lifeline, held = context.Pipe(duplex=False)
    with lifeline, held:
        context.Process(target=_compile_apart, args=(lifeline,), env=_ONE_THREAD, daemon=True).start()
        yield


def _compile_apart(lifeline: Connection) -> None:
    follow_parent(lifeline)
    gc.disable()
    with suppress(Exception):
        _compile_once()


def _compile_once() -> None:
    """One process compiles, and the others wait and then load its work. The system frees a dead one's lock."""
    from augsearch.augment.kernels.compiling import compile_kernels
    from augsearch.augment.kernels.steps import make_views

    # None where numba has nowhere to write, so that each process must compile for itself.
    folder = make_views.stats.cache_path  # type: ignore[attr-defined]
    with FileLock(Path(folder, "compiling.lock"), _LONGEST_COMPILATION_SECONDS) if folder else nullcontext():
        compile_kernels()
