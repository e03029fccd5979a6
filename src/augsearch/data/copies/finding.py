"""Which images are copies of one another.

No threshold tells copies from look-alikes: two solar cells agree better than a photograph and its crop. So
images may be copies if their detail agrees far better than that of any image outside their set. They are
confirmed if next to nothing else differs either, and the more alike the data is anyway, the less may differ.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from augsearch.data.cache.thumbnails import Thumbnails
from augsearch.data.copies.alignment import (
    coarse_detail,
    correlation,
    detail,
    outside_fill,
    refine,
    spots,
    squared,
)
from augsearch.data.copies.candidates import Candidates, Finder
from augsearch.data.copies.components import components
from augsearch.data.copies.names import named_families
from augsearch.data.copies.residuals import DARK, residuals
from augsearch.data.dataset import Rows

_LINK = np.dtype(
    [
        ("mismatch", "f4"),
        ("rows", "i8", (2,)),
        ("warp", "f4", (2, 3)),
        ("passes", "?"),
        ("warped", "?"),
        ("spots", "f4"),
    ]
)
Links = NDArray[np.void]

_ROUNDING = 0.0003
"""Added to every mismatch, which is 1 less the correlation, so that ratios of tiny ones mean nothing."""
_CLOSE = 0.02
"""Frames of one scene, and plain shapes, are this close without being copies."""
_EXACT = _ROUNDING + 1e-5
_SLIGHT, _CLEAR = 0.03, 0.25
"""Residuals that confirm a copy: in data full of look-alikes, and in data without any."""
_TOLERANCE = 0.2
_PLAIN, _RICH = 20, 50
"""Spots of detail. Any two plain shapes can be warped to agree, and only rich pictures get the whole tolerance."""
_GAP_RATIO, _GAP = 3, 0.25
"""A set is isolated if the nearest other image is this many times as far as its members, or this much further."""
_FEW, _SEVERAL, _MOST = 10, 24, 100
"""Sizes of sets, in distinct pictures."""
_WORTH_ALIGNING, _WORTH_MEASURING = 0.7, 0.7
"""Correlations of discs and of coarse detail, below which a pair gets no further step."""
_ROUNDS = 6
_BLOCK = 128


class Copies(NamedTuple):
    """Pairs of rows, [pairs, 2]. They connect each set of copies, and do not list its every pair."""

    confirmed: Rows
    """By their pixels."""
    suspected: Rows
    """By their names, or by pixels that leave a doubt."""


def find_copies(thumbnails: Thumbnails, names: Sequence[str]) -> Copies:
    readable = np.flatnonzero(thumbnails["size"].all(axis=1))
    # Sorted by content, so that the order of the rows decides nothing.
    contents = thumbnails[readable].view(f"V{thumbnails.itemsize}")
    first, same = np.unique(contents, return_index=True, return_inverse=True)[1:]
    del contents
    groups = np.arange(len(thumbnails))
    groups[readable] = readable[first][same]
    rows = readable[first][thumbnails["grey"].max(axis=(1, 2))[readable[first]] > 0]
    families = [[row for row in family if thumbnails["size"][row].all()] for family in named_families(names)]
    suspected = _pairs([(family[0], row) for family in families for row in family[1:]])
    if len(rows) > 1:
        places = np.full(len(thumbnails), -1)
        places[rows] = np.arange(len(rows))
        # With the source and with the one before, in case either is too far off.
        named = [
            (each[at], each[to]) for each in families for at in range(1, len(each)) for to in {0, at - 1}
        ]
        leaders = np.arange(len(thumbnails))
        # The products are too small to gain from threads, which would spin on cores that starting workers need.
        with threadpool_limits(1, user_api="blas"):
            found = _among_distinct(thumbnails[rows], places[groups[_pairs(named)]])
        leaders[rows] = rows[components(len(rows), found.confirmed)]
        suspected = np.vstack([suspected, rows[found.suspected]])
        groups = leaders[groups]
    joined = np.flatnonzero(groups != np.arange(len(groups)))
    return Copies(
        np.stack([groups[joined], joined], axis=1),
        suspected[groups[suspected[:, 0]] != groups[suspected[:, 1]]],
    )


def _pairs(pairs: Sequence[tuple[int, int]]) -> Rows:
    return np.array(pairs, np.int64).reshape(-1, 2)


def _among_distinct(thumbnails: Thumbnails, named: Rows) -> Copies:
    finder = Finder(thumbnails["grey"])
    groups = asking = np.arange(len(thumbnails))
    links = np.zeros(0, _LINK)
    named = named[(named >= 0).all(axis=1) & (named[:, 0] != named[:, 1])]
    if len(named):
        moving, fixed = np.unique(np.vstack([named, named[:, ::-1]]), axis=0).T
        links = _compare(thumbnails, finder.overlay(moving, fixed, 2), are_named=True)
    searched: set[tuple[int, int]] = set()
    for _ in range(_ROUNDS):
        links = np.concatenate([links, _compare(thumbnails, finder.search(asking, groups, 2))])
        groups = _isolated_sets(links, len(thumbnails))
        # Each new set looks beyond itself, and finds either more copies or the look-alikes that undo it.
        sizes = np.bincount(groups)
        new = {(int(first), int(sizes[first])) for first in np.flatnonzero(sizes > 1)} - searched
        if not new:
            break
        searched |= new
        asking = np.flatnonzero(np.isin(groups, [first for first, _ in new]))
    # Where many images have a look-alike as close as this, such a match is no evidence even if it is alone.
    links["passes"] &= links["mismatch"] < max(_CLOSE, _usual(links[~links["warped"]], groups))
    return _judged(thumbnails, links, _isolated_sets(links, len(thumbnails)))


def _nearest_outside(links: Links, groups: Rows) -> NDArray[np.float64]:
    """For each row, the least mismatch with a row of another group."""
    between = links[np.not_equal(*groups[links["rows"].T])]
    nearest = np.ones(len(groups))
    np.minimum.at(nearest, between["rows"], between["mismatch"][:, None])
    return nearest


def _usual(links: Links, groups: Rows) -> float:
    """A quarter of the images have a look-alike this close."""
    return float(np.quantile(_nearest_outside(links, groups), 0.25))


def _judged(thumbnails: Thumbnails, links: Links, sets: Rows) -> Copies:
    """Which links within the sets are sure, and which are still worth keeping on one side of a split."""
    outside = np.ones(len(sets))
    np.minimum.at(outside, sets, _nearest_outside(links, sets))
    usual_of_all, usual_of_straight = _usual(links, sets), _usual(links[~links["warped"]], sets)
    groups = _split_by_colour(sets, thumbnails["colour"].mean(axis=(1, 2)))
    links = links[np.equal(*groups[links["rows"].T])]
    rows, mismatch, warped = links["rows"], links["mismatch"], links["warped"]
    residual, differs = np.zeros(len(links)), np.zeros(len(links), bool)
    for start in range(0, len(links), _BLOCK):
        block = slice(start, start + _BLOCK)
        residual[block], differs[block] = residuals(thumbnails[rows[block].T], links["warp"][block])
    # In augmented data, the warped look-alikes are mostly copies that were missed.
    usual, outside = np.where(warped, usual_of_straight, usual_of_all), outside[sets[rows[:, 0]]]
    is_rich, is_crowded = links["spots"] > 1.5 * _PLAIN, np.maximum(usual, outside) < 2 * _CLOSE
    # Plain shapes agree by chance, and then stand only a little apart from the rest.
    apart = np.minimum(outside / mismatch / np.where(is_rich, 2, 8), 1)
    allowed = apart * np.maximum(_SLIGHT, _CLEAR * usual**0.5)
    is_sure = (mismatch < _EXACT) | ((residual < allowed) & ~is_crowded & (is_rich | ~warped))
    is_sure &= ~differs
    is_likely = (residual < 1.5 * allowed) | (mismatch < apart * usual * np.maximum(usual, 0.15))
    is_likely &= is_rich | ~is_crowded
    return Copies(rows[is_sure], rows[is_likely])


def _compare(thumbnails: Thumbnails, found: Candidates, are_named: bool = False) -> Links:
    """A link that does not pass still counts, as a look-alike."""
    pairs = np.stack([found.moving, found.fixed], axis=1)
    kept = np.flatnonzero(found.likeness > (0 if are_named else _WORTH_ALIGNING))
    links = [np.zeros(0, _LINK)]
    for start in range(0, len(kept), _BLOCK):
        block = kept[start : start + _BLOCK]
        pictures = thumbnails[pairs[block].T]
        grey = pictures["grey"]
        moving, fixed = coarse_detail(grey)
        warps = refine(moving, fixed, found.warps[block], step=2, rounds=4)
        close = correlation(moving, fixed, warps, step=2) > _WORTH_MEASURING
        # Compression and noise spoil the fine detail of a smooth picture, and leave the coarse.
        outline = 3 * (1 - correlation(moving, fixed, squared(warps), step=2)[close]) + _ROUNDING
        moving, fixed = detail(grey[:, close])
        warps = refine(moving, fixed, warps[close], step=1, rounds=2)
        details = np.minimum(spots(moving), spots(fixed))
        link = np.zeros(len(warps), _LINK)
        link["rows"], link["spots"] = pairs[block[close]], details
        straight, fitted = (
            1 + _ROUNDING - correlation(moving, fixed, each) for each in (squared(warps), warps)
        )
        straight = np.minimum(straight, outline)
        shown = outside_fill(pictures[:, close])
        fitted = np.minimum(fitted, 1 + _ROUNDING - correlation(moving, fixed, warps, shown=shown))
        # A fitted warp makes agreement cheap, the more so the less there is to agree.
        cost = np.maximum(2, 2 * _RICH / (details + 1))
        link["warped"] = fitted * cost < straight
        link["warp"] = np.where(link["warped"][:, None, None], warps, squared(warps))
        link["mismatch"] = np.minimum(straight, fitted * cost) / (1 + are_named)
        tolerance = (
            _TOLERANCE * np.minimum(details / _RICH, 1) * np.where(link["warped"], 2 * (details >= _PLAIN), 1)
        )
        link["passes"] = link["mismatch"] < tolerance
        links.append(link)
    return np.concatenate(links)


def _split_by_colour(groups: Rows, colours: NDArray[np.float64]) -> Rows:
    """Apart where mean colours differ by more than mild jitter. A grey image may be a copy of any."""
    light = colours.mean(axis=1) + DARK
    tints = (colours + DARK) / light[:, None] - 1
    saturation = np.linalg.norm(tints, axis=1)
    order, split = np.argsort(groups, kind="stable"), groups.copy()
    for rows in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
        if len(rows) > 1:
            across = rows[:, None]
            allowed = 0.1 + 0.5 * np.maximum(saturation[across], saturation[rows])
            alike = np.linalg.norm(tints[across] - tints[rows], axis=2) < allowed
            alike |= np.minimum(saturation[across], saturation[rows]) < 0.002
            alike &= np.abs(np.log2(light[across] / light[rows])) < 1
            # The power of an adjacency matrix says which rows are connected.
            split[rows] = rows[np.linalg.matrix_power(alike, len(rows)).argmax(axis=1)]
    return split


@dataclass(slots=True)
class _Cluster:
    rows: list[int]
    mismatch: float = 0
    passes: bool = True
    warped: bool = False


def _isolated_sets(links: Links, count: int) -> Rows:
    """Single linkage, keeping the largest clusters that lie far from all else and are no crowd."""
    groups = np.arange(count)

    def settle(cluster: _Cluster, outside: float) -> None:
        # Classes drawn from one template each are isolated too, but they are a large share of the data.
        most = min(_MOST, max(_SEVERAL if cluster.warped else _FEW, count // 4))
        isolated = outside > min(_GAP_RATIO * cluster.mismatch, cluster.mismatch + _GAP)
        if cluster.passes and 1 < len(cluster.rows) <= most and isolated:
            groups[cluster.rows] = min(cluster.rows)

    clusters = {row: _Cluster([row]) for row in np.unique(links["rows"]).tolist()}
    links = links[np.argsort(links["mismatch"], kind="stable")]
    for mismatch, rows, passes, warped in zip(
        *(links[name].tolist() for name in ("mismatch", "rows", "passes", "warped")), strict=True
    ):
        small, large = sorted((clusters[row] for row in rows), key=lambda cluster: len(cluster.rows))
        if small is not large:
            settle(small, mismatch)
            settle(large, mismatch)
            large.rows += small.rows
            large.mismatch = mismatch
            large.passes &= small.passes and passes
            large.warped |= small.warped or warped
            clusters.update(dict.fromkeys(small.rows, large))
    for row, cluster in clusters.items():
        if row == cluster.rows[0]:
            settle(cluster, np.inf)
    return groups
