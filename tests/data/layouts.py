"""Writes small data sets, and remembers what each file holds."""

import io
import itertools
import json
from pathlib import Path

import numpy as np
from PIL import Image

SHAPE = (16, 24)


def encoded(values, kind="PNG"):
    Image.fromarray(values).save(file := io.BytesIO(), kind)
    return file.getvalue()


class Tree:
    def __init__(self, root):
        self.root, self._seeds = Path(root), itertools.count()

    def path(self, name):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        return self.root / name

    def noise(self, shape=(*SHAPE, 3), high=256, dtype=np.uint8):
        return np.random.default_rng(next(self._seeds)).integers(0, high, shape, dtype)

    def blob(self, value=1, background=0):
        top, left, height, width = 2 + self.noise(4, 6)
        values = np.full(SHAPE, background, np.uint8)
        values[top : top + height, left : left + width] = value
        return values

    def save(self, name, values):
        Image.fromarray(values).save(self.path(name))
        return values

    def image(self, name):
        return self.save(name, self.noise())

    def mask(self, name, value=1, background=0):
        return self.save(name, self.blob(value, background))

    def text(self, name, content):
        self.path(name).write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
        return self.root / name
