import numpy as np
import pytest

from augsearch.data.dataset import Samples
from augsearch.data.labels import Labels
from augsearch.scoring.protocols import Scoring


def test_cross_validated_ranks_are_not_compared_across_folds():
    targets = np.array([[1], [0], [1], [0]], dtype=np.int8)
    samples = Samples(None, np.arange(4), Labels.from_dense(targets), groups=np.array([0, 0, 1, 1]))
    # Each group is ranked perfectly, but one probe scores everything higher.
    predictions = np.array([[9], [8], [1], [0]], dtype=np.float32)

    assert Scoring("linear", "map", samples, None, "folds").score(predictions) == 100
    assert Scoring("linear", "map", samples, samples, "test").score(predictions) == pytest.approx(
        50 + 100 / 3
    )


def test_agreement_is_the_mean_correlation_over_known_labels():
    rng = np.random.default_rng(0)
    targets, predictions = rng.integers(-1, 2, (40, 3)).astype(np.int8), rng.normal(size=(40, 3))
    targets[:, 2] = 0
    samples = Samples(None, np.arange(40), Labels.from_dense(targets))

    expected = [
        np.corrcoef(predictions[targets[:, k] >= 0, k], targets[targets[:, k] >= 0, k])[0, 1] for k in (0, 1)
    ]
    assert Scoring("linear", "map", samples, samples, "test").agreement(predictions) == pytest.approx(
        100 * np.mean(expected)
    )
