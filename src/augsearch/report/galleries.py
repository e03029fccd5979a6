"""One image under each operation across its magnitudes, and under a policy stage by stage."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

from augsearch.augment.draws import ViewDraws, draw_views
from augsearch.augment.sampled import render, resize_batch, sample_views
from augsearch.policy.operations import operation
from augsearch.policy.schema import Choice, Policy, Step, View
from augsearch.report.views import FAINT_INK, Examples, font_of, one_line

_MAGNITUDES = 6
_DRAWS = 6
_LETTERING, _SMALL_LETTERING = 16, 13
_GAP = 8


@dataclass(frozen=True)
class _Cell:
    picture: Image.Image
    caption: Sequence[str] = ()


@dataclass(frozen=True)
class _Row:
    name: Sequence[str]
    cells: Sequence[_Cell]


def operations_gallery(examples: Examples, steps: Sequence[Step], title: str) -> Image.Image:
    """A row for each operation that `steps` give a range, across all that they allow. The others share rows."""

    def under(step: Step, caption: str, seed: int = 0) -> _Cell:
        alone = Policy(views=(View(stages=((Choice(p=1, ops=(step,)),),)),))
        (views,) = sample_views(alone, examples.images[:1], examples.size, (examples.seed, seed))
        return _Cell(examples.picture(views[0]), [caption])

    original = _Cell(examples.picture(resize_batch(examples.images[:1], examples.size)[0]), ["original"])
    rows, plain = [], []
    for name in dict.fromkeys(step.op for step in steps):
        ends = [end for step in steps if step.op == name for end in _reach(step)]
        if not ends:
            tries = [under(Step(op=name), name, seed) for seed in range(4)]
            # A turn by right angles may draw no turn at all.
            plain.append(next((cell for cell in tries if cell.picture != original.picture), tries[0]))
            continue
        magnitudes = dict.fromkeys(np.linspace(min(ends), max(ends), _MAGNITUDES).tolist())
        cells = [under(Step(op=name, range=(each, each)), _amount(each)) for each in magnitudes]
        rows.append(_Row([name, operation(name).unit or ""], [original, *cells]))
    for start in range(0, len(plain), _MAGNITUDES):
        rows.append(_Row(["", "no magnitude"], [original, *plain[start : start + _MAGNITUDES]]))
    return _laid_out(rows, [], title, examples.display.note)


def stages_gallery(examples: Examples, policy: Policy, title: str) -> Image.Image:
    """A row for each draw of a view: the original, its crop, and what each stage made of the one before."""
    draws = max(2, _DRAWS // len(policy.views))
    copies = examples.images[:1].repeat(draws, 1, 1, 1)
    source = copies.shape[2], copies.shape[3]
    original = _Cell(examples.picture(resize_batch(copies[:1], examples.size)[0]))
    rows = []
    for number, view in enumerate(policy.views):
        cells, slots = [[original] for _ in range(draws)], 0
        for done in range(len(view.stages) + 1):
            # A view draws alike for as long as its stages agree, so each column continues the one before.
            begun = Policy(
                views=(View(relative_size=view.relative_size, crop=view.crop, stages=view.stages[:done]),)
            )
            (drawn,) = draw_views(begun, draws, source, examples.size, (examples.seed, number))
            for draw, image in enumerate(render(copies, drawn)):
                area = drawn.boxes[draw, 2:].prod() / math.prod(source)
                caption = _applied(drawn, draw, slots) if done else [f"{area:.0%} of the image"]
                cells[draw].append(_Cell(examples.picture(image), caption))
            slots = len(drawn.operations)
        kind = f"view kind {number + 1}" if len(policy.views) > 1 else ""
        rows += [_Row([f"example {draw + 1}", kind], each) for draw, each in enumerate(cells)]
    stages = max(len(view.stages) for view in policy.views)
    heads = ["original", "crop", *(f"stage {stage + 1}" for stage in range(stages))]
    return _laid_out(rows, heads, title, examples.display.note)


def _reach(step: Step) -> list[float]:
    signs = (1, -1) if step.random_sign else (1,)
    return [sign * end for end in step.range or () for sign in signs]


def _applied(drawn: ViewDraws, draw: int, first_slot: int) -> list[str]:
    lines = []
    for index, magnitude in zip(
        drawn.operations[first_slot:, draw], drawn.magnitudes[first_slot:, draw], strict=True
    ):
        if index:
            name = drawn.names[index - 1]
            lines.append(f"{name} {_amount(magnitude)}" if operation(name).has_magnitude else name)
    return lines or ["nothing"]


def _amount(magnitude: float) -> str:
    return f"{round(float(magnitude), 9) + 0:.{3 if abs(magnitude) >= 1 else 2}g}"


def _laid_out(rows: Sequence[_Row], heads: Sequence[str], title: str, footnote: str) -> Image.Image:
    large, small = font_of(_LETTERING), font_of(_SMALL_LETTERING)
    line, margin, title = _LETTERING + 2, _LETTERING, one_line(title)
    cells = [cell for row in rows for cell in row.cells]
    captions = (small.getlength(text) for cell in cells for text in cell.caption)
    pitch = _GAP + math.ceil(max(*(cell.picture.width for cell in cells), *captions))
    names = (max(large.getlength(row.name[0]), small.getlength(row.name[1])) for row in rows)
    left = margin + math.ceil(max(names)) + 2 * _GAP
    heights = [max(c.picture.height + line * len(c.caption) for c in row.cells) + _GAP for row in rows]
    top = margin + (line + _GAP) * (2 if heads else 1)
    width = max(
        left + pitch * max(len(row.cells) for row in rows) - _GAP,
        *(margin + math.ceil(large.getlength(text)) for text in (title, footnote)),
    )
    sheet = Image.new(
        "RGB", (width + margin, top + sum(heights) + margin + (line if footnote else 0)), "white"
    )
    pen = ImageDraw.Draw(sheet)
    pen.text((margin, margin), title, "black", large)
    for column, head in enumerate(heads):
        pen.text((left + column * pitch, top - line - _GAP // 2), head, FAINT_INK, large)
    for row, height in zip(rows, heights, strict=True):
        middle = top + row.cells[0].picture.height // 2
        pen.text((margin, middle - line), row.name[0], "black", large)
        pen.text((margin, middle + 2), row.name[1], FAINT_INK, small)
        for column, cell in enumerate(row.cells):
            start = left + column * pitch
            sheet.paste(cell.picture, (start, top))
            for place, text in enumerate(cell.caption):
                pen.text((start, top + cell.picture.height + 1 + place * line), text, FAINT_INK, small)
        top += height
    pen.text((margin, top), footnote, FAINT_INK, large)
    return sheet
