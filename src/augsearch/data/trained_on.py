"""What an encoder was trained on, and which of a data set's images those are."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from augsearch.data import cache
from augsearch.data.cache.thumbnails import THUMBNAIL, Thumbnails
from augsearch.data.copies.clusters import copy_clusters

_ARRAYS = ("thumbnails", "group_digests", "is_complete")


@dataclass(frozen=True, eq=False)
class TrainedOn:
    """It is private: a guessed name can be confirmed from it, and the thumbnails can be looked at."""

    thumbnails: Thumbnails = field(default_factory=lambda: np.zeros(0, THUMBNAIL))
    groups: tuple[str, ...] = ()
    """Each as `group_digest` gives it."""
    is_complete: bool = True
    """False if the encoder may have seen more, as other people's weights have."""

    @cached_property
    def key(self) -> str:
        """Weights carry it, to be matched with their record. No name goes into it."""
        return cache.digest(self.thumbnails.view(np.uint8).data, len(self.groups), self.is_complete)

    def to_arrays(self, prefix: str = "") -> dict[str, NDArray[Any]]:
        """For a private file, in which `prefix` tells several records apart."""
        arrays = self.thumbnails, np.array(self.groups, str), np.array(self.is_complete)
        return {prefix + name: array for name, array in zip(_ARRAYS, arrays, strict=True)}

    @staticmethod
    def from_arrays(arrays: Mapping[str, NDArray[Any]], prefix: str = "") -> "TrainedOn | None":
        if any(prefix + name not in arrays for name in _ARRAYS):
            return None
        thumbnails, groups, is_complete = (arrays[prefix + name] for name in _ARRAYS)
        if thumbnails.dtype != THUMBNAIL:
            return None
        return TrainedOn(thumbnails, tuple(groups.tolist()), bool(is_complete))

    def __or__(self, other: "TrainedOn") -> "TrainedOn":
        new = other.thumbnails[~_are_among(other.thumbnails, self.thumbnails)]
        groups = tuple(dict.fromkeys(self.groups + other.groups))
        return TrainedOn(
            np.concatenate([self.thumbnails, new]) if len(new) else self.thumbnails,
            groups,
            self.is_complete and other.is_complete,
        )

    def holds_images(self, thumbnails: Thumbnails) -> NDArray[np.bool_]:
        """Whatever they are called now, and also if they were resized or saved again since."""
        held = _are_among(thumbnails, self.thumbnails)
        gone = self.thumbnails[~_are_among(self.thumbnails, thumbnails)]
        if len(gone) and not held.all():
            rest = np.flatnonzero(~held)
            clusters = copy_clusters(np.concatenate([gone, thumbnails[rest]])).confirmed
            held[rest] = np.isin(clusters[len(gone) :], clusters[: len(gone)])
        return held

    def holds_groups(self, names: Iterable[str]) -> set[str]:
        known, salts = set(self.groups), {entry.partition(":")[0] for entry in self.groups}
        return {name for name in names if any(group_digest(name, salt) in known for salt in salts)}


def group_digest(name: str, salt: str) -> str:
    return f"{salt}:{hashlib.sha256(f'{salt}:{name}'.encode(errors='replace')).hexdigest()[:12]}"


def _are_among(some: Thumbnails, others: Thumbnails) -> NDArray[np.bool_]:
    if not (len(some) and len(others)):
        return np.zeros(len(some), bool)
    known = {hash(row.tobytes()) for row in others}
    return np.array([hash(row.tobytes()) in known for row in some], bool)
