"""Which values stand for black and white in what a pipeline gives, so that its scaling can be undone."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from augsearch.augment.pipelines.forms import UnfitError

_FULL_SCALES = {1: 0.05, 255: 0.5, 65535: 0.5}
"""With the least share of each that black to white must span."""
_OVERSHOOT = 0.3
"""Of an augmentation that does not clip."""
_LEAST_SHIFT, _SHIFTED_SHARE = 0.02, 0.9
"""Black this far below 0, in this share of the draws, comes from a mean that was subtracted."""
_USUAL_SHARE = 1 / 8


@dataclass(frozen=True)
class Levels:
    """One value for each channel, or one for all."""

    black: tuple[float, ...] = (0.0,)
    white: tuple[float, ...] = (1.0,)

    @classmethod
    def of_normalisation(cls, mean: Sequence[float], std: Sequence[float]) -> "Levels":
        centre, spread = (torch.as_tensor(each, dtype=torch.float64).flatten() for each in (mean, std))
        return cls(tuple((-centre / spread).tolist()), tuple(((1 - centre) / spread).tolist()))

    def undone(self, planes: Tensor) -> Tensor:
        black, white = (torch.tensor(each).view(-1, 1, 1) for each in (self.black, self.white))
        return (planes - black) / (white - black)


def measured(of_images: Sequence[Tensor], of_black: Sequence[Tensor], of_white: Sequence[Tensor]) -> Levels:
    """From a pipeline's views of real images, of a black one and of a white one.

    Jitter moves black and white in some draws, but leaves or clips them to the same values in many.
    """
    usual = [
        _usual(black) + _usual(white)
        for black, white in zip(_medians(of_black), _medians(of_white), strict=True)
    ]
    black, white = (torch.tensor([pick(each) for each in usual]) for pick in (min, max))
    if ((span := white - black) > 1e-6).all():
        darkest = _medians(of_black).quantile(_SHIFTED_SHARE, dim=1).min()
        for full, least in _FULL_SCALES.items():
            is_within = black.min() >= -_OVERSHOOT * full and white.max() <= (1 + _OVERSHOOT) * full
            if is_within and span.max() >= least * full and darkest >= -_LEAST_SHIFT * full:
                return Levels(white=(full,))
        return Levels(tuple(black.tolist()), tuple(white.tolist()))
    low, high = min(each.min() for each in of_images), max(each.max() for each in of_images)
    for full in _FULL_SCALES:
        if -0.05 <= low < high <= 1.01 * full:
            return Levels(white=(full,))
    raise UnfitError(
        "gives the same for a black and a white image, as when each is standardised by its own mean. Leave that "
        "step out: the encoder standardises every image alike, in training and in testing"
    )


def _medians(views: Sequence[Tensor]) -> Tensor:
    """[C, draws]. Borders, erased boxes and noise leave a flat image's median alone."""
    return torch.stack([each.nan_to_num().flatten(1).median(dim=1).values for each in views], dim=1)


def _usual(values: Tensor) -> list[float]:
    kinds, counts = values.round(decimals=5).unique(return_counts=True)
    return kinds[counts >= _USUAL_SHARE * len(values)].tolist() or [float(values.median())]
