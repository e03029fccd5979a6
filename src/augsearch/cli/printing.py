"""Results on stdout: one JSON object, or lines for a person."""

import json
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

from augsearch.console import printable

_OF_ONE_RUN = (
    "steps",
    "epochs",
    "trial_",
    "auto.",
    "dda.",
    "parts",
    "evolve.",
    "verdict.",
    "methods",
    "baseline",
)


def print_json(result: object) -> None:
    print(_as_json(result))


def save_json(result: object, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(_as_json(result) + "\n", encoding="utf-8")


def _as_json(result: object) -> str:
    return json.dumps(result, indent=1, default=str, allow_nan=False)


def print_lines(lines: Iterable[str]) -> None:
    print(printable("\n".join(lines)))


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    """Aligned columns, the first row being their heads."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def command_line(*words: object, **options: object) -> str:
    """A command to paste. Options that are None or False are left out, and a list repeats its option."""
    parts = ["augsearch", *map(str, words)]
    for name, given in options.items():
        for value in given if isinstance(given, list) else [given]:
            if value is not None and value is not False:
                parts += [f"--{name.replace('_', '-')}", *([] if value is True else [str(value)])]
    return shlex.join(parts)


def carried_over(assignments: Iterable[str]) -> list[str]:
    """The --set values that a next command needs as well: those on the data and the encoder, not the counts."""
    return [assignment for assignment in assignments if not assignment.startswith(_OF_ONE_RUN)]
