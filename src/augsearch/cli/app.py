"""The `augsearch` command, and how it ends: 0 done, 2 the input is wrong, 1 anything else."""

import atexit
import errno
import functools
import gc
import io
import os
import sys
from contextlib import AbstractContextManager, nullcontext
from typing import Annotated, Any, NoReturn

import typer

from augsearch.cli.cache import cache
from augsearch.cli.compare import compare
from augsearch.cli.evaluate import evaluate
from augsearch.cli.explain import explain
from augsearch.cli.export import export
from augsearch.cli.features import features
from augsearch.cli.inspect import inspect
from augsearch.cli.options import Command, Quiet
from augsearch.cli.pretrain import pretrain
from augsearch.cli.preview import preview
from augsearch.cli.search import search
from augsearch.cli.select import select
from augsearch.console import in_shell, logger, printable
from augsearch.errors import InputError
from augsearch.settings.assignments import parse_assignments

_RESUME = "Finished trials are kept: repeat the command to go on."
_NEW_OBJECTS_BETWEEN_COLLECTIONS = 50_000

app = typer.Typer(
    help="Search for a self-supervised augmentation policy on your own images, and learn whether it is better.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"augsearch {version('augsearch')}")
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
    quiet: Quiet = False,
) -> None:
    context.with_resource(in_shell(quiet))


def _without_tracebacks(command: Command) -> Command:
    @functools.wraps(command)
    def guarded(quiet: bool, **given: Any) -> None:
        try:
            if "settings" in given:
                given["settings"] = parse_assignments(given["settings"] or ())
            with in_shell(quiet), _head_start(command, given):
                command(**given)
        except InputError as error:
            _stop(f"Error: {error}", status=2)
        except KeyboardInterrupt:
            _stop(f"Stopped. {_RESUME}", status=1)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            _stop(
                f"Error: there is no room to write ({error.strerror}). Free some space. {_RESUME}", status=1
            )

    return guarded


def _head_start(command: Command, given: dict[str, Any]) -> AbstractContextManager[None]:
    """Only here can work begin before the seconds in which torch is imported."""
    if command not in (search, compare, pretrain) or "inline" in given["settings"]:
        return nullcontext()
    from augsearch.trials.executors.warming import compiling_meanwhile

    return compiling_meanwhile()


def _stop(message: str, status: int) -> NoReturn:
    logger.error(printable(message))
    sys.exit(status)


_COMMANDS = (search, compare, pretrain, evaluate, explain, inspect, select, preview, export, features, cache)
for _command in _COMMANDS:
    app.command()(_without_tracebacks(_command))


def main() -> None:
    # The libraries make a million lasting objects. At Python's own threshold, looking through them again and again
    # takes a third of the time of importing, and a last look delays the exit.
    gc.set_threshold(_NEW_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    # A class name that the console cannot show must not end the command.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if "RANK" not in os.environ or os.environ.get("WORLD_SIZE", "1") == "1":
        app(prog_name="augsearch")
        return
    from augsearch.trials.executors.distributed import joined

    with in_shell(), joined() as is_first_rank:
        if is_first_rank:
            app(prog_name="augsearch")
