"""The inside of a worker process."""

import contextlib
import os
import signal
import threading
import traceback
from multiprocessing.connection import Connection
from typing import Any

import cloudpickle

from augsearch.errors import InputError


class _Forwarder:
    """A listener whose calls happen in the parent."""

    def __init__(self, parent: Connection) -> None:
        self._parent = parent

    def __getattr__(self, event: str) -> Any:
        return lambda *arguments: self._parent.send((event, arguments))


def serve(parent: Connection, lifeline: Connection) -> None:
    # Ctrl-C reaches the whole process group, and the parent decides what it means.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, args=(lifeline,), daemon=True).start()
    # Importing torch takes seconds, during which the two lines above must already hold.
    from augsearch.trials.executor import run_job

    forwarder: Any = _Forwarder(parent)
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            message = parent.recv_bytes()
            try:
                run_job(cloudpickle.loads(message), forwarder)
            except InputError as error:
                forwarder.raised(error)
            except Exception:
                forwarder.raised(RuntimeError(f"A trial failed in its worker:\n{traceback.format_exc()}"))


def _exit_with_parent(lifeline: Connection) -> None:
    """Nothing is ever sent on the lifeline: it closes when the parent ends, however it ends."""
    with contextlib.suppress(EOFError, OSError):
        lifeline.recv()
    os._exit(0)
