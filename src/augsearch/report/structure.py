"""The structure of a policy's views as a picture: their crops outlined on an image, and which head compares which.

The outlines are a chart, which always travels with the page. The image under them is a picture of the user's data,
and so a layer of its own.
"""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.patches import Rectangle
from PIL import Image, ImageOps

from augsearch.analysis.history import History
from augsearch.augment.draws import draw_views
from augsearch.augment.sampled import resize_batch
from augsearch.methods.catalogue import CLOSED_FORM
from augsearch.policy.operations import operation
from augsearch.policy.schema import Policy, View
from augsearch.policy.words import positions_by_head
from augsearch.report.blocks import PNG, Figure
from augsearch.report.charts import COLOURS, GREY, WIDTH, label, panels
from augsearch.report.row_names import row_in_words
from augsearch.report.views import Examples, as_png
from augsearch.settings.explain import ExplainSettings
from augsearch.sizes import Size

_SIDE = 320
_DRAWS_OF_A_SINGLE_VIEW = 4
_MOST_VIEWS = 16
_LINE = 0.2
"""The height of a view's line, in inches."""
_SHADES = COLOURS[:-1]
_KEEP_COLOURS = ("blur", "motion_blur", "sharpness", "noise", "erase", "jpeg", "downscale")


class Ground(NamedTuple):
    picture: Figure
    size: Size
    """Of the image, which lies in the middle of a square."""


def ground_of(history: History, examples: Examples | None, shown: ExplainSettings) -> Ground:
    height, width = history.trained.size if examples is None else examples.images.shape[2:]
    size = tuple(max(1, round(_SIDE * side / max(height, width))) for side in (height, width))
    if examples is None:
        return Ground(Figure("", None, "", PNG), (size[0], size[1]))
    image = resize_batch(examples.images[:1], (min(size[0], height), min(size[1], width)))[0]
    picture = examples.display.picture(image, 1).convert("RGBA")
    square = ImageOps.pad(picture, (_SIDE, _SIDE), Image.Resampling.BILINEAR, (0, 0, 0, 0))
    beside = None if shown.embed_pictures else "crops.png"
    return Ground(Figure("", as_png(square), "", PNG, beside), (size[0], size[1]))


def crop_boxes(policy: Policy, source: Size, size: Size, draws: int) -> list[list[int]]:
    """For each view, `draws` boxes of top, left, height and width, as training draws them from `source`."""
    return [box for each in draw_views(policy, draws, source, size, (0,)) for box in each.boxes.tolist()]


def structure_figure(history: History, name: str, ground: Ground) -> Figure:
    policy = history.policy(name)
    views = [view for view in policy.views for _ in range(view.count)]
    is_single = len(views) == 1
    boxes = crop_boxes(policy, ground.size, history.trained.size, _DRAWS_OF_A_SINGLE_VIEW if is_single else 1)
    boxes = boxes[:_MOST_VIEWS]
    has_heads = not is_single and history.result.method != CLOSED_FORM
    heads = positions_by_head(policy.views) if has_heads else {}
    lines = (
        [f"in epoch {n + 1}" for n in range(len(boxes))]
        if is_single
        else list(map(_kind, views[:_MOST_VIEWS]))
    )
    height = max(WIDTH / 2, _LINE * (len(lines) + 2.5))

    def draw(canvas: Canvas) -> None:
        canvas.set_layout_engine("none")
        canvas.set_facecolor("none")
        share = WIDTH / 2 / height
        _outline(canvas.add_axes((0, 1 - share, 0.5, share)), boxes, ground.size)
        _compare(canvas.add_axes((0.52, 0, 0.48, 1)), lines, heads, height)

    if is_single:
        caption = "Each box is the crop that the same image might get in one epoch."
    else:
        caption = "Each box is one view's crop, in one random example."
    if len(heads) > 1:
        caption += (
            " A head is a small network on top of the encoder, with a loss of its own. It learns to ignore the "
            "differences among the views that its line joins."
        )
    elif heads:
        caption += " The loss pulls together the features of the views that the line joins."
    if len(views) > _MOST_VIEWS:
        caption += f" Only the first {_MOST_VIEWS} of {len(views)} views are shown."
    figure = panels(f"The views of {row_in_words(name)}", caption, draw, height)
    return Figure(figure.title, figure.content, caption, ground=ground.picture)


def _kind(view: View) -> str:
    steps = (step for stage in view.stages for choice in stage if choice.p > 0 for step in choice.ops)
    is_recoloured = any(not operation(step.op).geometric and step.op not in _KEEP_COLOURS for step in steps)
    return f"{view.relative_size:.0%} size{', recoloured' if is_recoloured else ''}".replace("100%", "full")


def _number(axes: Axes, x: float, y: float, index: int, **placed: str) -> None:
    backing = {"facecolor": _SHADES[index % len(_SHADES)], "edgecolor": "none", "pad": 1.5}
    axes.text(x, y, str(index + 1), color="white", weight="bold", size=7.5, bbox=backing, **placed)  # type: ignore[arg-type]


def _outline(axes: Axes, boxes: list[list[int]], size: Size) -> None:
    top, left = (_SIDE - np.array(size)) / 2
    axes.set(xlim=(-left, _SIDE - left), ylim=(_SIDE - top, -top))
    axes.set_axis_off()
    axes.add_patch(Rectangle((0, 0), size[1], size[0], fill=False, edgecolor=GREY, lw=0.8))
    for index, (y, x, height, width) in enumerate(boxes):
        for shade, thickness in (("white", 2.8), (_SHADES[index % len(_SHADES)], 1.6)):
            axes.add_patch(
                Rectangle((x + 2, y + 2), width - 4, height - 4, fill=False, edgecolor=shade, lw=thickness)
            )
        # Boxes often share a corner, so the numbers take turns at the four.
        is_right, is_low = index % 2, index // 2 % 2
        corner = x + (width - 6 if is_right else 6), y + (height - 5 if is_low else 7)
        _number(axes, *corner, index, ha="right" if is_right else "left", va="bottom" if is_low else "top")


def _compare(axes: Axes, lines: list[str], heads: dict[str, tuple[int, ...]], height: float) -> None:
    """A line for each view, and a column for each head."""
    axes.set(xlim=(0, 1), ylim=(height / _LINE - 2.2, -2.2))
    axes.set_axis_off()
    axes.text(0, -1, "view", color=GREY, size=8, va="center")
    for index, line in enumerate(lines):
        _number(axes, 0.04, index, index, ha="center", va="center")
        axes.text(0.1, index, line, size=7.5, va="center")
    pitch = 0.36 / max(len(heads), 1)
    for column, (name, positions) in enumerate(heads.items()):
        x, rows = 0.64 + pitch * (column + 0.5), [each for each in positions if each < len(lines)]
        axes.plot([x] * len(rows), rows, "o-", color="black", lw=1.2)
        title = f"head\n{label(name, 8)}" if len(heads) > 1 else "compared"
        axes.text(x, -0.65, title, color=GREY, size=7.5, ha="center", va="bottom")
