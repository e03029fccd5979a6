"""Local worker processes. Each has its own pipe, so that a death costs one job and names which."""

import contextlib
import os
import signal
import time
from collections.abc import Sequence
from dataclasses import replace
from multiprocessing.connection import Connection, wait

from loky.backend.context import get_context

from augsearch.console import duration
from augsearch.encoders.weights import StartingWeights
from augsearch.trials.executors.base import Job, Listener
from augsearch.trials.executors.packing import pack
from augsearch.trials.executors.worker import serve

_POLL_SECONDS = 1.0
# A new worker says nothing until it has imported torch, however short the hang timeout is.
_START_SECONDS = 120.0


class _Worker:
    def __init__(self, threads: int, device: str, is_early: bool) -> None:
        self.device = device
        # loky's processes need no `__main__` guard in the user's script.
        context = get_context("loky")
        self.connection: Connection
        self.connection, theirs = context.Pipe()
        lifeline, self._lifeline = context.Pipe(duplex=False)
        environment = {"OMP_NUM_THREADS": str(threads), "OPENBLAS_NUM_THREADS": str(threads)}
        self._process = context.Process(
            target=serve, args=(theirs, lifeline, is_early), env=environment, daemon=True
        )
        self._process.start()
        theirs.close()
        lifeline.close()
        self.key: str | None = None
        self.heard_at = time.monotonic() + _START_SECONDS
        self._weights: list[StartingWeights] = []

    def send(self, job: Job) -> None:
        """The worker keeps the last starting weights that it was sent, so they travel only when they change."""
        message, weights = pack(job, (StartingWeights,))
        changed = weights if weights != self._weights else []
        self.connection.send((message, changed))
        self._weights = changed or self._weights

    def stop(self) -> None:
        # loky's processes have no kill(), and a stopped process would never act on terminate().
        if self._process.is_alive():
            os.kill(self._process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        self._process.join()
        self.connection.close()
        self._lifeline.close()


class ProcessExecutor:
    """Starts a worker when a job first needs it, on the one of `devices` that has the fewest."""

    def __init__(self, workers: int, hang_timeout: float, devices: Sequence[str] = ("cpu",)) -> None:
        self._limit, self._hang_timeout, self._devices = workers, hang_timeout, devices
        self._workers: list[_Worker] = []
        self._unsent: list[tuple[_Worker, Job]] = []

    @property
    def free(self) -> int:
        return self._limit - len(self._busy())

    def start_workers(self, most: int, threads: int) -> None:
        """Before the first job, so that they import and compile while the caller does something else."""
        for _ in range(min(most, self._limit)):
            self._add_worker(threads, is_early=True)

    def start(self, job: Job) -> None:
        idle = (worker for worker in self._workers if worker.key is None)
        worker = next(idle, None) or self._add_worker(job.threads, is_early=False)
        worker.key = job.key
        # Sending blocks until a new worker listens, so it waits until all of them are starting.
        self._unsent.append((worker, replace(job, device=worker.device)))

    def wait(self, listener: Listener) -> None:
        while self._unsent:
            worker, job = self._unsent.pop(0)
            # A dead worker shows below, as the end of its pipe.
            with contextlib.suppress(ConnectionError):
                worker.send(job)
            worker.heard_at = max(worker.heard_at, time.monotonic())
        ready = wait([worker.connection for worker in self._busy()], timeout=_POLL_SECONDS)
        for worker in self._busy():
            if worker.connection in ready:
                self._hear(worker, listener)
            elif time.monotonic() - worker.heard_at > self._hang_timeout:
                self._lose(worker, listener, f"it was silent for {duration(self._hang_timeout)}")

    def close(self) -> None:
        while self._workers:
            self._workers.pop().stop()

    def _add_worker(self, threads: int, *, is_early: bool) -> _Worker:
        taken = [worker.device for worker in self._workers]
        self._workers.append(_Worker(threads, min(self._devices, key=taken.count), is_early))
        return self._workers[-1]

    def _busy(self) -> list[_Worker]:
        return [worker for worker in self._workers if worker.key is not None]

    def _hear(self, worker: _Worker, listener: Listener) -> None:
        try:
            event, arguments = worker.connection.recv()
        except (EOFError, OSError):
            self._lose(worker, listener, "its worker died, perhaps for lack of memory")
            return
        worker.heard_at = time.monotonic()
        if event == "raised":
            raise arguments[0]
        if event == "finished":
            worker.key = None
        getattr(listener, event)(*arguments)

    def _lose(self, worker: _Worker, listener: Listener, reason: str) -> None:
        assert worker.key is not None
        self._workers.remove(worker)
        worker.stop()
        listener.lost(worker.key, reason)
