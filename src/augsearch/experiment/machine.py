"""Where a run's trials go, and how they share the cores and GPUs there."""

import os
from functools import partial

import torch
from loky import cpu_count

from augsearch.data.source import Source
from augsearch.encoders.convnets import CONVNETS
from augsearch.errors import InputError
from augsearch.experiment.budget import Workload, planned, rehearse
from augsearch.experiment.session import Session, open_session
from augsearch.settings.model import Precision, Settings
from augsearch.settings.plan import Hardware, Plan
from augsearch.sizes import Sides
from augsearch.training.devices import best_device, check_device, native_precision
from augsearch.training.ranks import Ranks
from augsearch.trials.context import SearchContext
from augsearch.trials.executors.base import Executor, InlineExecutor
from augsearch.trials.executors.distributed import DistributedExecutor, driver
from augsearch.trials.executors.processes import ProcessExecutor

_MOST_DEFAULT_WORKERS = 8
_MOST_DEFAULT_THREADS = 16
_THREADS_BESIDE_A_GPU = 2
# Such a trial launches kernels more slowly than a GPU runs them.
_SMALL_TRIALS_ON_A_GPU, _MOST_PIXELS_OF_A_SMALL_TRIAL = 4, 256 * 64 * 64


def choose_hardware(settings: Settings, *, on_cluster: bool = False, alone: bool = False) -> Hardware:
    """The device that is named or else the best, not yet tried, and what suits it. `alone` is for a single training.

    Threads follow the machine and never --workers, so that the number of workers changes no result.
    """
    if on_cluster:
        device, precision = _on_the_cluster(settings)
    else:
        if settings.device is not None:
            check_device(settings.device)
        device = settings.device or best_device()
        precision = settings.precision or native_precision(device)
    if device.startswith("cuda"):
        threads = min(cpu_count(), _THREADS_BESIDE_A_GPU)
    elif driver() is not None:
        threads = max(1, cpu_count() // int(os.environ.get("LOCAL_WORLD_SIZE", os.environ["WORLD_SIZE"])))
    elif alone or device != "cpu":
        threads = min(cpu_count(), _MOST_DEFAULT_THREADS)
    else:
        threads = -(-cpu_count() // _MOST_DEFAULT_WORKERS)
    return Hardware(device, precision, settings.threads or threads)


def check_placement(workers: int | None, cluster: str | None) -> None:
    if workers is not None and workers < 1:
        raise InputError(f"--workers must be 1 or more, got {workers}.")
    if driver() is not None and (cluster is not None or (workers or 1) > 1):
        raise InputError(
            "torchrun spreads one training over its ranks, and --workers and --cluster spread many trials. "
            "Use one or the other."
        )


def open_on_every_rank(
    source: Source, settings: Settings, sides: Sides | None, hardware: Hardware
) -> Session:
    """A rank on another machine needs its own cache."""
    session = open_session(source, settings, sides, hardware)
    if (first_rank := driver()) is not None:
        first_rank.call_on_others(partial(open_session, source, settings, sides, hardware))
    return session


def check_ranks(workload: Workload, context: SearchContext) -> None:
    """Refuse a batch that the ranks cannot share now, and not after the trainings before it."""
    if driver() is None:
        return
    ranks = Ranks(0, torch.distributed.get_world_size())
    for trial in rehearse(workload, planned(workload, context, steps=1)).trials:
        for work in trial.task.work():
            if work.shared_batch is not None:
                ranks.share(work.shared_batch)


def executor_for(
    settings: Settings, plan: Plan, workers: int | None, *, on_cluster: bool = False
) -> Executor:
    """It starts no process until it gets a job."""
    hardware = plan.hardware
    if (first_rank := driver()) is not None:
        return DistributedExecutor(first_rank)
    on_a_device = _trials_on_a_gpu(settings, plan) if hardware.is_cuda else 1
    if on_cluster:
        from augsearch.trials.executors.ray_cluster import RayExecutor

        return RayExecutor(workers, hardware.threads, hardware.is_cuda / on_a_device, settings.hang_timeout)
    if settings.inline:
        return InlineExecutor()
    return _processes(settings, hardware, workers, on_a_device)


def early_executor(settings: Settings, workers: int | None, *, alone: bool) -> Executor | None:
    """One whose workers start now, before the data is read. Only on a CPU is their number known so soon."""
    if settings.inline or driver() is not None:
        return None
    hardware = choose_hardware(settings, alone=alone)
    if hardware.device != "cpu":
        return None
    executor = _processes(settings, hardware, workers)
    executor.start_workers(1 if alone else cpu_count(), hardware.threads)
    return executor


def _processes(
    settings: Settings, hardware: Hardware, workers: int | None, on_a_device: int = 1
) -> ProcessExecutor:
    fitting, devices = max(1, cpu_count() // hardware.threads), [hardware.device]
    if hardware.device == "cuda":
        devices = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if hardware.device != "cpu":
        fitting = min(max(fitting, len(devices)), len(devices) * on_a_device)
    return ProcessExecutor(workers or fitting, settings.hang_timeout, devices)


def _on_the_cluster(settings: Settings) -> tuple[str, Precision]:
    from augsearch.trials.executors.ray_cluster import ask_a_node, has_gpus

    available = ["cpu", "cuda"] if has_gpus() else ["cpu"]
    device = settings.device or available[-1]
    if device not in available:
        raise InputError(f"The cluster has no device {device!r}. Set device to {' or '.join(available)}.")
    precision = settings.precision or ask_a_node(partial(native_precision, device), with_gpu=device == "cuda")
    return device, precision


def _trials_on_a_gpu(settings: Settings, plan: Plan) -> int:
    verdict, (height, width) = settings.verdict, plan.size
    judged = verdict.size if isinstance(verdict.size, tuple) else (verdict.size or 0,) * 2
    pixels = settings.batch_size * max(height * width, judged[0] * judged[1])
    are_small = {plan.encoder, verdict.encoder or "small"} <= CONVNETS.keys() and verdict.init is None
    is_small = are_small and pixels <= _MOST_PIXELS_OF_A_SMALL_TRIAL
    return settings.trials_per_gpu or (_SMALL_TRIALS_ON_A_GPU if is_small else 1)
