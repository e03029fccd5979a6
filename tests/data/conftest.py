import itertools
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from augsearch.data.load import load_dataset
from augsearch.data.source import Source
from augsearch.settings.data import DataSettings
from tests.data.layouts import Tree


class Read:
    """A data set with its splits put back together, in the order of the files' names."""

    def __init__(self, dataset):
        self.dataset = dataset
        parts = {"train": dataset.train, "validation": dataset.validation, "test": dataset.test}
        rows = np.concatenate([part.rows for part in parts.values()])
        order = np.argsort(rows)

        def joined(name):
            values = [getattr(part, name) for part in parts.values()]
            return None if values[0] is None else np.concatenate(values)[order]

        self.stored = dataset.development.pixels.take(rows[order])
        white = 1 if self.stored.dtype.kind == "f" else np.iinfo(self.stored.dtype).max
        self.images = self.stored.transpose(0, 2, 3, 1) / white
        self.masks = dataset.development.masks and dataset.development.masks.take(rows[order])[:, 0]
        self.targets, self.times = joined("targets"), joined("times")
        self.splits = np.repeat(list(parts), [len(part) for part in parts.values()])[order].tolist()
        self.groups = [dataset.group_names[n] for n in joined("groups")] if dataset.group_names else None
        self.skipped = {each.path: each.reason for each in dataset.skipped}
        self.warnings = "\n".join(dataset.warnings)
        self.names = [dataset.image_names[row] for row in rows[order]]
        self.roles = {file.name: file.role for file in dataset.files}
        self.split_of = dict(zip(self.names, self.splits, strict=True))

    def __len__(self):
        return len(self.images)

    @property
    def labels(self):
        return [self.dataset.class_names[row.argmax()] if row.max() == 1 else None for row in self.targets]

    @property
    def tags(self):
        """The classes that each image shows, by its name. None for an unlabelled one."""
        classes = np.array(self.dataset.class_names)
        shown = (set(classes[row == 1].tolist()) if row.max() >= 0 else None for row in self.targets)
        return dict(zip(self.names, shown, strict=True))

    def mask_of(self, name):
        return self.masks[self.names.index(name)]


@pytest.fixture
def tree(data):
    return Tree(data)


@pytest.fixture
def data(tmp_path):
    (tmp_path / "data").mkdir()
    return tmp_path / "data"


@pytest.fixture(scope="session")
def read():
    def load(data, labels=None, no_labels=False, masks=None, group_by=None, test=None, size=None, **settings):
        source = Source(data, labels, no_labels, masks, group_by, test)
        return Read(load_dataset(source, DataSettings(**settings), lambda native: size or native))

    return load


@pytest.fixture
def write_images():
    """Writes a different 8x12 picture under each name, and returns them as [n, 8, 12, 3]."""
    seeds = itertools.count()

    def write(root, names):
        pictures = []
        for name in names:
            pictures.append(np.random.default_rng(next(seeds)).integers(0, 256, (8, 12, 3), np.uint8))
            Path(root, name).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(pictures[-1]).save(Path(root, name))
        return np.stack(pictures)

    return write
