"""Laying one thumbnail over another, and measuring how well their detail agrees."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from augsearch.data.cache.thumbnails import SIDE, Thumbnails

Floats = NDArray[np.float32]

_CENTRE = (SIDE - 1) / 2
_CELL = 5
_BLACK = 0.04
"""As a share of the picture's brightest value."""
_LEAST_SHARED = 0.45
_FAINT = 3
"""Of a thumbnail's 255 levels. Detail below this is what compression leaves."""


def blur(pictures: NDArray[Any], sigma: float) -> Floats:
    weights = _gaussian(sigma)
    return np.asarray(weights @ (pictures.reshape(-1, SIDE) @ weights.T).reshape(pictures.shape))


@functools.cache
def _gaussian(sigma: float) -> Floats:
    distance = np.subtract.outer(np.arange(SIDE), np.arange(SIDE)) / sigma
    # Cut off, since subnormal numbers are slow.
    weights = np.exp(-0.5 * distance**2) * (np.abs(distance) < 4)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


def detail(grey: NDArray[np.uint8], fine: float = 0.6, coarse: float = 1.5) -> Floats:
    """Band-passed, at one contrast everywhere: faint texture tells look-alikes apart, and outlines do not."""
    values = grey.astype(np.float32)
    band = blur(values, fine) - blur(values, coarse)
    return np.asarray(band / np.sqrt(blur(band**2, coarse) + _FAINT**2))


def coarse_detail(grey: NDArray[np.uint8]) -> Floats:
    return detail(grey, 1.0, 3.5)


def points(step: int) -> Floats:
    """[3, points]: y and x from the centre, and 1."""
    y, x = np.mgrid[1 : SIDE - 1 : step, 1 : SIDE - 1 : step].reshape(2, -1) - _CENTRE
    return np.stack([y, x, np.ones_like(x)]).astype(np.float32)


def sampled(pictures: Floats, warps: Floats, grid: Floats) -> tuple[Floats, NDArray[np.bool_]]:
    """Bilinear samples, and which of them lie inside."""
    places = warps.transpose(1, 0, 2) @ grid
    inside = (np.abs(places) < _CENTRE - 0.25).all(axis=0)
    places = (places + _CENTRE).clip(0, SIDE - 1.001)
    whole = np.floor(places)
    down, right = places - whole
    index = (whole[0] * SIDE + whole[1]).astype(np.intp) + np.arange(len(pictures))[:, None] * SIDE**2
    a, b, c, d = (pictures.reshape(-1)[offset:].take(index) for offset in (0, 1, SIDE, SIDE + 1))
    top, bottom = a + right * (b - a), c + right * (d - c)
    return (top + down * (bottom - top)) * inside, inside


def refine(moving: Floats, fixed: Floats, warps: Floats, step: int, rounds: int) -> Floats:
    """Better affine warps [n, 2, 3] from `fixed` into `moving`, by inverse compositional Lucas-Kanade."""
    grid, inner = points(step), slice(1, -1, step)
    target = fixed[:, inner, inner].reshape(len(fixed), grid.shape[1])
    slopes = _slopes(fixed, step).reshape(len(fixed), 2, 1, grid.shape[1])
    jacobian = (slopes * grid).reshape(len(fixed), 6, grid.shape[1])
    inverse = np.linalg.inv(jacobian @ jacobian.mT + np.eye(6, dtype=np.float32))
    for _ in range(rounds):
        values, inside = sampled(moving, warps, grid)
        change = (inverse @ (jacobian @ (values - target * inside)[..., None])).reshape(-1, 2, 3)
        warps = warps - warps[..., :2] @ change
    return warps


def _slopes(pictures: Floats, step: int = 1) -> Floats:
    inner = slice(1, -1, step)
    down = pictures[:, 2::step, inner] - pictures[:, :-2:step, inner]
    right = pictures[:, inner, 2::step] - pictures[:, inner, :-2:step]
    return np.asarray(np.stack([down, right], axis=1) / 2, np.float32)


def spots(pictures: Floats) -> Floats:
    """About how many independent spots of detail each picture holds.

    By the Kac-Rice formula, their density is the root of the determinant of the slopes' covariance, over the
    variance. Flat areas, smooth shading and plain edges hold next to none.
    """
    weights = np.repeat(np.eye((SIDE - 2) // _CELL, dtype=np.float32), _CELL, axis=1) / _CELL
    down, right = _slopes(pictures).transpose(1, 0, 2, 3)
    products = down**2, right**2, down * right, pictures[:, 1:-1, 1:-1] ** 2
    yy, xx, xy, variance = (weights @ product @ weights.T for product in products)
    density = np.sqrt(np.maximum(yy * xx - xy**2, 0)) / (variance + 0.1) / np.pi
    return np.asarray(density.sum(axis=(1, 2)) * _CELL**2)


def squared(warps: Floats) -> Floats:
    """The nearest warps that only mirror and turn by right angles."""
    linear = warps[..., :2]
    is_swapped = np.abs(linear[:, 0, 1] * linear[:, 1, 0]) > np.abs(linear[:, 0, 0] * linear[:, 1, 1])
    kept = np.eye(2, 3, dtype=np.float32)
    return np.copysign(np.where(is_swapped[:, None, None], kept[::-1], kept), warps)


def outside_fill(thumbnails: Thumbnails) -> Floats:
    """0 on and beside black areas, such as rotation and cutout leave, and 1 elsewhere."""
    low, high = np.moveaxis(thumbnails["range"], -1, 0)[..., None, None]
    is_black = (low + thumbnails["grey"] * ((high - low) / 255)) < _BLACK * high
    return (blur(is_black.astype(np.float32), 1.5) < 0.05).astype(np.float32)


def correlation(
    moving: Floats, fixed: Floats, warps: Floats, step: int = 1, shown: Floats | None = None
) -> Floats:
    """Over the area that both cover, and that both show. It is 0 if that is a small part."""
    grid, inner = points(step), slice(1, -1, step)
    values, inside = sampled(moving, warps, grid)
    if shown is not None:
        inside &= sampled(shown[0], warps, grid)[0] * shown[1][:, inner, inner].reshape(values.shape) > 0.5
        values *= inside
    target = fixed[:, inner, inner].reshape(values.shape) * inside
    norms = np.sqrt(np.vecdot(values, values) * np.vecdot(target, target) + 1e-6)
    return np.asarray(np.vecdot(values, target) / norms * (inside.mean(axis=1) > _LEAST_SHARED))
