"""Self-supervised learning on a frozen encoder, as one linear map of its features.

An augmentation scatters each image's features. With S the second moment of (view - plain image) and C the images'
own covariance, the map is (I + 1.5 S)^-1 (C + 0.3 I)^(1/2): it damps the directions in which views move, and
favours those in which images differ. The constants were chosen on the validation data of seven sets,
with ResNet-18 at 64 px and 100 labels.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.fft
import scipy.linalg
from numpy.typing import NDArray

Floats = NDArray[np.float32]

_SUPPRESSION = 1.5
_COVARIANCE_FLOOR = 0.3
# A channel that is nearly always off would otherwise be blown up to the size of the others.
_VARIANCE_FLOOR = 0.25
_ROUNDING = 1e-12


@dataclass(frozen=True)
class FeatureSpace:
    """An encoder's standardised features, as some unlabelled images show them."""

    plain: Floats
    """[n, D], as the encoder gives them."""
    mean: Floats
    gain: Floats

    @classmethod
    def of(cls, plain: Floats, inner_widths: Iterable[int]) -> "FeatureSpace":
        """`inner_widths` are those of the layers that stand before the encoder's output."""
        layers = np.split(plain.var(axis=0, dtype=np.float64), np.cumsum(list(inner_widths), dtype=int))
        floored = np.concatenate([each + _VARIANCE_FLOOR * each.mean() for each in layers]) + _ROUNDING
        share = (np.concatenate(layers) / floored).mean() + _ROUNDING
        return cls(plain, plain.mean(axis=0), ((floored * share) ** -0.5).astype(np.float32))

    def standardised(self, features: Floats) -> Floats:
        return (features - self.mean) * self.gain

    def scatter(self, shifts: Floats) -> Floats:
        """S, from the features of views less those of their plain images. A mean diagonal of 1 is the images' own."""
        scaled = shifts * self.gain
        return np.asarray(scaled.T @ scaled / len(shifts), np.float32)

    @cached_property
    def _covariance_root(self) -> Floats:
        """Any root gives the same probe, and this one is the quickest."""
        covariance = self.scatter(self.plain - self.mean).astype(np.float64)
        return np.linalg.cholesky(covariance + _COVARIANCE_FLOOR * np.eye(len(covariance))).astype(np.float32)

    def mapped(self, standard: Floats, scatter: Floats | None) -> Floats:
        """Standardised features after the map. Without a scatter they stay as they are."""
        if scatter is None:
            return standard
        factor = scipy.linalg.cho_factor(np.eye(len(scatter)) + _SUPPRESSION * scatter.astype(np.float64))
        damped: Floats = scipy.linalg.cho_solve(factor, standard.T).T.astype(np.float32)
        return damped @ self._covariance_root

    def adapter(self, scatter: Floats | None) -> tuple[Floats, Floats]:
        """The weight [D, D] and the bias of a linear layer that standardises features, and maps them.

        It ends in a rotation that spreads every direction over all outputs. A probe that standardises each output,
        as most do, would otherwise undo much of the map.
        """
        signs = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), len(self.gain))
        weight = scipy.fft.dct(self.mapped(np.diag(self.gain), scatter) * signs, norm="ortho")
        weight /= np.sqrt(np.square((self.plain - self.mean) @ weight).mean()) + _ROUNDING
        return np.ascontiguousarray(weight.T), -self.mean @ weight
