"""Trials as Ray tasks. Pixels and weights travel through the object store, so the nodes share no file system."""

import math
import queue
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from typing import Any, TypeVar

import ray
from ray import exceptions

from augsearch.console import duration
from augsearch.data.cache.pixels import CompressedPixels, MappedPixels
from augsearch.data.dataset import Pixels
from augsearch.encoders.weights import StartingWeights
from augsearch.errors import InputError
from augsearch.trials.executors.base import Job, Listener
from augsearch.trials.executors.packing import pack, unpack
from augsearch.trials.executors.ray_object_store import StoredPixels, store
from augsearch.trials.executors.worker import keep_freed_memory, run_and_report

T = TypeVar("T")

_POLL_SECONDS = 1.0
_RECOUNT_SECONDS = 5.0
_NODE_ERRORS = (exceptions.NodeDiedError, exceptions.LocalRayletDiedError, exceptions.ObjectLostError)
_INSTALL = "Install the same augsearch, with its ray extra, on every node."


def has_gpus() -> bool:
    return any("GPU" in node for node in _nodes())


def ask_a_node(question: Callable[[], T], *, with_gpu: bool) -> T:
    """The machine that runs the command may have other hardware than those that train."""
    task = ray.remote(num_cpus=1, num_gpus=0.01 * with_gpu)(lambda: question())
    try:
        answer: T = ray.get(task.remote())
    except exceptions.RayError as error:
        raise InputError(f"A node of the cluster cannot run augsearch. {_INSTALL}\n{error}") from None
    return answer


@dataclass
class _Running:
    events: Any
    heard_at: float = math.inf
    """A job that waits in Ray's queue is not hung."""


class RayExecutor:
    """Without `workers` it fills the nodes that are alive, and follows them as they come and go."""

    def __init__(self, workers: int | None, threads: int, gpu_share: float, hang_timeout: float) -> None:
        self._workers, self._hang_timeout = workers, hang_timeout
        self._needs = {"CPU": threads} | ({"GPU": gpu_share} if gpu_share else {})
        # A process that has used CUDA keeps its GPU, whichever Ray reserves next. A retry would use an old checkpoint.
        calls = 1 if gpu_share else 0
        self._task = ray.remote(num_cpus=threads, num_gpus=gpu_share, max_calls=calls, max_retries=0)(_events)
        self._stored: dict[Pixels | StartingWeights, Any] = {}
        self._running: dict[str, _Running] = {}
        self._count_slots()
        if not self._slots and workers is None:
            needs = " and ".join(f"{amount:g} {name}" for name, amount in self._needs.items())
            raise InputError(
                f"No node of the cluster has the {needs} that a trial needs. Lower threads, change device, "
                "or give --workers to wait for nodes that have yet to join."
            )

    @property
    def free(self) -> int:
        return max(0, (self._workers or self._slots or 1) - len(self._running))

    def start(self, job: Job) -> None:
        message, parts = pack(job, (MappedPixels, CompressedPixels, StartingWeights))
        # Ray brings a task's arguments to its node before it starts. A task that fetched them itself would give
        # up its CPU while it waits, and may never get it back.
        stored = list(map(self._store, parts))
        blocks = [block for each in stored if isinstance(each, StoredPixels) for block in each.blocks]
        stored = [each.hollow() if isinstance(each, StoredPixels) else each for each in stored]
        events = self._task.remote(version("augsearch"), message, len(stored), *stored, *blocks)
        self._running[job.key] = _Running(events)

    def wait(self, listener: Listener) -> None:
        ready, _ = ray.wait([each.events for each in self._running.values()], timeout=_POLL_SECONDS)
        for key, running in list(self._running.items()):
            is_overdue = time.monotonic() - running.heard_at > self._hang_timeout
            if running.events in ready or running.events.next_ready():
                self._hear(key, listener)
            elif is_overdue:
                ray.cancel(self._running.pop(key).events, force=True)
                listener.lost(key, f"it was silent for {duration(self._hang_timeout)}")
        if time.monotonic() - self._counted_at > _RECOUNT_SECONDS:
            self._count_slots()

    def close(self) -> None:
        while self._running:
            ray.cancel(self._running.popitem()[1].events, force=True)
        self._stored.clear()

    def _hear(self, key: str, listener: Listener) -> None:
        try:
            event, arguments = ray.get(next(self._running[key].events))
        except _NODE_ERRORS:
            del self._running[key]
            self._count_slots()
            listener.lost(key, "its node left the cluster", blameless=True)
            return
        except (exceptions.WorkerCrashedError, exceptions.OutOfMemoryError):
            del self._running[key]
            listener.lost(key, "its worker died, perhaps for lack of memory")
            return
        except exceptions.RayTaskError as error:
            raise InputError(f"A node of the cluster cannot run augsearch. {_INSTALL}\n{error}") from None
        self._running[key].heard_at = time.monotonic()
        if event == "raised":
            raise arguments[0]
        if event == "finished":
            del self._running[key]
        getattr(listener, event)(*arguments)

    def _count_slots(self) -> None:
        self._slots, self._counted_at = sum(map(self._slots_on, _nodes())), time.monotonic()

    def _slots_on(self, node: Mapping[str, float]) -> int:
        return min(int(node.get(name, 0) / amount) for name, amount in self._needs.items())

    def _store(self, part: Pixels | StartingWeights) -> Any:
        """Each goes into the object store once. Ray turns the reference to weights back into them on the node."""
        if part not in self._stored:
            rooms = [node.get("object_store_memory", 0) for node in _nodes() if self._slots_on(node)]
            room = min(rooms, default=math.inf)
            self._stored[part] = ray.put(part) if isinstance(part, StartingWeights) else store(part, room)
        return self._stored[part]


def _nodes() -> list[Mapping[str, float]]:
    return [node["Resources"] for node in ray.nodes() if node["Alive"]]


def _events(sender_version: str, message: bytes, count: int, *stored: object) -> Iterator[tuple[str, Any]]:
    """Runs on a node, with `count` parts of the job and then their blocks of pixels.

    A thread does the job, since its calls to the listener must become yields.
    """
    if version("augsearch") != sender_version:
        raise RuntimeError(f"It has version {version('augsearch')}, and the command has {sender_version}.")
    keep_freed_memory()
    blocks = iter(stored[count:])
    parts = [part.on_node(blocks) if isinstance(part, StoredPixels) else part for part in stored[:count]]
    events: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
    load_job = partial(unpack, message, parts)
    threading.Thread(target=run_and_report, args=(load_job, events.put), daemon=True).start()
    while True:
        event = events.get()
        yield event
        if event[0] in ("finished", "raised"):
            return
