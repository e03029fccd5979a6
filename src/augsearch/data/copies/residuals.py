"""What still differs between two aligned thumbnails, once their tones and saturation are matched."""

import numpy as np
from numpy.typing import NDArray

from augsearch.data.cache.thumbnails import SIDE, Thumbnails
from augsearch.data.copies.alignment import Floats, blur, outside_fill, points, sampled, squared

Flags = NDArray[np.bool_]

DARK = 8
"""Added to colours, since the tint of near black is noise."""
_COMPRESSION, _CLIPPING = 0.5, 0.07
"""Saving changes any picture by this many of 255 levels, and a clipped channel by this share of its saturation."""
_BLEMISH, _FAINTEST = 5, 3
"""A blemish differs this many times more than nine tenths of the picture do, and by this many levels."""
_TINT, _TINT_SHARE = 4, 0.25
"""Colours may differ by this many levels, and by this share of their saturation."""


def residuals(pictures: Thumbnails, warps: Floats) -> tuple[Floats, Flags]:
    """For pairs [2, n]: the difference as a share of the contrast, and whether a blemish or a colour parts them."""
    grid = points(1)

    def overlaid(planes: Floats) -> Floats:
        return np.stack(
            [sampled(planes[0], warps, grid)[0], planes[1, :, 1:-1, 1:-1].reshape(len(warps), -1)]
        )

    # A warp leaves fill at the rim. Black in the middle is content.
    is_warped = np.abs((warps - squared(warps)) @ grid).max(axis=(1, 2)) > 0.5
    y, x = np.abs(np.mgrid[:SIDE, :SIDE] - (SIDE - 1) / 2)
    shown = np.maximum(outside_fill(pictures) * (np.maximum(y, x) < SIDE / 2 - 3), np.hypot(y, x) < SIDE / 3)
    shared = (overlaid(np.maximum(shown, ~is_warped[:, None, None])) > 0.99).all(axis=0)
    area = shared.sum(axis=1) + 1e-3

    colour = pictures["colour"].astype(np.float32)
    light = colour.mean(axis=-1, keepdims=True)
    # As if every cell were equally bright, so that fill takes no colour away.
    cells = np.moveaxis((colour - light) * 128 / (light + DARK), -1, 0)
    planes = blur(cells.repeat(SIDE // 4, axis=-1).repeat(SIDE // 4, axis=-2), 5)
    tints = np.concatenate([overlaid(plane) * shared for plane in planes], axis=-1)
    weaker, stronger = np.sort(np.sqrt(np.vecdot(tints, tints) / area), axis=0)
    along = np.maximum(np.vecdot(tints[0], tints[1]), 0) / area / (stronger + 1e-3)
    is_recoloured = weaker**2 - along**2 > _TINT**2 + (_TINT_SHARE * weaker) ** 2

    grey = blur(pictures["grey"] * np.diff(pictures["range"])[..., None], 0.8)
    both = overlaid(grey) * shared
    moving, fixed = (both - (both.sum(axis=2) / area)[..., None]) * shared
    # A cubic tone curve, since brightening clips and gamma bends.
    moving /= np.abs(moving).max(axis=1, keepdims=True) + 1e-3
    tones = np.stack([shared, moving, moving**2, moving**2 * moving], axis=1)
    curve = np.linalg.solve(tones @ tones.mT + 1e-6 * np.eye(4), tones @ fixed[..., None])
    left, contrast = np.abs(fixed - (curve.mT @ tones)[:, 0]), np.sqrt(np.vecdot(fixed, fixed) / area)
    clipping = _CLIPPING * np.linalg.norm(colour - light, axis=-1).mean(axis=(0, 2, 3))
    unexplained = np.maximum(np.vecdot(left, left) / area - _COMPRESSION**2 - clipping**2, 1e-6)

    # Resampling errs most at edges. Only those that both pictures have excuse a difference.
    edges = overlaid(np.sqrt(blur((grey - blur(grey, 1.5)) ** 2, 1.5))).min(axis=0)
    # Brightening clips single highlights.
    brightening = np.abs(
        np.subtract(*np.log(both.sum(axis=2) / area + 255 * pictures["range"][..., 0] + DARK))
    )
    faintest = (_FAINTEST + 0.06 * contrast + clipping * (1.5 + 15 * brightening))[:, None]
    excess = left / (edges + faintest)
    stands_out = excess > _BLEMISH * np.quantile(excess, 0.9, axis=1, keepdims=True)
    is_blemished = (stands_out & (left > faintest)).any(axis=1)
    return np.sqrt(unexplained) / (contrast + 1e-3), is_blemished | is_recoloured
