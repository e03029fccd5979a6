"""Which thumbnails may be copies of one another, and roughly how one lies on the other.

Discs are cut from each thumbnail at several places and sizes. Each is looked up among the central discs of the
others, by a descriptor that turning and mirroring do not change.
"""

import functools
import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from augsearch.data.alignment import Floats, detail
from augsearch.data.dataset import Rows
from augsearch.data.thumbnails import SIDE

Spectra = NDArray[np.complex64]
"""[..., harmonic, ring]: the Fourier series of each ring of a disc."""

_RADIUS, _RINGS, _HARMONICS, _ANGLES = 12.0, 5, 8, 64
DISCS = np.array(
    [(scale, y, x) for scale in (1, 0.84) for y, x in itertools.product((0, -2, 2), repeat=2)]
    + [(0.92, 0, 0), (0.72, 0, 0)],
    np.float32,
)
"""Scale and centre. The first is the central disc."""
_DIMENSIONS = 48
_CELL, _SPILL = 256, 4
_NEAREST = 4
_BLOCK = 2048


class Candidates(NamedTuple):
    moving: Rows
    fixed: Rows
    warps: Floats
    likeness: Floats


@functools.cache
def _basis() -> Floats:
    """[disc, pixel, harmonic and ring as real and imaginary parts]"""
    y, x = np.mgrid[:SIDE, :SIDE].reshape(2, -1) - (SIDE - 1) / 2
    scale, top, left = DISCS.T[..., None]
    places = ((y - top) + 1j * (x - left)) / scale
    spacing = _RADIUS / _RINGS
    radii = (np.arange(_RINGS) + 0.75) * spacing
    rings = np.maximum(1 - np.abs(np.abs(places)[..., None] - radii) / spacing, 0) / np.sqrt(radii)
    waves = np.exp(-1j * np.angle(places)[..., None] * np.arange(_HARMONICS))
    waves[..., 0] /= np.sqrt(2)
    basis = (waves[..., None] * rings[..., None, :]).astype(np.complex64)
    return basis.reshape(len(DISCS), SIDE**2, -1).view(np.float32)


def coarse_detail(grey: NDArray[np.uint8]) -> Floats:
    return detail(grey, 1.0, 3.5)


def _spectra(coarse: NDArray[np.float16], disc: int) -> Spectra:
    blocks = np.array_split(coarse, len(coarse) // _BLOCK + 1)
    flat = np.concatenate([block.astype(np.float32) @ _basis()[disc] for block in blocks])
    return _unit(flat).view(np.complex64).reshape(-1, _HARMONICS, _RINGS)


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.sqrt(np.vecdot(vectors, vectors) + 1e-12)[..., None])


def _invariants(spectra: Spectra) -> Floats:
    """Turning shifts the phase of a harmonic alike in all rings, and mirroring negates it."""
    first, second = np.triu_indices(_RINGS)
    waves = spectra[:, 1:]
    waves = waves / (np.vecdot(waves, waves).real[..., None] + 1e-9) ** 0.25
    products = (waves[..., first] * waves[..., second].conj()).real * np.where(
        first == second, 1, 2**0.5
    ).astype(np.float32)
    return np.hstack([spectra[:, 0].real, products.reshape(len(spectra), -1)])


def _turn(moving: Spectra, fixed: Spectra, discs: NDArray[np.intp]) -> tuple[Floats, Floats]:
    """The best correlation of two discs at any angle, mirrored or not, and its warp."""
    angles = np.arange(_ANGLES) * (2 * np.pi / _ANGLES)
    waves = np.exp(-1j * np.outer(angles, np.arange(_HARMONICS))).astype(np.complex64).view(np.float32)
    products = np.stack([np.vecdot(fixed, moving), np.vecdot(fixed.conj(), moving)], axis=1)
    correlations = (products.view(np.float32).reshape(-1, 2 * _HARMONICS) @ waves.T).reshape(-1, 2 * _ANGLES)
    best = correlations.argmax(axis=1)
    scale, top, left = DISCS[discs].T
    cos, sin = scale * np.cos(angles[best % _ANGLES]), scale * np.sin(angles[best % _ANGLES])
    sign = np.where(best < _ANGLES, 1, -1)
    warps = np.stack([cos, -sin * sign, top, sin, cos * sign, left], axis=1).reshape(-1, 2, 3)
    return correlations[np.arange(len(best)), best], warps.astype(np.float32)


def _best(queries: Floats, points: Floats, count: int, own: Rows | None = None) -> Rows:
    """[queries, count]: the points of the highest dot product, other than each query's `own`, or -1."""
    found = np.empty((len(queries), count), np.int64)
    step = max(1, 2**19 // len(points))
    for start in range(0, len(queries), step):
        scores = queries[start : start + step] @ points.T
        rows = np.arange(len(scores))
        if own is not None:
            mine = own[start : start + step]
            scores[rows[mine >= 0], mine[mine >= 0]] = -np.inf
        for place in range(count):
            found[start : start + step, place] = best = scores.argmax(axis=1)
            scores[rows, best] = -np.inf
    return found


class _Index:
    """An inverted file: each point is listed in its nearest cells, and a query searches one cell."""

    def __init__(self, points: Floats) -> None:
        self.points = points
        self.centres = points[:: _CELL if len(points) > 2 * _CELL * _SPILL else len(points)].copy()
        for _ in range(3):
            np.add.at(self.centres, _best(points, self.centres, 1)[:, 0], points)
            self.centres = _unit(self.centres)
        spill = min(_SPILL, len(self.centres))
        self.cells = [rows // spill for rows in self._by_cell(_best(points, self.centres, spill).ravel())]

    def _by_cell(self, cells: Rows) -> list[Rows]:
        order = np.argsort(cells, kind="stable")
        return np.split(order, np.searchsorted(cells[order], np.arange(1, len(self.centres))))

    def nearest(self, queries: Floats, rows: Rows, count: int) -> Rows:
        """[queries, count]. `rows` are the queries' own points, which stand in where no other is found."""
        found = np.repeat(rows[:, None], count, axis=1)
        for asking, listed in zip(
            self._by_cell(_best(queries, self.centres, 1)[:, 0]), self.cells, strict=True
        ):
            if len(asking) and len(listed):
                own = np.searchsorted(listed, rows[asking]).clip(max=len(listed) - 1)
                own[listed[own] != rows[asking]] = -1
                found[asking] = listed[_best(queries[asking], self.points[listed], count, own)]
        return found


def candidates(coarse: NDArray[np.float16], asking: Rows, most: int) -> Candidates:
    """For each row in `asking`, the `most` likeliest others."""
    central = _spectra(coarse, 0)
    invariants = _invariants(central)
    mean = invariants.mean(axis=0)
    variances, axes = np.linalg.eigh((invariants - mean).T @ (invariants - mean))
    # Half whitened, so that what all images share, such as a frame, counts less.
    axes = axes[:, -_DIMENSIONS:] / (np.abs(variances[-_DIMENSIONS:]) + 1e-6) ** 0.25
    index = _Index(_unit((invariants - mean) @ axes))
    asked = coarse[asking]
    others, likeness, warps = [], [], []
    for disc in range(len(DISCS)):
        spectra = _spectra(asked, disc)
        for found in index.nearest(
            _unit((_invariants(spectra) - mean) @ axes), asking, 1 if disc else _NEAREST
        ).T:
            correlation, warp = _turn(spectra, central[found], np.full(len(found), disc))
            others.append(found)
            likeness.append(np.where(found == asking, -1, correlation))
            warps.append(warp)
    other, score, warp = np.stack(others, axis=1), np.stack(likeness, axis=1), np.stack(warps, axis=1)
    rows, chosen = np.arange(len(asking)), []
    for _ in range(most):
        best = score.argmax(axis=1)
        chosen.append((asking, other[rows, best], warp[rows, best], score[rows, best]))
        score[other == other[rows, best][:, None]] = -1
    return Candidates(*(np.concatenate(column) for column in zip(*chosen, strict=True)))
