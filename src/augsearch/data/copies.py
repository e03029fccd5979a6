"""Which images are copies of one another."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from augsearch.data.alignment import agreement, detail, refine
from augsearch.data.candidates import candidates, coarse_detail
from augsearch.data.copy_names import named_families
from augsearch.data.dataset import Rows
from augsearch.data.thumbnails import Thumbnails


class Copies(NamedTuple):
    """Pairs of rows, [pairs, 2]. They connect each set of copies, and do not list its every pair."""

    confirmed: Rows
    suspected: Rows


def find_copies(thumbnails: Thumbnails, names: Sequence[str]) -> Copies:
    readable = np.flatnonzero(thumbnails["size"].all(axis=1))
    _, first, same = np.unique(
        thumbnails[readable].view(f"V{thumbnails.itemsize}"), return_index=True, return_inverse=True
    )
    rows = readable[first]
    pairs = [np.stack([rows[same], readable], axis=1)[rows[same] != readable]]
    if len(rows) > 1:
        grey = thumbnails["grey"][rows]
        found = candidates(
            coarse_detail(grey).reshape(len(rows), -1).astype(np.float16), np.arange(len(rows)), 2
        )
        for block in np.array_split(np.flatnonzero(found.likeness > 0.7), len(rows) // 128 + 1):
            if len(block):
                a, b = grey[found.moving[block]], grey[found.fixed[block]]
                warps, _ = refine(coarse_detail(a), coarse_detail(b), found.warps[block], 2, 4)
                warps, _ = refine(detail(a), detail(b), warps, 1, 2)
                r, n = agreement(detail(a), detail(b), warps)
                good = block[(r > 0.9) & (-n * np.log(1.001 - r**2) > 100)]
                pairs.append(rows[np.stack([found.moving[good], found.fixed[good]], axis=1)])
    named = [(family[0], row) for family in named_families(names) for row in family[1:]]
    return Copies(np.concatenate(pairs), np.array(named, np.int64).reshape(-1, 2))
