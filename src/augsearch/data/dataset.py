"""A data set as every higher layer sees it: arrays, never paths."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from augsearch.runs.stored_values import StoredValues

if TYPE_CHECKING:
    from augsearch.data.catalog import File, Grouping
    from augsearch.data.labels import Labels
    from augsearch.data.trained_on import TrainedOn

Task = Literal["none", "multiclass", "multilabel", "segmentation"]
Rows = NDArray[np.int64]

UNKNOWN = -1
"""A target that nobody gave."""
IGNORED = 255
"""A pixel of a mask that has no class."""


class Pixels(Hashable, Protocol):
    """Decoded images of one size. Pickles small: processes share the cache by mapping it."""

    @property
    def shape(self) -> tuple[int, int, int, int]:
        """[N, C, H, W]."""

    def take(self, rows: Rows) -> NDArray[Any]:
        """A new contiguous [B, C, H, W] array: uint8 or uint16 over their full range, or float32 in 0..1."""


@dataclass(frozen=True, eq=False)
class Samples:
    """Some of a data set's images, with what is known about each."""

    pixels: Pixels
    rows: Rows
    labels: "Labels | None" = None
    groups: Rows | None = None
    """[n] numbers of what stays together: indices into `group_names` or, in data without groups, of copies."""
    times: NDArray[np.float64] | None = None
    """[n] seconds from the start of each image's group; NaN where unknown."""
    masks: Pixels | None = None
    """Class indices as [N, 1, H, W] uint8, in the rows of `pixels`."""

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def targets(self) -> NDArray[np.int8] | None:
        """The labels as a new dense [n, classes] of 1, 0 or UNKNOWN, so select the images first.

        It is one-hot for a multi-class task, and all UNKNOWN for an unlabelled image.
        """
        return None if self.labels is None else self.labels.dense()

    def images(self, positions: Rows) -> NDArray[Any]:
        return self.pixels.take(self.rows[positions])

    def select(self, positions: Rows) -> "Samples":
        return replace(
            self,
            rows=self.rows[positions],
            labels=None if self.labels is None else self.labels[positions],
            groups=None if self.groups is None else self.groups[positions],
            times=None if self.times is None else self.times[positions],
        )

    def labelled(self) -> "Samples":
        return self.select(np.flatnonzero([] if self.labels is None else self.labels.is_labelled))


@dataclass(frozen=True)
class Skipped:
    path: str
    reason: str


@dataclass(frozen=True)
class Leakage:
    """What lies in more than one of train, validation and test."""

    groups: tuple[str, ...] = ()
    images: int = 0
    """Pictures, however many copies each has."""
    kept: int = 0
    """Images outside the test split that give a test image away, by a copy or a group."""
    removed: int = 0
    """Such images that were left out."""
    trained_on: int = 0
    """Test images that the command's encoder is known to have been trained on."""
    maybe_trained_on: int = 0
    """Test images whose guessed group bears the name of one that it was trained on."""


@dataclass(frozen=True)
class Placement:
    """Where an image went."""

    name: str
    group: str | None
    split: str | None
    copy_of: int | None = None
    removed: str | None = None
    """Why it was left out."""


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    task: Task
    class_names: tuple[str, ...]
    group_names: tuple[str, ...]
    development: Samples
    """Every image outside the test split: what is pretrained on."""
    is_validation: NDArray[np.bool_]
    """Over `development`: the images that a search scores on."""
    test: Samples
    grey: bool
    """One channel, or three equal ones."""
    mean: tuple[float, ...]
    """For each channel, from 0 to 1. Like `grey` and `std`, measured on `development` alone."""
    std: tuple[float, ...]
    scale: tuple[float, float]
    """The stored values that training sees as 0 and as 1."""
    development_fingerprint: str
    """Hashes the content of `development` (pixels, targets, groups, times, `is_validation`), never a path."""
    test_fingerprint: str
    skipped: tuple[Skipped, ...] = ()
    warnings: tuple[str, ...] = ()
    """Sentences on what will hurt: leaks, duplicates, absent classes, images left out."""
    native_size: tuple[int, int] = (0, 0)
    """The typical (height, width) of `development` as stored."""
    stored_values: StoredValues | None = None
    overall_mean: tuple[float, ...] = ()
    """`mean` with the test split: for people to read, and never for training."""
    class_counts: tuple[tuple[str, int], ...] = ()
    """Images of each class over all splits, with the classes that only the test split holds."""
    duplicates: int = 0
    """Images that are copies of an earlier image."""
    leakage: Leakage = field(default_factory=Leakage)
    image_names: Sequence[str] = ()
    """By row of the cache. They may name patients, so no run folder holds them."""
    files: "Sequence[File]" = ()
    """Each with its role. Their names are as private as `image_names`."""
    grouping: "Grouping | None" = None
    placements: Callable[[], list[Placement]] = list
    """Of every image, also those that were left out."""
    with_made_test: Samples | None = None
    """All images, if the test split was made here and another would do as well."""
    seen: "TrainedOn | None" = None
    """What an encoder has seen once it is trained on `development`."""

    @property
    def group_noun(self) -> str:
        """In the plural."""
        return self.grouping.noun if self.grouping else "groups"

    def groups_in(self, samples: Samples) -> list[str]:
        if not self.group_names or samples.groups is None:
            return []
        return [self.group_names[group] for group in np.unique(samples.groups).tolist()]

    @property
    def channels(self) -> int:
        return self.development.pixels.shape[1]

    @property
    def train(self) -> Samples:
        return self.development.select(np.flatnonzero(~self.is_validation))

    @property
    def validation(self) -> Samples:
        return self.development.select(np.flatnonzero(self.is_validation))
