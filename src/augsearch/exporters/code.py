"""Python expressions as data, and their layout over lines."""

import textwrap
from dataclasses import dataclass, replace
from typing import TypeAlias

WIDTH = 100
_INDENT = "    "

Code: TypeAlias = "Call | str | float | list[Code] | tuple[Code, ...] | None"
"""A `str` is source as it stands, so it never holds a user's text."""


@dataclass(frozen=True)
class Call:
    function: str
    arguments: tuple[Code, ...]
    keywords: dict[str, Code]

    def with_keywords(self, **keywords: Code) -> "Call":
        return replace(self, keywords=self.keywords | keywords)


def call(function: str, /, *arguments: Code, **keywords: Code) -> Call:
    return Call(function, arguments, keywords)


def rounded(value: float) -> float:
    """For computed numbers, whose last digits are noise. A policy's own numbers are written in full."""
    return float(f"{value:.6g}")


def assignment(name: str, code: Code) -> str:
    return _lay_out(code, "", f"{name} = ", "")


def flat(code: Code) -> str:
    if not isinstance(code, Call | list | tuple):
        return str(code)
    opening, items, closing = _parts(code)
    comma = "," if isinstance(code, tuple) and len(code) == 1 else ""
    return f"{opening}{_joined(items)}{comma}{closing}"


def _parts(code: Call | list[Code] | tuple[Code, ...]) -> tuple[str, list[tuple[str, Code]], str]:
    """The opening, each item with what stands before it, and the closing."""
    if isinstance(code, Call):
        keywords = [(f"{name}=", value) for name, value in code.keywords.items()]
        return f"{code.function}(", [*(("", value) for value in code.arguments), *keywords], ")"
    opening, closing = ("[", "]") if isinstance(code, list) else ("(", ")")
    return opening, [("", item) for item in code], closing


def _joined(items: list[tuple[str, Code]]) -> str:
    return ", ".join(label + flat(value) for label, value in items)


def _lay_out(code: Code, indent: str, before: str, after: str) -> str:
    line = f"{indent}{before}{flat(code)}{after}"
    if not isinstance(code, Call | list | tuple):
        return line
    opening, items, closing = _parts(code)
    first = items[0][1] if isinstance(code, Call) and items else None
    # Two or more transforms read best as a column, however short they are.
    is_column = isinstance(first, list) and sum(isinstance(item, Call | tuple) for item in first) > 1
    if len(line) <= WIDTH and not is_column:
        return line
    if isinstance(first, list):
        rest = "".join(f", {label}{flat(value)}" for label, value in items[1:]) + closing + after
        if len(indent) + len(rest) < WIDTH:
            return _bracketed(first, indent, before + opening, rest)
    return _bracketed(code, indent, before, after)


def _bracketed(code: Call | list[Code] | tuple[Code, ...], indent: str, before: str, after: str) -> str:
    opening, items, closing = _parts(code)
    inner = indent + _INDENT
    if all(isinstance(value, int | float) and not label for label, value in items):
        lines = textwrap.wrap(f"{_joined(items)},", WIDTH, initial_indent=inner, subsequent_indent=inner)
    elif isinstance(code, Call) and len(inner + _joined(items)) <= WIDTH:
        lines = [inner + _joined(items)]
    else:
        lines = [_lay_out(value, inner, label, ",") for label, value in items]
    return "\n".join([indent + before + opening, *lines, indent + closing + after])
