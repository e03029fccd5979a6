"""Weigh each change by what ignoring it does to a probe's error on left-out labels."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from augsearch.methods.closed_form import Floats
from augsearch.policy.changes import Change
from augsearch.scoring.left_out import LeftOut, standard_errors

# Few labels are noisy, so evidence moves a weight by degrees: four standard errors take it from 0 to 1.
_ERRORS_FOR_FULL_WEIGHT, _SHARE_OF_USUAL_WEIGHT = 4, 0.8
_ERRORS_FOR_FROZEN = 1


class Weighing(NamedTuple):
    weights: dict[Change, float]
    gains: dict[Change, float]
    """In percent of the squared error."""
    errors: dict[Change, float]
    """Each gain in its standard errors."""
    is_worse: bool
    """Whether the frozen features do clearly better than those under all the weights together."""


def summed(scatters: Mapping[Change, Floats], weights: Mapping[Change, float], width: int) -> Floats:
    total = np.zeros((width, width), np.float32)
    for change, weight in weights.items():
        total += weight * change.chance * scatters[change]
    return total


def weigh(
    changes: Sequence[Change], mapped: Callable[[Mapping[Change, float] | None], Floats], left_out: LeftOut
) -> Weighing:
    """Each change is tried fully on and off, with the others at their usual weights.

    `mapped` gives the labelled images' features under some weights, and for None the frozen ones.
    """
    usual = {change: change.usual for change in changes}
    strength, weights, gains, errors = left_out.best_strength(mapped(usual)), {}, {}, {}
    for change in changes:
        off, on = (left_out.errors(mapped(usual | {change: weight}), strength) for weight in (0, 1))
        gains[change], errors[change] = (
            100 * (off - on).sum() / max(off.sum(), 1e-12),
            standard_errors(off - on),
        )
        weight = _SHARE_OF_USUAL_WEIGHT * change.usual + errors[change] / _ERRORS_FOR_FULL_WEIGHT
        weights[change] = min(max(weight, 0), 1)
    frozen = mapped(None)
    losses = left_out.errors(mapped(weights), strength) - left_out.errors(
        frozen, left_out.best_strength(frozen)
    )
    return Weighing(weights, gains, errors, standard_errors(losses) > _ERRORS_FOR_FROZEN)
