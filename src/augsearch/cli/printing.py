"""Results on stdout: one JSON object, or lines for a person."""

import json
from collections.abc import Iterable, Sequence

from augsearch.console import pasteable, printable
from augsearch.settings.roles import Role


def print_json(result: object) -> None:
    print(json.dumps(result, indent=1, default=str, allow_nan=False))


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
    return pasteable(parts)


def carried_over(assignments: Iterable[str]) -> list[str]:
    """The --set values that a next command needs as well: those on the data and the encoder, not the counts."""
    from augsearch.settings.model import has_role

    return [
        each for each in assignments if not has_role(each.partition("=")[0].strip(), Role.COUNT | Role.SEARCH)
    ]
