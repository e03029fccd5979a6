"""What a handful of test images of one class does to the interval of balanced accuracy."""

import numpy as np

from augsearch.data.dataset import Rows
from augsearch.scoring.metrics import Targets

_UNSEEN_ERRORS = 0.5
_UNSEEN_DISAGREEMENTS = 0.1
"""Two policies differ on fewer images than either gets wrong."""


def unseen_variance(targets: Targets, units: Rows, *, paired: bool) -> float:
    """In squared points, to add to the variance across test data. `units` numbers each image's group.

    Five images often all come out alike, and then show no spread although they decide much of the score. So each
    class gets a part of a case that came out otherwise.
    Only what that adds beyond even classes counts.
    """
    _, sizes = np.unique(np.unique([targets.argmax(axis=1), units], axis=1)[0], return_counts=True)
    excess = np.square(1 / sizes).mean() - 1 / sizes.mean() ** 2
    cases = _UNSEEN_DISAGREEMENTS if paired else _UNSEEN_ERRORS
    return float(cases * 100**2 * max(excess, 0) / len(sizes))
