"""How a run shares out this machine's cores."""

from loky import cpu_count

from augsearch.errors import InputError
from augsearch.settings.model import Settings
from augsearch.trials.bench import Bench
from augsearch.trials.executor import Executor, InlineExecutor
from augsearch.trials.processes import ProcessExecutor

_MOST_DEFAULT_WORKERS = 8
_MOST_DEFAULT_THREADS = 16


def with_threads(bench: Bench, command: str) -> Bench:
    """Threads follow the machine and never --workers, so that the number of workers changes no result."""
    if command == "pretrain" or bench.settings.device != "cpu":
        threads = min(cpu_count(), _MOST_DEFAULT_THREADS)
    else:
        threads = -(-cpu_count() // _MOST_DEFAULT_WORKERS)
    return bench.with_settings(bench.settings.updated({"threads": bench.settings.threads or threads}))


def executor_for(settings: Settings, workers: int | None) -> Executor:
    """It starts no process until it gets a job."""
    if workers is not None and workers < 1:
        raise InputError(f"--workers must be 1 or more, got {workers}.")
    if settings.inline:
        return InlineExecutor()
    assert settings.threads is not None
    fitting = max(1, cpu_count() // settings.threads) if settings.device == "cpu" else 1
    return ProcessExecutor(workers or fitting, settings.hang_timeout)
