"""Spreading reading over the cores, where it pays."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

_WORTH_PROCESSES_SECONDS = 1.5


def run_jobs(work: Callable[[Job], Result], jobs: Sequence[Job], *, heavy: bool = False) -> Iterator[Result]:
    """Results in order. Unless jobs are known to be heavy, the first ones run here and show the pace."""
    from loky import ProcessPoolExecutor, cpu_count

    workers, done, start = min(cpu_count(), len(jobs)), 0, time.perf_counter()
    while done < len(jobs):
        # The first job also pays for imports.
        pace = (time.perf_counter() - start) / (done - 1) if done > 1 else 0
        left = len(jobs) - done
        if workers > 1 and left > 1 and (heavy or pace * left > _WORTH_PROCESSES_SECONDS):
            break
        yield work(jobs[done])
        done += 1
        if done == 1:
            start = time.perf_counter()
    if done < len(jobs):
        pool = ProcessPoolExecutor(workers, env={"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"})
        try:
            yield from pool.map(work, jobs[done:])
        finally:
            pool.shutdown(kill_workers=True)
