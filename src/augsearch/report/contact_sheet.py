"""Small pictures of the images to label, each above its line in the table."""

import io
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import matplotlib
import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFont, PngImagePlugin

from augsearch.augment.sampled import resize_batch
from augsearch.console import printable
from augsearch.data.dataset import Pixels, Rows

PER_SHEET = 200

_MARK = "A contact sheet of augsearch select"
_COLUMNS, _SIDE, _GAP, _LINE = 12, 128, 6, 15
_FIRST_LINE = 2
"""A spreadsheet's first line is the header."""
_COLOURS = {"train": "#222222", "test": "#0072b2"}


def contact_sheets(
    pixels: Pixels, rows: Rows, names: Sequence[str], splits: Sequence[str], file_format: str
) -> Iterator[bytes]:
    """As PNG or PDF files of at most `PER_SHEET` images."""
    for start in range(0, len(rows), PER_SHEET):
        part = slice(start, start + PER_SHEET)
        sheet = _sheet(_thumbnails(pixels, rows[part]), names[part], splits[part], start + _FIRST_LINE)
        text, content = PngImagePlugin.PngInfo(), io.BytesIO()
        text.add_text("Title", _MARK)
        sheet.save(content, file_format, pnginfo=text, title=_MARK, quality=92)
        yield content.getvalue()


def is_contact_sheet(path: Path) -> bool:
    content = path.read_bytes() if path.is_file() else b""
    return any(_MARK.encode(encoding) in content for encoding in ("ascii", "utf-16-be"))


def _thumbnails(pixels: Pixels, rows: Rows) -> list[Image.Image]:
    _, channels, height, width = pixels.shape
    scale = _SIDE / max(height, width)
    size = max(1, round(height * scale)), max(1, round(width * scale))
    images = resize_batch(torch.from_numpy(pixels.take(rows)), size)
    images = images[:, [0, 1, 2] if channels >= 3 else [0, 0, 0]].permute(0, 2, 3, 1)
    # One factor for all, so that dim data shows and images can still be compared.
    levels = (255 * images / images.max().clamp_min(1e-6)).round().clamp(0, 255)
    return list(map(Image.fromarray, levels.numpy().astype(np.uint8)))


def _sheet(
    images: Sequence[Image.Image], names: Sequence[str], splits: Sequence[str], first_line: int
) -> Image.Image:
    width, height = _SIDE + _GAP, images[0].height + 2 * _LINE + _GAP
    size = _GAP + width * min(len(images), _COLUMNS), _GAP + height * math.ceil(len(images) / _COLUMNS)
    sheet = Image.new("RGB", size, "white")
    # Pillow's own font has no accents.
    font = ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), 11)
    draw = ImageDraw.Draw(sheet)
    for place, (image, name, split) in enumerate(zip(images, names, splits, strict=True)):
        left, top = _GAP + width * (place % _COLUMNS), _GAP + height * (place // _COLUMNS)
        sheet.paste(image, (left, top))
        for line, text in enumerate((f"line {first_line + place}, {split}", _fitted(name, font))):
            draw.text((left, top + image.height + 1 + line * _LINE), text, _COLOURS[split], font)
    return sheet


def _fitted(name: str, font: ImageFont.FreeTypeFont) -> str:
    """The end of a path tells most."""
    name = " ".join(printable(name).split())
    ends = (name, *(f"…{name[start:]}" for start in range(max(len(name) - 40, 1), len(name) + 1)))
    return next(end for end in ends if font.getlength(end) <= _SIDE)
