"""Notes, warnings and progress, through the `augsearch` logger.

They show on stderr, so that stdout holds results alone, unless the program has logging handlers of its own.
"""

import logging
import os
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from rich.console import Console

from augsearch import wording

_LOG_EVERY_SECONDS = 30
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
# Libraries read these when they are imported, in this process and in its workers.
_NO_DOWNLOAD_BARS = ("TQDM_DISABLE", "HF_HUB_DISABLE_PROGRESS_BARS")

# File and class names are the user's text: rich must not read markup or emoji codes in them.
stderr = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


class _DefaultHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if _shows_on_stderr():
            prefix, style = ("Warning: ", "yellow") if record.levelno == logging.WARNING else ("", None)
            stderr.print(prefix + record.getMessage(), style=style)


logger = logging.getLogger("augsearch")
logger.addHandler(_DefaultHandler())
# This module loads on first use, so the program may have chosen a level already.
logger.setLevel(logger.level or logging.INFO)


def _shows_on_stderr() -> bool:
    """False if the program has a handler of its own."""
    handlers = logger.handlers + (logging.root.handlers if logger.propagate else [])
    return wording.is_shell or all(
        isinstance(each, _DefaultHandler | logging.NullHandler) for each in handlers
    )


@contextmanager
def in_shell(quiet: bool = False) -> Iterator[None]:
    """Meanwhile, messages keep their flags and go to stderr alone. `quiet` drops notes and progress."""
    before = wording.is_shell, logger.propagate, logger.level
    added = [name for name in _NO_DOWNLOAD_BARS if quiet and name not in os.environ]
    os.environ.update(dict.fromkeys(added, "1"))
    wording.is_shell, logger.propagate = True, False
    logger.setLevel(logging.WARNING if quiet else logger.level)
    try:
        yield
    finally:
        wording.is_shell, logger.propagate, level = before
        logger.setLevel(level)
        for name in added:
            del os.environ[name]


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
    logger.info(printable(wording.for_caller(message)), stacklevel=2)


def warn(message: str) -> None:
    logger.warning(printable(wording.for_caller(message)), stacklevel=2)


@contextmanager
def progress_bar(description: str, total: float, done: int = 0) -> Iterator[Callable[[float], None]]:
    """Show a bar with the time left; in a log, a line now and then. Yields a function of the amount done."""
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    is_watched = stderr.is_terminal or stderr.is_jupyter
    is_live = is_watched and logger.isEnabledFor(logging.INFO) and _shows_on_stderr()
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


def command_line(*words: object, **options: object) -> str:
    """A command to paste. Options that are None or False are left out, and a list repeats its option."""
    parts = ["augsearch", *map(str, words)]
    for name, given in options.items():
        for value in given if isinstance(given, list) else [given]:
            if value is not None and value is not False:
                parts += [f"--{name.replace('_', '-')}", *([] if value is True else [str(value)])]
    return pasteable(parts)


def pasteable(words: Iterable[str]) -> str:
    """A command as this system's shell reads it. Windows keeps single quotes as part of a word."""
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)
