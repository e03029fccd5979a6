"""`--set`, apart from the model, whose import `--help` can do without."""

from collections.abc import Iterable
from typing import Any

from augsearch.errors import InputError


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """`key=value` pairs from the shell. Lists are in brackets; any other value is left to its setting's type."""
    values: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not key or not equals:
            raise InputError(f"--set takes key=value, such as --set steps=400, but got {assignment!r}.")
        if text.startswith("[") and text.endswith("]"):
            values[key] = [item.strip().strip("\"'") for item in text[1:-1].split(",") if item.strip()]
        else:
            values[key] = text.strip("\"'")
    return values
