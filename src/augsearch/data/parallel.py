"""Spreading reading over the cores, where it pays."""

import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from loky import BrokenProcessPool, ProcessPoolExecutor, cpu_count
from loky.backend.context import LokyContext
from loky.backend.process import LokyProcess

from augsearch.errors import InputError
from augsearch.lifeline import follow_parent

Job = TypeVar("Job")
Result = TypeVar("Result")

_WORTH_PROCESSES_SECONDS = 2.0


class _Process(LokyProcess):  # type: ignore[misc]
    def kill(self) -> None:
        """loky falls back on this where there is no `pgrep`, as in slim containers, but its own raises."""
        self.terminate()


class _Context(LokyContext):  # type: ignore[misc]
    Process = _Process


def run_jobs(work: Callable[[Job], Result], jobs: Sequence[Job], *, heavy: bool = False) -> Iterator[Result]:
    """Results in order. Unless the jobs are known to be heavy, the first ones run here and show the pace."""
    workers, done, seconds = min(cpu_count(), len(jobs)), 0, 0.0
    while done < len(jobs):
        left = len(jobs) - done
        if min(workers, left) > 1 and (heavy or seconds / max(1, done - 1) * left > _WORTH_PROCESSES_SECONDS):
            break
        start = time.perf_counter()
        result = work(jobs[done])
        # The first job also pays for imports.
        seconds += time.perf_counter() - start if done else 0
        done += 1
        yield result
    if done < len(jobs):
        try:
            with _pool(workers) as pool:
                # `pool.map` would cancel what is left on Ctrl-C, and loky's shutdown fails on cancelled futures.
                futures = deque(pool.submit(work, job) for job in jobs[done:])
                while futures:
                    yield futures.popleft().result()
        except BrokenProcessPool as error:
            raise InputError(
                "A process that read the data was killed. Free some memory and repeat the command, which goes on "
                "from there. If it stops at the same place, a damaged file crashes its decoder: remove that file."
            ) from error


@contextmanager
def _pool(workers: int) -> Iterator[ProcessPoolExecutor]:
    threads, context = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}, _Context()
    lifeline, held = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(
        workers, context=context, initializer=follow_parent, initargs=(lifeline,), env=threads
    )
    try:
        yield pool
    finally:
        with lifeline, held, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Failed to kill subprocesses")
            pool.shutdown(kill_workers=True)


def batches(things: Sequence[Job], most: int = 200) -> list[Sequence[Job]]:
    step = max(1, min(most, len(things) // 32))
    return [things[start : start + step] for start in range(0, len(things), step)]


def run_apart(work: Callable[[Job], Result], job: Job) -> Result:
    """In a process of its own, whose crash raises `BrokenProcessPool` here."""
    with _pool(1) as pool:
        result: Result = pool.submit(work, job).result()
    return result
