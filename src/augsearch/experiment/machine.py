"""Where a run's trials go, and how they share the cores and GPUs there."""

import os
from functools import partial

import torch
from loky import cpu_count

from augsearch.data.source import Source
from augsearch.encoders.convnets import CONVNETS
from augsearch.errors import InputError
from augsearch.experiment.budget import Workload, with_counts
from augsearch.experiment.session import Session, open_session
from augsearch.settings.model import Settings
from augsearch.training.devices import best_device, check_device, native_precision
from augsearch.training.ranks import Ranks
from augsearch.trials.context import SearchContext
from augsearch.trials.executors.base import Executor, InlineExecutor
from augsearch.trials.executors.distributed import DistributedExecutor, leader
from augsearch.trials.executors.processes import ProcessExecutor

_MOST_DEFAULT_WORKERS = 8
_MOST_DEFAULT_THREADS = 16
_THREADS_BESIDE_A_GPU = 2
# Such a trial launches kernels more slowly than a GPU runs them.
_SMALL_TRIALS_ON_A_GPU, _MOST_PIXELS_OF_A_SMALL_TRIAL = 4, 256 * 64 * 64


def with_hardware(settings: Settings, *, on_cluster: bool = False) -> Settings:
    """The device that is named or else the best, not yet tried, and the precision that suits it."""
    if on_cluster:
        return _with_cluster_hardware(settings)
    if settings.device is not None:
        check_device(settings.device)
    device = settings.device or best_device()
    precision = settings.precision or native_precision(device)
    return settings.updated({"device": device, "precision": precision})


def with_threads(context: SearchContext, command: str) -> SearchContext:
    """Threads follow the machine and never --workers, so that the number of workers changes no result."""
    if _is_cuda(context.settings):
        threads = min(cpu_count(), _THREADS_BESIDE_A_GPU)
    elif leader() is not None:
        threads = max(1, cpu_count() // int(os.environ.get("LOCAL_WORLD_SIZE", os.environ["WORLD_SIZE"])))
    elif command == "pretrain" or context.settings.device != "cpu":
        threads = min(cpu_count(), _MOST_DEFAULT_THREADS)
    else:
        threads = -(-cpu_count() // _MOST_DEFAULT_WORKERS)
    return context.with_settings(context.settings.updated({"threads": context.settings.threads or threads}))


def check_placement(workers: int | None, cluster: str | None) -> None:
    if workers is not None and workers < 1:
        raise InputError(f"--workers must be 1 or more, got {workers}.")
    if leader() is not None and (cluster is not None or (workers or 1) > 1):
        raise InputError(
            "torchrun spreads one training over its ranks, and --workers and --cluster spread many trials. "
            "Use one or the other."
        )


def open_on_every_rank(source: Source, settings: Settings, short_side: int | None = None) -> Session:
    """A rank on another machine needs its own cache."""
    session = open_session(source, settings, short_side)
    if (first_rank := leader()) is not None:
        first_rank.order(partial(open_session, source, settings, short_side))
    return session


def check_ranks(workload: Workload, context: SearchContext) -> None:
    """Refuse a batch that the ranks cannot share now, and not after the trainings before it."""
    if leader() is None:
        return
    ranks = Ranks(0, torch.distributed.get_world_size())
    for trial in workload.schedule(with_counts(workload, context, steps=1)).trials:
        for work in trial.task.work():
            if work.shared_batch is not None:
                ranks.share(work.shared_batch)


def executor_for(settings: Settings, workers: int | None, *, on_cluster: bool = False) -> Executor:
    """It starts no process until it gets a job."""
    assert settings.threads is not None
    if (first_rank := leader()) is not None:
        return DistributedExecutor(first_rank)
    if on_cluster:
        from augsearch.trials.executors.ray_cluster import RayExecutor

        gpu_share = 1 / _trials_on_a_gpu(settings) if _is_cuda(settings) else 0.0
        return RayExecutor(workers, settings.threads, gpu_share, settings.hang_timeout)
    if settings.inline:
        return InlineExecutor()
    fitting = max(1, cpu_count() // settings.threads)
    devices = [str(settings.device)]
    if settings.device == "cuda":
        devices = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if settings.device != "cpu":
        most = len(devices) * (_trials_on_a_gpu(settings) if _is_cuda(settings) else 1)
        fitting = min(max(fitting, len(devices)), most)
    return ProcessExecutor(workers or fitting, settings.hang_timeout, devices)


def _with_cluster_hardware(settings: Settings) -> Settings:
    from augsearch.trials.executors.ray_cluster import ask_a_node, has_gpus

    available = ["cpu", "cuda"] if has_gpus() else ["cpu"]
    device = settings.device or available[-1]
    if device not in available:
        raise InputError(f"The cluster has no device {device!r}. Set device to {' or '.join(available)}.")
    precision = settings.precision or ask_a_node(partial(native_precision, device), with_gpu=device == "cuda")
    return settings.updated({"device": device, "precision": precision})


def _is_cuda(settings: Settings) -> bool:
    return (settings.device or "").startswith("cuda")


def _trials_on_a_gpu(settings: Settings) -> int:
    assert isinstance(settings.size, tuple)
    verdict, (height, width) = settings.verdict, settings.size
    judged = verdict.size if isinstance(verdict.size, tuple) else (verdict.size or 0,) * 2
    pixels = settings.batch_size * max(height * width, judged[0] * judged[1])
    are_small = {settings.encoder, verdict.encoder or "small"} <= CONVNETS.keys() and verdict.init is None
    is_small = are_small and pixels <= _MOST_PIXELS_OF_A_SMALL_TRIAL
    return settings.trials_per_gpu or (_SMALL_TRIALS_ON_A_GPU if is_small else 1)
