"""Under torchrun, the first rank runs the command and every rank runs each of its jobs."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from functools import partial

import cloudpickle
import torch
from torch import distributed

from augsearch.console import note
from augsearch.errors import InputError
from augsearch.training.ranks import Ranks
from augsearch.trials.executors.base import InlineExecutor, Job, Listener, run_job
from augsearch.trials.executors.worker import keep_freed_memory

# The others wait while the first rank decodes the data. torchrun ends them all if one dies.
_LONGEST_WAIT = timedelta(days=7)


class Driver:
    """The first rank, which runs the command and sends the others the functions to call."""

    def __init__(self) -> None:
        self.others_are_idle = True
        """False once it has left a call unfinished: the others then wait inside that call, and not for the next."""

    def call_on_others(
        self, function: Callable[[], object], own_part: Callable[[], object] = lambda: None
    ) -> None:
        """Have every other rank call `function`, while this one calls `own_part`."""
        self.others_are_idle = False
        _broadcast(cloudpickle.dumps(function))
        own_part()
        self.others_are_idle = True


_drivers: list[Driver] = []


def driver() -> Driver | None:
    """None unless the command line was started on several ranks. A caller's own process group is left alone."""
    return _drivers[0] if _drivers else None


@contextmanager
def joined() -> Iterator[bool]:
    """Yields True on the first rank. The others run its calls until it is done, and then yield False."""
    keep_freed_memory()
    if not distributed.is_initialized():
        backend = "cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo"
        distributed.init_process_group(backend, timeout=_LONGEST_WAIT)
    if distributed.get_rank() > 0:
        while (call := _broadcast(None)) is not None:
            try:
                cloudpickle.loads(call)()
            except InputError as error:
                note(f"Error on rank {distributed.get_rank()}: {error}")
                sys.exit(2)
        distributed.destroy_process_group()
        yield False
        return
    _drivers.append(Driver())
    try:
        yield True
    finally:
        if _drivers.pop().others_are_idle:
            _broadcast(None)
            distributed.destroy_process_group()


class DistributedExecutor(InlineExecutor):
    def __init__(self, driver: Driver) -> None:
        super().__init__()
        self._driver = driver

    def run(self, job: Job, listener: Listener) -> None:
        self._driver.call_on_others(
            partial(_run_as_rank, job, Listener()), partial(_run_as_rank, job, listener)
        )


def _run_as_rank(job: Job, listener: Listener) -> None:
    ranks = Ranks(distributed.get_rank(), distributed.get_world_size())
    if job.device.startswith("cuda"):
        job = replace(job, device=f"cuda:{os.environ.get('LOCAL_RANK', ranks.rank)}")
    run_job(job, listener, ranks)


def _broadcast(message: bytes | None) -> bytes | None:
    box = [message]
    distributed.broadcast_object_list(box, src=0, device=torch.device("cpu"))
    return box[0]
