"""What a page is made of, and how it becomes one self-contained HTML file."""

import base64
import math
from collections.abc import Sequence
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined

NO_DATA = "no data"


@dataclass(frozen=True)
class Figure:
    title: str
    source: str | None
    """A data URI. None where there is nothing to draw."""
    caption: str
    """Says how to read the figure, and how many trials it rests on."""


@dataclass(frozen=True)
class Table:
    heads: Sequence[str]
    rows: Sequence[Sequence[str]]
    title: str = ""
    caption: str = ""
    folded: bool = False


@dataclass(frozen=True)
class Listing:
    title: str
    lines: Sequence[str]
    in_full: Sequence[str] = ()
    """Folded away below, where `lines` leave something out."""


@dataclass(frozen=True)
class Caution:
    text: str


Block = str | Caution | Table | Sequence[Figure] | Sequence[Listing]
"""A paragraph, a warning, a table, or things that stand side by side where there is room."""


@dataclass(frozen=True)
class Section:
    anchor: str
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class KeptSection:
    """A section as an earlier version of the same page rendered it."""

    anchor: str
    title: str
    html: str
    note: str


def render(title: str, answer: str, tone: str, sections: Sequence[Section | KeptSection]) -> bytes:
    environment = Environment(
        loader=PackageLoader("augsearch.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["a"] = lambda value, kind: type(value).__name__ == kind
    page = environment.get_template("page.html.jinja")
    return page.render(title=title, answer=answer, tone=tone, sections=sections).encode(
        errors="backslashreplace"
    )


def body_of(page: str, anchor: str) -> str | None:
    """The blocks of one section of a rendered page. Escaping keeps the marks out of any user's text."""
    _, found, rest = page.partition(f"<!-- begin {anchor} -->\n")
    return rest.partition(f"<!-- end {anchor} -->")[0] if found else None


def data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def number(value: float | None, form: str = ".1f") -> str:
    return NO_DATA if value is None or math.isnan(value) else format(value, form)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
