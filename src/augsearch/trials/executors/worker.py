"""The inside of a worker process."""

import contextlib
import ctypes
import platform
import traceback
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

from augsearch.errors import InputError
from augsearch.lifeline import follow_parent
from augsearch.trials.executors.packing import unpack
from augsearch.trials.executors.warming import warm_up

Send = Callable[[tuple[str, Any]], object]

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


class WorkerError(RuntimeError):
    """An error in a worker that the user's input does not explain. Its message holds the traceback."""

    summary = ""


def summary_of(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".strip().splitlines()[0]


class _Forwarder:
    """A listener whose calls happen in the parent."""

    def __init__(self, send: Send) -> None:
        self._send = send

    def __getattr__(self, event: str) -> Any:
        return lambda *arguments: self._send((event, arguments))


def keep_freed_memory() -> None:
    """Otherwise glibc hands each step's activations back to the system, and faults them in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 2**25)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**28)


def run_and_report(load_job: Callable[[], Any], send: Send) -> None:
    """The last event that it sends is `finished` or `raised`."""
    # Importing torch takes seconds, during which a worker must already end with its parent.
    from augsearch.trials.executors.base import run_job

    forwarder: Any = _Forwarder(send)
    try:
        run_job(load_job(), forwarder)
    except InputError as error:
        forwarder.raised(error)
    except Exception as error:
        failure = WorkerError(f"A trial failed in its worker:\n{traceback.format_exc()}")
        failure.summary = summary_of(error)
        forwarder.raised(failure)


def serve(parent: Connection, lifeline: Connection, is_early: bool) -> None:
    """A worker that `is_early` has been started before it is needed, and uses that time."""
    follow_parent(lifeline)
    keep_freed_memory()
    if is_early:
        warm_up()
    weights: list[object] = []
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            message, changed = parent.recv()
            weights = changed or weights
            run_and_report(partial(unpack, message, weights), parent.send)
