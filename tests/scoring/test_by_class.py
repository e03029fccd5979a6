import numpy as np
import pytest
from sklearn.metrics import average_precision_score, recall_score, roc_auc_score

from augsearch.runs.class_gains import are_clear
from augsearch.runs.records import ClassScore
from augsearch.scoring.by_class import class_scores
from benchmarks.class_flags import Design, flags

REFERENCES = {
    "accuracy": lambda targets, seen: recall_score(targets.argmax(1), seen.argmax(1), average=None),
    "map": lambda targets, seen: average_precision_score(targets, seen, average=None),
    "auroc": lambda targets, seen: roc_auc_score(targets, seen, average=None),
}


@pytest.mark.parametrize("metric", REFERENCES)
def test_scores_and_gains_are_scikit_learns(metric):
    targets = np.eye(3, dtype=np.int8)[np.arange(60) % 3]
    pair = targets + np.random.default_rng(0).normal(size=(2, 2, 60, 3))
    own, other = (
        100 * np.mean([REFERENCES[metric](targets, seed) for seed in each], axis=0) for each in pair
    )
    scores = class_scores(metric, targets, np.arange(60) // 6, *pair)
    assert [each.score for each in scores] == pytest.approx(own)
    assert [each.gain for each in scores] == pytest.approx(own - other)
    assert [(each.images, each.groups) for each in scores] == [(20, 10)] * 3


def test_iou_pools_the_pixels_of_all_images():
    overlaps = np.array([[[[1, 4]], [[5, 6]]]], np.float32)
    (only,) = class_scores("miou", np.ones((2, 1), np.int8), None, overlaps, overlaps * [0, 1])
    assert (only.score, only.gain, only.interval) == (60, 60, None)


def test_a_class_with_few_or_no_test_images_is_never_flagged():
    targets = np.eye(3, dtype=np.int8)[[0] * 4 + [1] * 30]
    right = np.stack([targets] * 3).astype(np.float32)
    scores = class_scores("accuracy", targets, None, -right, right)
    assert [each.gain for each in scores] == [-100, -100, None]
    assert are_clear(scores, 0.95) == [False, True, False]


def test_under_five_test_groups_speak_for_themselves_alone():
    targets, _, pair = Design(classes=2).draw(np.random.default_rng(0), ruined=True)
    for count, covers in ((4, False), (5, True)):
        scores = class_scores("accuracy", targets, np.arange(100) % count, *pair)
        assert [each.covers_groups for each in scores] == [covers] * 2


def test_the_same_loss_is_clear_among_few_classes_only():
    loss, even = (
        ClassScore(images=9, groups=9, gain=-5, p=0.01),
        ClassScore(images=9, groups=9, gain=1, p=0.4),
    )
    assert are_clear([loss, *[even] * 3], 0.95)[0]
    assert not are_clear([loss, *[even] * 5], 0.95)[0]
    assert not are_clear([loss, *[even] * 3], 0.95, either_way=True)[0]
    assert not are_clear([loss, *[even] * 3], 0.983)[0]


@pytest.mark.parametrize("design", [Design(), Design(groups=2)])
def test_false_flags_are_rare_and_a_ruined_class_is_found(design):
    """If the two groups' images counted as independent, over a quarter of the runs would flag a class."""
    assert flags(design, 100, ruined=False).any(axis=1).mean() <= 0.08
    assert flags(design, 20, ruined=True)[:, 0].mean() >= 0.8
