"""The threads that help to draw and to make views."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor


def side_by_side(job: Callable[[], None], threads: int, worth: int) -> None:
    """Run `job` here and in helpers, on at most `threads` or as many as the work is `worth`."""
    helping = [_pool(os.getpid(), threads - 1).submit(job) for _ in range(min(threads, worth) - 1)]
    job()
    for future in helping:
        future.result()


@functools.lru_cache(maxsize=2)
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(threads)
