"""Notes, warnings and progress bars. All go to stderr, so that stdout holds results alone."""

import re
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from rich.console import Console

_LOG_EVERY_SECONDS = 30
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")

# File and class names are the user's text: rich must not read markup or emoji codes in them.
stderr = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def printable(text: str) -> str:
    """`text` with the characters that would steer a terminal written out as escapes."""
    return _CONTROL_CHARACTERS.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def duration(seconds: float) -> str:
    """As `--budget` takes it: 45s, 8m20s, 2h5m."""
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    parts = ((hours, "h"), (minutes, "m"), (0 if hours else seconds, "s"))
    return "".join(f"{amount}{unit}" for amount, unit in parts if amount) or "0s"


def note(message: str) -> None:
    stderr.print(printable(message))


def warn(message: str) -> None:
    stderr.print(f"Warning: {printable(message)}", style="yellow")


@contextmanager
def progress_bar(description: str, total: float, done: int = 0) -> Iterator[Callable[[float], None]]:
    """Show a bar with the time left; in a log, a line now and then. Yields a function of the amount done."""
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    is_live = stderr.is_terminal or stderr.is_jupyter
    logged_at = time.monotonic()

    def update(completed: float) -> None:
        nonlocal logged_at
        progress.update(task, completed=completed)
        if not is_live and time.monotonic() - logged_at >= _LOG_EVERY_SECONDS:
            logged_at, shown = time.monotonic(), progress.tasks[0]
            left = "" if shown.time_remaining is None else f", about {duration(shown.time_remaining)} left"
            note(f"{description}: {shown.percentage:.0f}%{left}")

    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        TextColumn("left"),
        console=stderr,
        transient=True,
        refresh_per_second=2,
        speed_estimate_period=120,
        disable=not is_live,
    ) as progress:
        task = progress.add_task(description, total=total, completed=done)
        yield update


def pasteable(words: Iterable[str]) -> str:
    """A command as this system's shell reads it. Windows keeps single quotes as part of a word."""
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)
