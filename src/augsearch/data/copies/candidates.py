"""Which thumbnails may be copies of one another, and roughly how one lies on the other.

Discs are cut from each thumbnail at several places and sizes. Each is looked up among the central discs of the
others, by a descriptor that turning and mirroring do not change.
"""

import functools
import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from augsearch.data.cache.thumbnails import SIDE
from augsearch.data.copies.alignment import Floats, coarse_detail
from augsearch.data.copies.neighbours import Index, unit
from augsearch.data.dataset import Rows

Spectra = NDArray[np.complex64]
"""[..., harmonic, ring]: the Fourier series of each ring of a disc."""

_RADIUS, _RINGS, _HARMONICS, _ANGLES = 12.0, 5, 8, 64
_DISCS = np.array(
    [(scale, y, x) for scale in (1, 0.84) for y, x in itertools.product((0, -2, 2), repeat=2)]
    + [(0.92, 0, 0), (0.72, 0, 0)],
    np.float32,
)
"""Scale and centre. The first is the central disc."""
_DIMENSIONS = 48
_NEAREST = 4
_BLOCK = 8192


class Candidates(NamedTuple):
    """Pairs of rows, each with a warp from `fixed` into `moving` and the correlation of their discs."""

    moving: Rows
    fixed: Rows
    warps: Floats
    likeness: Floats


@functools.cache
def _basis() -> Floats:
    """[disc, pixel, harmonic and ring as real and imaginary parts]"""
    y, x = np.mgrid[:SIDE, :SIDE].reshape(2, -1) - (SIDE - 1) / 2
    scale, top, left = _DISCS.T[..., None]
    places = ((y - top) + 1j * (x - left)) / scale
    spacing = _RADIUS / _RINGS
    radii = (np.arange(_RINGS) + 0.75) * spacing
    rings = np.maximum(1 - np.abs(np.abs(places)[..., None] - radii) / spacing, 0) / np.sqrt(radii)
    waves = np.exp(-1j * np.angle(places)[..., None] * np.arange(_HARMONICS))
    waves[..., 0] /= np.sqrt(2)
    basis = (waves[..., None] * rings[..., None, :]).astype(np.complex64)
    return np.asarray(basis.reshape(len(_DISCS), SIDE**2, -1).view(np.float32))


def _spectra(grey: NDArray[np.uint8], discs: slice = slice(None)) -> Spectra:
    """[disc, image, harmonic, ring]"""
    basis = _basis()[discs]
    blocks = np.array_split(grey, len(grey) // 256 + 1)
    flat = np.concatenate(
        [unit(coarse_detail(block).reshape(-1, SIDE**2) @ basis) for block in blocks], axis=1
    )
    return flat.view(np.complex64).reshape(len(basis), len(grey), _HARMONICS, _RINGS)


def _invariants(spectra: Spectra) -> Floats:
    """Turning shifts the phase of a harmonic alike in all rings, and mirroring negates it."""
    first, second = np.triu_indices(_RINGS)
    waves = spectra[:, 1:]
    waves = waves / (np.vecdot(waves, waves).real[..., None] + 1e-9) ** 0.25
    products = (waves[..., first] * waves[..., second].conj()).real * np.where(
        first == second, 1, 2**0.5
    ).astype(np.float32)
    return np.hstack([spectra[:, 0].real, products.reshape(len(spectra), -1)])


def _turn(moving: Spectra, fixed: Spectra, disc: int) -> tuple[Floats, Floats]:
    """The best correlation of two discs at any angle, mirrored or not, and its warp."""
    angles = np.arange(_ANGLES) * (2 * np.pi / _ANGLES)
    waves = np.exp(-1j * np.outer(angles, np.arange(_HARMONICS))).astype(np.complex64).view(np.float32)
    products = np.stack([np.vecdot(fixed, moving), np.vecdot(fixed.conj(), moving)], axis=1)
    correlations = (products.view(np.float32).reshape(-1, 2 * _HARMONICS) @ waves.T).reshape(-1, 2 * _ANGLES)
    best = correlations.argmax(axis=1)
    scale, top, left = _DISCS[disc]
    cos, sin = scale * np.cos(angles[best % _ANGLES]), scale * np.sin(angles[best % _ANGLES])
    sign = np.where(best < _ANGLES, 1, -1)
    warps = np.stack(np.broadcast_arrays(cos, -sin * sign, top, sin, cos * sign, left), axis=1).reshape(
        -1, 2, 3
    )
    return correlations[np.arange(len(best)), best], warps.astype(np.float32)


class Finder:
    def __init__(self, grey: NDArray[np.uint8]) -> None:
        self._grey = grey
        self._central = _spectra(grey, slice(1))[0]
        invariants = _invariants(self._central)
        self._mean = invariants.mean(axis=0)
        centred = invariants - self._mean
        variances, axes = np.linalg.eigh(centred.T @ centred)
        # Half whitened, so that what varies little among these images still tells them apart.
        self._axes = axes[:, -_DIMENSIONS:] / (np.abs(variances[-_DIMENSIONS:]) + 1e-6) ** 0.25
        self._index = Index(unit(centred @ self._axes))

    def search(self, rows: Rows, groups: Rows, most: int) -> Candidates:
        """For each of `rows`, the `most` likeliest images outside its group."""
        found = []
        for block in np.array_split(rows, len(rows) // _BLOCK + 1):
            tried = []
            for disc, spectra in enumerate(_spectra(self._grey[block])):
                queries = unit((_invariants(spectra) - self._mean) @ self._axes)
                for others in self._index.nearest(queries, block, groups, 1 if disc else _NEAREST).T:
                    likeness, warps = _turn(spectra, self._central[others], disc)
                    tried.append((others, warps, np.where(groups[others] == groups[block], -1, likeness)))
            others, warps, likeness = (np.stack(column, axis=1) for column in zip(*tried, strict=True))
            for _ in range(most):
                best = np.arange(len(block)), likeness.argmax(axis=1)
                found.append((block, others[best], warps[best], likeness[best]))
                likeness[others == others[best][:, None]] = -1
        return Candidates(*map(np.concatenate, zip(*found, strict=True)))

    def overlay(self, moving: Rows, fixed: Rows, most: int) -> Candidates:
        """For each given pair, its `most` likeliest warps."""
        found = []
        for block in np.array_split(np.arange(len(moving)), len(moving) // _BLOCK + 1):
            discs = enumerate(_spectra(self._grey[moving[block]]))
            tried = [_turn(spectra, self._central[fixed[block]], disc) for disc, spectra in discs]
            likeness, warps = (np.stack(column, axis=1) for column in zip(*tried, strict=True))
            for disc in np.argsort(-likeness, axis=1)[:, :most].T:
                best = np.arange(len(block)), disc
                found.append((moving[block], fixed[block], warps[best], likeness[best]))
        return Candidates(*map(np.concatenate, zip(*found, strict=True)))
