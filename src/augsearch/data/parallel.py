"""Spreading reading over the cores, where it pays."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

_WORTH_PROCESSES_SECONDS = 2.0


def run_jobs(work: Callable[[Job], Result], jobs: Sequence[Job], *, heavy: bool = False) -> Iterator[Result]:
    """Results in order. Unless the jobs are known to be heavy, the first ones run here and show the pace."""
    from loky import ProcessPoolExecutor, cpu_count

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
        threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        pool = ProcessPoolExecutor(workers, initializer=_follow, initargs=(os.getpid(),), env=threads)
        try:
            yield from pool.map(work, jobs[done:])
        finally:
            pool.shutdown(kill_workers=True)


def batches(things: Sequence[Job], most: int = 200) -> list[Sequence[Job]]:
    step = max(1, min(most, len(things) // 32))
    return [things[start : start + step] for start in range(0, len(things), step)]


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and exit when it has been killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
