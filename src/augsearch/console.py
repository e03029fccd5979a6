"""Notes, warnings and progress bars. All go to stderr, so that stdout holds results alone."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")

# File and class names are the user's text: rich must not read markup or emoji codes in them.
stderr = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def printable(text: str) -> str:
    """`text` with the characters that would steer a terminal written out as escapes."""
    return _CONTROL_CHARACTERS.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def note(message: str) -> None:
    stderr.print(printable(message))


def warn(message: str) -> None:
    stderr.print(f"Warning: {printable(message)}", style="yellow")


@contextmanager
def progress_bar(description: str, total: float, done: float = 0) -> Iterator[Callable[[float], None]]:
    """Show a bar with the time left, on a terminal. Yields a function that takes the amount done so far."""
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
        disable=not (stderr.is_terminal or stderr.is_jupyter),
    ) as progress:
        task = progress.add_task(description, total=total, completed=done)
        yield lambda completed: progress.update(task, completed=completed)
