"""Results on stdout: one JSON object, or lines for a person."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from augsearch.cli.options import DATA
from augsearch.console import printable
from augsearch.settings.roles import Role

if TYPE_CHECKING:
    from pydantic import BaseModel

    from augsearch.runs.records import Result


def picked(record: "BaseModel", *names: str) -> dict[str, Any]:
    """Some fields of a run's record. `--json` names its keys, so that a new field is not shown by accident."""
    return record.model_dump(include=set(names))


def rows_of(result: "Result", *names: str) -> list[dict[str, Any]]:
    """A result's rows as `--json` shows them, with these further fields."""
    from augsearch.runs.stored import cost_of_row

    return [
        picked(row, "policy", "status", "scores", "mean", "interval", *names)
        | {"cost": cost_of_row(result, row.policy)}
        for row in result.rows
    ]


def print_json(result: object) -> None:
    print(json.dumps(result, indent=1, default=str, allow_nan=False))


def print_lines(lines: Iterable[str]) -> None:
    print(printable("\n".join(lines)))


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    """Aligned columns, the first row being their heads."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def carried_over(given: Mapping[str, Any]) -> dict[str, Any]:
    """The options that a next command needs as well: those on the data and the encoder, not the counts."""
    from augsearch.settings.model import has_role

    settings = [
        f"{key}={_as_typed(value)}"
        for key, value in given["settings"].items()
        if not has_role(key, Role.COUNT | Role.SEARCH)
    ]
    return {name: given[name] for name in (*DATA, "recipe", "config")} | {"set": settings}


def _as_typed(value: str | list[str]) -> str:
    """What `--set` reads as `value`. Quotes keep a name in brackets from becoming a list."""
    if isinstance(value, list):
        return f"[{','.join(value)}]"
    return f'"{value}"' if value.startswith("[") else value
