"""Approximate nearest neighbours among unit vectors, at a cost for each query that hardly grows."""

import numpy as np

from augsearch.data.copies.alignment import Floats
from augsearch.data.dataset import Rows

_CELL, _SPILL = 256, 4
_SCORES_AT_ONCE = 2**18


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.sqrt(np.vecdot(vectors, vectors) + 1e-12)[..., None])


class Index:
    """An inverted file: each point is listed in its nearest cells, and a query searches one cell."""

    def __init__(self, points: Floats) -> None:
        self._points = points
        self._centres = points[:: _CELL if len(points) > 2 * _CELL * _SPILL else len(points)].copy()
        for _ in range(3):
            np.add.at(self._centres, _best(points, self._centres, 1)[:, 0], points)
            self._centres = unit(self._centres)
        spill = min(_SPILL, len(self._centres))
        cells = [rows // spill for rows in self._by_cell(_best(points, self._centres, spill).ravel())]
        # Only thousands of points that are all but equal overfill a cell, and any of them will do.
        self._cells = [rows[:: len(rows) // (16 * _CELL) + 1] for rows in cells]

    def _by_cell(self, cells: Rows) -> list[Rows]:
        order = np.argsort(cells, kind="stable")
        return np.split(order, np.searchsorted(cells[order], np.arange(1, len(self._centres))))

    def nearest(self, queries: Floats, rows: Rows, groups: Rows, count: int) -> Rows:
        """[queries, count], outside the group of each query's row as long as there are such points."""
        found = np.repeat(rows[:, None], count, axis=1)
        asked = self._by_cell(_best(queries, self._centres, 1)[:, 0])
        for asking, listed in zip(asked, self._cells, strict=True):
            if len(asking) and len(listed):
                listed = listed[np.argsort(groups[listed], kind="stable")]
                own = np.searchsorted(groups[listed], groups[rows[asking], None] + [0, 1])
                found[asking] = listed[_best(queries[asking], self._points[listed], count, own)]
        return found


def _best(queries: Floats, points: Floats, count: int, barred: Rows | None = None) -> Rows:
    """[queries, count]: the points of the highest dot product, outside each query's `barred` range."""
    found = np.empty((len(queries), count), np.int64)
    step = max(1, _SCORES_AT_ONCE // len(points))
    for start in range(0, len(queries), step):
        block = slice(start, start + step)
        scores = queries[block] @ points.T
        if barred is not None:
            first, lengths = barred[block, 0], barred[block, 1] - barred[block, 0]
            rows, offsets = np.nonzero(np.arange(lengths.max()) < lengths[:, None])
            scores[rows, first[rows] + offsets] = -np.inf
        for place in range(count):
            found[block, place] = best = scores.argmax(axis=1)
            scores[np.arange(len(scores)), best] = -np.inf
    return found
