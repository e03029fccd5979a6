"""Which images to hold out. A hash of each one's name decides, so that an added file moves few others."""

import hashlib
import os
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from augsearch.data.catalog import Item
from augsearch.data.dataset import Rows
from augsearch.data.labels import by_stratum, rarest_classes

Flags = NDArray[np.bool_]

_DRAWS = 64
_CLOSE_ENOUGH = 0.015
_MANY_UNITS = 100
"""So many groups are dealt class by class, like single images. Of fewer, the best balanced of many draws is held."""


def plain_names(items: Sequence[Item]) -> list[str]:
    """Without suffixes and the folders or the file that all share, so that a converted or moved copy is split alike."""
    shared = os.path.commonprefix([f"{item.name}/" for item in items])  # noqa: RUF071 - no paths
    start = shared.rfind("/") + 1
    return [f"{item.name[start:].rsplit('.', 1)[0]}#{item.frame}" for item in items]


def hash_order(names: Sequence[str], salt: str) -> Rows:
    """A shuffle in which two names keep their order, whatever others there are."""
    digests = (hashlib.blake2s(f"{salt}/{name}".encode(errors="replace"), digest_size=8) for name in names)
    return np.argsort(np.frombuffer(b"".join(each.digest() for each in digests), "<u8"), kind="stable")


def hold_out(
    items: Sequence[Item], positives: csr_array, units: Rows, barred: Flags, share: float, salt: str
) -> Flags:
    """About `share` of the images and of each class in `positives`, in whole `units` without a `barred` image."""
    _, firsts, units = np.unique(units, return_index=True, return_inverse=True)
    sizes = np.bincount(units)
    members = csr_array((np.ones(len(units), np.int32), (units, np.arange(len(units)))))
    by_class = members @ positives
    allowed = np.setdiff1d(np.arange(len(firsts)), units[barred])
    names = plain_names(items)
    leaders = [names[row] for row in firsts[allowed]]

    def shuffled(draw: int) -> Rows:
        return allowed[hash_order(leaders, f"{salt}/{draw}")]

    if len(firsts) >= _MANY_UNITS or np.median(sizes) == 1:
        held = _by_class(rarest_classes(by_class) + 1, sizes, shuffled(0), share)
    else:
        counts = np.column_stack([sizes, by_class.toarray()])
        wanted, counts = max(1, round(share * len(counts))), counts[:, counts.any(axis=0)]
        draws = [shuffled(draw)[:wanted] for draw in range(_DRAWS)]
        faults = [imbalance(counts, drawn, share) for drawn in draws]
        lost, missing, distance = min(faults)
        # The first that is about as good as the best, since one more file can change which is the very best.
        enough = lost, missing, distance + _CLOSE_ENOUGH
        held = next(drawn for drawn, fault in zip(draws, faults, strict=True) if fault <= enough)
    return np.isin(units, held)


def _by_class(strata: Rows, sizes: Rows, order: Rows, share: float) -> Rows:
    """The first units of each class. A class gives at least one, and keeps at least one."""
    if 2 * np.count_nonzero(np.bincount(strata)[strata] > 1) <= len(strata):
        strata = np.zeros_like(strata)
    held: list[int] = []
    units_in, images_in = np.bincount(strata), np.bincount(strata, sizes)
    for members in by_stratum(order, strata[order]):
        stratum = strata[members[0]]
        room, taken = share * images_in[stratum], []
        for unit, size in zip(members.tolist(), sizes[members].tolist(), strict=True):
            if size <= 2 * room:
                taken.append(unit)
                room -= size
        held += (taken or [members[sizes[members].argmin()]])[: units_in[stratum] - 1]
    return np.array(held, np.int64)


def imbalance(counts: NDArray[np.int32], held: Rows, share: float) -> tuple[int, int, float]:
    """Classes lost to training, classes missing from the split, and the distance from the share wanted."""
    shares = counts[held].sum(axis=0) / counts.sum(axis=0)
    return int((shares == 1).sum()), int((shares == 0).sum()), float(np.abs(shares - share).mean())
