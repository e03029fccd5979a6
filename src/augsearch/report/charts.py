"""Charts as SVG, each narrow enough for a phone. A page sets them side by side."""

import io
import math
import textwrap
import warnings
from collections.abc import Callable, Sequence

import matplotlib
import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure as Canvas

from augsearch.console import printable
from augsearch.report.blocks import NO_DATA, Figure

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#000000")
"""Okabe and Ito's, which stay distinct under colour blindness."""
MARKERS = "osD^vPX"
BLUE, RED = COLOURS[:2]
GREY, PALE, PALE_BLUE = "#6B7280", "#C9CDD3", "#9CC8E2"

WIDTH = 4.4
_NO_STAMP = {"Date": None, "Creator": None}
_LONGEST_LABEL, _LONGEST_LINE = 26, 30
_STYLE = {
    "font.size": 9,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "augsearch",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.titlesize": 9,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#E9EBEE",
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 1.5,
    "legend.handletextpad": 0.4,
    "lines.markersize": 4.5,
}


def chart(title: str, caption: str, draw: Callable[[Axes], object], height: float = 2.9) -> Figure:
    """Whatever `draw` labels goes into a legend below."""

    def draw_one(canvas: Canvas) -> None:
        axes = canvas.subplots()
        draw(axes)
        if labels := axes.get_legend_handles_labels()[1]:
            rows = math.ceil(len(labels) / max(1, 56 // (max(map(len, labels)) + 5)))
            canvas.set_figheight(height + 0.19 * rows)
            canvas.legend(loc="outside lower center", ncols=math.ceil(len(labels) / rows))

    return panels(title, caption, draw_one, height)


def panels(title: str, caption: str, draw: Callable[[Canvas], object], height: float) -> Figure:
    buffer = io.BytesIO()
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        # The browser draws the text, with fonts that matplotlib may lack.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        canvas = Canvas(figsize=(WIDTH, height), layout="constrained")
        draw(canvas)
        # savefig would draw everything twice, once for the layout alone.
        FigureCanvasSVG(canvas).print_svg(buffer, metadata=_NO_STAMP)  # type: ignore[no-untyped-call]
    return Figure(title, buffer.getvalue(), caption)


def height_for(rows: int) -> float:
    return 0.75 + (0.36 if rows <= 5 else 0.23) * rows


def name_rows(axes: Axes, names: Sequence[str], longest: int = _LONGEST_LABEL) -> None:
    """Row i lies at height i, the first on top."""
    axes.set_yticks(
        range(len(names)),
        ["\n".join(label(line, longest) for line in name.split("\n")[:2]) for name in names],
    )
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
    axes.locator_params(axis="x", nbins=5)


def name_long_rows(axes: Axes, names: Sequence[str]) -> None:
    """For names that are phrases: each may take two lines."""
    name_rows(axes, [_wrapped(name) for name in names], _LONGEST_LINE)


def wrapped_height(names: Sequence[str]) -> float:
    has_two_lines = any("\n" in _wrapped(name) for name in names)
    return 0.75 + 0.36 * len(names) if has_two_lines else height_for(len(names))


def _wrapped(name: str) -> str:
    first, *rest = textwrap.wrap(name, _LONGEST_LINE, break_long_words=False) or [""]
    return f"{first}\n{' '.join(rest)}".strip()


def mark_no_data(axes: Axes, row: float) -> None:
    place, backing = axes.get_yaxis_transform(), {"color": "white", "pad": 1}
    axes.text(0.02, row, NO_DATA, transform=place, va="center", color=GREY, style="italic", bbox=backing)


def label(text: str, longest: int = _LONGEST_LABEL) -> str:
    """A user's text as a chart can hold it: no control characters, and shortened in the middle."""
    text = printable(text).encode(errors="backslashreplace").decode()
    if len(text) > longest:
        text = f"{text[: longest // 2 - 1]}\N{HORIZONTAL ELLIPSIS}{text[-(longest // 2) :]}"
    # A legend would leave out a label that begins with an underscore.
    return f" {text}" if text.startswith("_") else text


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def marker(index: int) -> str:
    """Shifts with each round of the colours, so that no two series look alike."""
    return MARKERS[(index + index // len(COLOURS)) % len(MARKERS)]
