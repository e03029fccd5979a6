"""The errors that users are expected to act on."""

import difflib
from collections.abc import Iterable
from typing import TYPE_CHECKING

from augsearch.wording import for_caller

if TYPE_CHECKING:
    from pydantic import ValidationError


class InputError(ValueError):
    """The input is wrong. The message names the cause and the fix, and the command exits with status 2.

    Args:
        *args: The message, written with the command's flags. In Python, `str(error)` has keyword arguments instead.

    Example:
        >>> try:
        ...     augsearch.search("demo", workers=0)
        ... except augsearch.InputError as error:
        ...     print(error)
        workers= must be 1 or more, got 0.
    """

    def __str__(self) -> str:
        return for_caller(super().__str__())


class UnavailableError(InputError):
    """Published weights are not on this machine, and cannot be downloaded now."""


class OfflineError(UnavailableError):
    """The hub cannot be reached, so the name of the weights may well be right."""


def unknown_name(kind: str, name: str, valid: Iterable[str]) -> InputError:
    """The error for a misspelt name, with the nearest valid one and the whole list."""
    names = sorted(valid)
    nearest = difflib.get_close_matches(name, names, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(names)}.")


def invalid_fields(what: str, error: "ValidationError") -> InputError:
    """Pydantic's findings as one message: where, what is wrong, and the value received."""
    lines = []
    for problem in error.errors():
        place = ".".join(str(part) for part in problem["loc"])
        reason = problem["msg"].removeprefix("Value error, ")
        received = "" if isinstance(problem["input"], dict) else f" (got {problem['input']!r:.80})"
        lines.append(f"  {place}: {reason}{received}" if place else f"  {reason}")
    return InputError("\n".join([f"{what} is not valid:", *lines]))


def refuse_newer_format(what: object, content: object, newest: int) -> None:
    """To call on parsed JSON before validating it, since a newer format may fail that in any way."""
    version = content.get("format") if isinstance(content, dict) else None
    if isinstance(version, int | float) and version > newest:
        raise InputError(
            f"{what} is in format {version}, but this augsearch reads formats up to {newest}. Upgrade augsearch."
        )
