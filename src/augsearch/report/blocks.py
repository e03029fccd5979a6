"""What a page is made of, and how it becomes one HTML file."""

import base64
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from augsearch.report.opening import Opening
from augsearch.runs.folder import PICTURES

NO_DATA = "no data"
SVG, PNG = "image/svg+xml", "image/png"

_LONGEST_FILE_NAME = 60


@dataclass(frozen=True)
class Figure:
    title: str
    content: bytes | None
    """None where there is nothing to draw."""
    caption: str
    """Says how to read the figure, and how many trials it rests on."""
    media_type: str = SVG
    beside: str | None = None
    """The name of its file in the folder of pictures, if the page must not hold its content."""
    ground: "Figure | None" = None
    """A square picture that lies under the left half of a transparent chart. Without content, the square is grey."""

    @property
    def source(self) -> str:
        if self.beside is not None:
            return f"{PICTURES}/{self.beside}"
        return f"data:{self.media_type};base64,{base64.b64encode(self.content or b'').decode()}"


@dataclass(frozen=True)
class Table:
    heads: Sequence[str]
    rows: Sequence[Sequence[str]]
    title: str = ""
    caption: str = ""
    folded: bool = False

    def without(self, head: str) -> "Table":
        column = self.heads.index(head)
        heads, *rows = ([*row[:column], *row[column + 1 :]] for row in (self.heads, *self.rows))
        return replace(self, heads=heads, rows=rows)


@dataclass(frozen=True)
class Listing:
    title: str
    lines: Sequence[str]
    in_full: Sequence[str] = ()
    """Folded away below, where `lines` leave something out."""


@dataclass(frozen=True)
class Caution:
    text: str


@dataclass(frozen=True)
class Code:
    text: str
    scrolls: bool = False
    """On a screen it takes a few lines of the page, however long it is."""


@dataclass(frozen=True)
class References:
    entries: Sequence[str]


Block = str | Caution | Code | References | Table | Sequence[Figure | Listing]
"""A paragraph, another thing of the page's full width, or things that stand side by side where there is room."""


@dataclass(frozen=True)
class Section:
    anchor: str
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Document:
    title: str
    answer: str
    tone: str
    sections: Sequence[Section]
    opening: Opening | None = None
    """Of a single run."""

    def html(self) -> bytes:
        return _template().render(vars(self)).encode(errors="backslashreplace")

    def figures(self) -> list[Figure]:
        """Those that have something to show."""
        rows = (block for each in self.sections for block in each.blocks if isinstance(block, list | tuple))
        figures = [item for row in rows for item in row if isinstance(item, Figure)]
        return [each for item in figures for each in (item, item.ground) if each and each.content]

    def charts(self) -> dict[str, bytes]:
        """As SVG, each under a name that is made from its title and is safe for a file."""
        charts: dict[str, bytes] = {}
        for item in self.figures():
            if item.content and item.media_type == SVG:
                stem = "-".join(re.findall("[a-z0-9]+", item.title.lower().replace("'", "")))
                name = stem = stem[:_LONGEST_FILE_NAME]
                for copy in range(2, len(charts) + 2):
                    name = f"{stem}-{copy}" if name in charts else name
                charts[name] = item.content
        return charts


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("augsearch.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["a"] = lambda value, kind: type(value).__name__ == kind
    return environment.get_template("page.html.jinja")


def opening_as_html(top: Opening) -> str:
    """Without the page's styles, for a notebook."""
    heading = _template().environment.from_string("<h3>{{ opening.advice.sentence }}</h3>{% include name %}")
    return heading.render(opening=top, name="opening.html.jinja")


def body_of(page: str, anchor: str) -> str:
    """The blocks of one section of a rendered page. Escaping keeps the marks out of any user's text."""
    rest = page.partition(f"<!-- begin {anchor} -->")[2]
    return rest.partition(f"<!-- end {anchor} -->")[0]


def number(value: float | None, form: str = ".1f") -> str:
    return NO_DATA if value is None or math.isnan(value) else format(value, form)
