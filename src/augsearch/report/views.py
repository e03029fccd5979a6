"""A labelled picture of images beside their views."""

import io
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import matplotlib
import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from torch import Tensor

from augsearch.augment.pipelines.running import pipeline_views
from augsearch.augment.sampled import resize_batch, sample_views
from augsearch.console import printable
from augsearch.data.dataset import Dataset, Rows, Samples
from augsearch.policy.pipeline import Pipeline
from augsearch.policy.schema import Policy, Stage, View
from augsearch.sizes import Size

FAINT_INK = "#50565e"

_SHOWN_SHORT_SIDE = 128
_SHOWN_LONG_SIDE = 320
# Images that use less of the range than this would look flat, or black.
_FAINT = 0.5
_FONT = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")


@dataclass(frozen=True)
class Display:
    """How values become a screen's colours: in the same way for an image and for all of its views."""

    bands: list[int]
    low: NDArray[np.float32]
    high: NDArray[np.float32]
    note: str
    """What a viewer must know. Empty for plain grey and RGB."""

    def picture(self, image: Tensor, enlargement: int) -> Image.Image:
        values = (image.numpy()[self.bands].transpose(1, 2, 0) - self.low) / (self.high - self.low)
        pixels = (values.clip(0, 1) * 255).round().astype(np.uint8)
        return Image.fromarray(pixels.repeat(enlargement, axis=0).repeat(enlargement, axis=1))


@dataclass(frozen=True)
class Examples:
    """A few development images. Test images are never shown: looking at them is a way of using them."""

    images: Tensor
    size: Size
    display: Display
    seed: int

    def sheet(self, policy: Policy, draws: int, title: str = "") -> Image.Image:
        """A row for each image: the original, then `draws` sets of the policy's views at their relative sizes.

        A policy with several projection heads gets one set, under the names of the heads that use each view.
        """
        groups = [("original", [resize_batch(self.images, self.size)])]
        if len(policy.heads) > 1:
            views = sample_views(policy, self.images, self.size, (self.seed, 0))
            named = (view.heads for view in policy.views for _ in range(view.count))
            for heads, run in itertools.groupby(zip(named, views, strict=True), key=lambda pair: pair[0]):
                noun = "head" if len(heads) == 1 else "heads"
                groups.append((f"{noun}: {', '.join(heads)}", [view for _, view in run]))
            return self._drawn(groups, title)
        for draw in range(draws):
            if isinstance(policy, Pipeline):
                views, _ = pipeline_views(policy, self.images, self.size, (self.seed, draw))
            else:
                views = sample_views(policy, self.images, self.size, (self.seed, draw))
            groups.append(("views" if draw == 0 else "other views", views))
        return self._drawn(groups, title)

    def in_turn(self, stages: Sequence[Stage]) -> Image.Image:
        """A row for each image: the original, then the whole image after each of `stages`."""
        groups = [("original", [resize_batch(self.images, self.size)])]
        for place, stage in enumerate(stages):
            alone = Policy(views=(View(stages=(stage,)),))
            names = "/".join(step.op for choice in stage for step in choice.ops)
            groups.append(
                (f"+ {names}", sample_views(alone, groups[-1][1][0], self.size, (self.seed, place)))
            )
        return self._drawn(groups, "")

    def picture(self, image: Tensor) -> Image.Image:
        enlargement = max(1, min(_SHOWN_SHORT_SIDE // min(self.size), _SHOWN_LONG_SIDE // max(self.size)))
        return self.display.picture(image, enlargement)

    def _drawn(self, groups: Sequence[tuple[str, list[Tensor]]], title: str) -> Image.Image:
        columns = [
            (head, [[self.picture(image) for image in view] for view in views]) for head, views in groups
        ]
        return _laid_out(columns, title, self.display.note if title else "")


def choose_examples(dataset: Dataset, size: Size, count: int, seed: int = 0) -> Examples:
    stored = dataset.development.images(_varied(dataset.development, count, seed))
    images = torch.from_numpy(stored)
    display = _display(resize_batch(images, size).numpy(), is_eight_bit=stored.dtype == np.uint8)
    return Examples(images, size, display, seed)


def shown_size(size: Size) -> Size:
    """`size`, or the largest of its shape that a page has room for."""
    factor = min(1, _SHOWN_SHORT_SIDE / min(size), _SHOWN_LONG_SIDE / max(size))
    return max(1, round(size[0] * factor)), max(1, round(size[1] * factor))


def as_png(picture: Image.Image) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, "PNG", compress_level=3)
    return buffer.getvalue()


def font_of(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(_FONT, size)


def one_line(text: str) -> str:
    return printable(text).encode(errors="backslashreplace").decode().replace("\n", " ")


def _varied(samples: Samples, count: int, seed: int) -> Rows:
    """Random positions, from as many groups or else classes as there are."""
    order = np.random.default_rng(seed).permutation(len(samples))
    kinds = samples.groups
    if kinds is None:
        kinds = (
            np.zeros(len(samples), np.int64)
            if samples.labels is None
            else samples.labels.positives.argmax(axis=1)
        )
    firsts = np.sort(np.unique(kinds[order], return_index=True)[1])
    return np.concatenate([order[firsts], np.delete(order, firsts)])[:count]


def _display(originals: NDArray[np.float32], *, is_eight_bit: bool) -> Display:
    channels = originals.shape[1]
    notes = []
    if channels <= 2:
        bands = [0, 0, 0]
        if channels == 2:
            notes.append("Band 1 of 2 is shown, in grey.")
    else:
        bands = [0, 1, 2] if channels <= 4 else [channels * quarter // 4 for quarter in (3, 2, 1)]
        shown = "Bands {}, {} and {}".format(*(band + 1 for band in bands))
        if channels > 3:
            notes.append(f"{shown} of {channels} are shown as red, green and blue.")
    # The channels of grey and RGB share one stretch, which keeps their hues.
    is_plain = channels in (1, 3)
    low, high = np.percentile(originals[:, bands], (0.5, 99.5), axis=None if is_plain else (0, 2, 3))
    if not (is_plain and is_eight_bit) and 0 < np.min(high - low) < _FAINT:
        notes.append("Contrast is stretched for display, alike in originals and views.")
    else:
        low, high = 0, 1
    return Display(bands, np.asarray(low, np.float32), np.asarray(high, np.float32), " ".join(notes))


def _laid_out(groups: list[tuple[str, list[list[Image.Image]]]], title: str, footnote: str) -> Image.Image:
    """Each group has a heading and columns of pictures. Smaller pictures are centred in their row."""
    columns = [column for _, group in groups for column in group]
    across = sum(column[0].width for column in columns)
    # A sheet without a title is shrunk to fit a page, so its lettering grows with its width.
    lettering = 16 if title else max(14, across // 36)
    font, gap, line = font_of(lettering), lettering // 4, round(1.6 * lettering)
    margin = lettering if title else 0
    row_height = max(column[0].height for column in columns) + gap
    top = margin + line * (2 if title else 1)
    title = one_line(title)
    width = max(
        across + gap * (len(columns) - 1) + 3 * gap * (len(groups) - 1),
        *(round(font.getlength(text)) for text in (title, footnote)),
    )
    bottom = top + row_height * len(columns[0])
    sheet = Image.new("RGB", (width + 2 * margin, bottom + margin + (line if footnote else 0)), "white")
    pen = ImageDraw.Draw(sheet)
    pen.text((margin, margin), title, "black", font)
    pen.text((margin, bottom + gap), footnote, FAINT_INK, font)
    left = margin
    for head, group in groups:
        room = sum(column[0].width + gap for column in group) + 2 * gap
        while len(head) > 2 and font.getlength(head) > room:
            head = f"{head[:-2]}\N{HORIZONTAL ELLIPSIS}"
        pen.text((left, top - line), head, FAINT_INK, font)
        for column in group:
            for row, picture in enumerate(column):
                sheet.paste(
                    picture, (left, top + row * row_height + (row_height - gap - picture.height) // 2)
                )
            left += column[0].width + gap
        left += 3 * gap
    return sheet
