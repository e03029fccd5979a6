import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from augsearch.data.dataset import UNKNOWN
from augsearch.errors import InputError
from augsearch.scoring.metrics import (
    check_metric,
    default_metric,
    per_class,
    score,
    score_within_blocks,
    score_without_blocks,
)

METRICS = ["accuracy", "balanced_accuracy", "map", "auroc"]


def multiclass(seed, count=90):
    random = np.random.default_rng(seed)
    targets = np.eye(4, dtype=np.int8)[random.choice(4, count, p=[0.4, 0.2, 0.2, 0.2])]
    return targets, (targets + random.normal(size=targets.shape)).round(1)


def test_accuracies_agree_with_scikit_learn():
    targets, predictions = multiclass(0)
    labels = targets[10:].argmax(1), predictions[10:].argmax(1)
    targets[:10] = UNKNOWN
    assert score("accuracy", targets, predictions) == pytest.approx(100 * reference.accuracy_score(*labels))
    assert score("balanced_accuracy", targets, predictions) == pytest.approx(
        100 * reference.balanced_accuracy_score(*labels)
    )
    assert per_class("accuracy", targets, predictions) == pytest.approx(
        100 * reference.recall_score(*labels, average=None)
    )


@pytest.mark.parametrize(
    ("metric", "theirs"), [("map", reference.average_precision_score), ("auroc", reference.roc_auc_score)]
)
@given(seed=st.integers(0, 1000), levels=st.sampled_from([1, 3, 1000]))
def test_rankings_agree_with_scikit_learn_with_ties_and_unknowns(metric, theirs, seed, levels):
    random = np.random.default_rng(seed)
    targets = random.integers(-1, 2, (60, 2)).astype(np.int8)
    predictions = random.integers(0, levels, (60, 2)).astype(np.float32)
    expected = [100 * theirs(t[t >= 0], p[t >= 0]) for t, p in zip(targets.T, predictions.T, strict=True)]
    assert per_class(metric, targets, predictions) == pytest.approx(expected)
    assert score(metric, targets, predictions) == pytest.approx(np.mean(expected))


@pytest.mark.parametrize("metric", METRICS)
def test_an_absent_class_is_left_out(metric):
    targets = np.eye(3, dtype=np.int8)[[0, 2, 2]]
    assert per_class(metric, targets, targets * 1.0) == [100, None, 100]
    assert score(metric, targets, targets * 1.0) == 100


@pytest.mark.parametrize(
    ("metric", "chance"), [("accuracy", 25), ("balanced_accuracy", 50), ("map", 50), ("auroc", 50)]
)
@pytest.mark.parametrize("constant", [0.3, np.nan])
def test_a_collapsed_encoder_scores_chance(metric, chance, constant):
    assert score(metric, np.eye(2, dtype=np.int8)[[0, 1, 1, 1]], np.full((4, 2), constant)) == chance


@pytest.mark.parametrize("metric", METRICS)
def test_block_scores_are_the_scores_of_those_rows(metric):
    targets, predictions = multiclass(1)
    blocks = np.arange(90) % 7
    blocks[targets[:, 3] == 1] = 2
    within = [score(metric, targets[blocks == b], predictions[blocks == b]) for b in range(7)]
    without = [score(metric, targets[blocks != b], predictions[blocks != b]) for b in range(7)]
    assert score_within_blocks(metric, targets, predictions, blocks) == pytest.approx(within)
    assert score_without_blocks(metric, targets, predictions, blocks) == pytest.approx(without)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("count", [0, 3])
def test_nothing_to_score_is_an_input_error(metric, count):
    with pytest.raises(InputError, match="Label more images"):
        score(metric, np.full((count, 2), UNKNOWN, dtype=np.int8), np.zeros((count, 2)))


def test_metric_must_suit_the_task():
    assert (default_metric("multiclass"), default_metric("multilabel")) == ("balanced_accuracy", "map")
    with pytest.raises(InputError, match='"metric": "map"'):
        check_metric("accuracy", "multilabel")
    with pytest.raises(InputError, match="Did you mean 'auroc'"):
        check_metric("auc", "multiclass")
