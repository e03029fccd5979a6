import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from augsearch.data.dataset import UNKNOWN
from augsearch.errors import InputError
from augsearch.scoring import probes, ridge
from augsearch.scoring.metrics import score
from augsearch.scoring.probes import assign_folds, cross_validated, cross_validated_at_one_strength, predict

both_probes = pytest.mark.parametrize("protocol", ["linear", "knn"])


def blobs(count, width=12, shares=(1 / 3, 1 / 3, 1 / 3), apart=2.0, seed=0):
    random = np.random.default_rng(seed)
    targets = np.eye(len(shares), dtype=np.int8)[random.choice(len(shares), count, p=shares)]
    features = random.normal(size=(count, width)).astype(np.float32)
    features[:, : len(shares)] += apart * targets
    return features, targets


def scikit_ridge(strength, features, targets):
    return make_pipeline(StandardScaler(), Ridge(strength * len(features))).fit(
        features.astype(float), targets
    )


@pytest.mark.parametrize(("count", "width"), [(200, 12), (30, 100)])
@pytest.mark.parametrize("grouped", [False, True])
def test_linear_is_scikit_learns_ridge(monkeypatch, count, width, grouped):
    monkeypatch.setattr(ridge, "STRENGTHS", np.array([0.3]))
    monkeypatch.setattr(ridge, "_ELEMENTS_AT_ONCE", 500)
    (train, targets), (test, _) = blobs(count, width), blobs(50, width, seed=1)
    train[:, 5] = 0.7
    found = predict("linear", train, targets, test, groups=np.arange(count) % 4 if grouped else None)
    np.testing.assert_allclose(found, scikit_ridge(0.3, train, targets).predict(test), atol=1e-5)


@pytest.mark.parametrize(("count", "width", "shared_noise"), [(200, 200, 0), (1000, 12, 100)])
def test_the_chosen_strength_is_nearly_the_best(count, width, shared_noise):
    (train, targets), (test, truth) = blobs(count, width, apart=3), blobs(500, width, apart=3, seed=1)
    train, test = train + shared_noise * train[:, -1:], test + shared_noise * test[:, -1:]
    fixed = [scikit_ridge(strength, train, targets).predict(test) for strength in np.logspace(-5, 3, 9)]
    scores = [score("accuracy", truth, predictions) for predictions in fixed]
    assert (
        min(scores) + 20 < max(scores) < score("accuracy", truth, predict("linear", train, targets, test)) + 3
    )


def test_groups_keep_repeated_frames_from_weakening_the_penalty():
    (scenes, targets), (test, truth) = blobs(90, 80, apart=3), blobs(500, 80, apart=3, seed=1)
    scene = np.arange(90).repeat(20)
    plain = predict("linear", scenes[scene], targets[scene], test)
    grouped = predict("linear", scenes[scene], targets[scene], test, groups=scene // 10)
    assert score("accuracy", truth, grouped) > score("accuracy", truth, plain) + 10


def test_knn_is_scikit_learns_weighted_vote(monkeypatch):
    monkeypatch.setattr(probes, "_SIMILARITIES_AT_ONCE", 1500)
    (train, targets), (test, _) = blobs(200), blobs(50, seed=1)
    theirs = KNeighborsClassifier(20, metric="cosine", weights=lambda distance: np.exp(-distance / 0.07))
    expected = theirs.fit(train, targets.argmax(1)).predict_proba(test)
    np.testing.assert_allclose(predict("knn", train, targets, test), expected, atol=1e-5)


@both_probes
def test_unknown_targets_are_not_negatives(protocol):
    (train, targets), (test, _) = blobs(200), blobs(50, seed=1)
    targets[:120, 1] = targets[:, 2] = UNKNOWN
    found = predict(protocol, train, targets, test)
    np.testing.assert_allclose(found[:, 1:2], predict(protocol, train[120:], targets[120:, 1:2], test))
    assert not found[:, 2].any()


@both_probes
@pytest.mark.parametrize("count", [1, 2, 100])
def test_a_class_absent_from_training_never_wins(protocol, count):
    (train, targets), (test, _) = blobs(count, shares=(0, 0.5, 0.5)), blobs(200, seed=1)
    assert predict(protocol, train, targets, 10 * test).argmax(1).min() > 0


@both_probes
@pytest.mark.parametrize("constant", [0, 0.1, np.nan])
def test_collapsed_features_score_chance(protocol, constant):
    features, targets = blobs(100)
    features[:] = constant
    assert score("auroc", targets, predict(protocol, features, targets, features)) == 50


@both_probes
def test_balancing_finds_a_rare_class(protocol):
    (train, targets), (test, truth) = (blobs(1500, shares=(0.95, 0.05), apart=1.5, seed=s) for s in (0, 1))
    plain, balanced = (predict(protocol, train, targets, test, balanced=b) for b in (False, True))
    assert score("balanced_accuracy", truth, balanced) > score("balanced_accuracy", truth, plain) + 8


@both_probes
def test_cross_validation_never_sees_a_rows_own_group(protocol):
    features, targets = blobs(60, 100, apart=0)
    scene = np.tile(np.arange(60), 5)
    features, targets = features[scene], targets[scene]
    assert score("accuracy", targets, cross_validated(protocol, features, targets, None)) > 90
    assert score("accuracy", targets, cross_validated(protocol, features, targets, scene)) < 50


@pytest.mark.parametrize("groups", [None, np.zeros(60, int), np.arange(60) % 2, np.arange(60) % 12])
def test_cross_validation_predicts_every_row_of_sorted_partly_labelled_data(groups):
    features, targets = blobs(60, apart=10)
    order = targets.argmax(1).argsort()
    features, truth, targets = features[order], targets[order], targets[order]
    targets[::3] = UNKNOWN
    assert score("accuracy", truth, cross_validated("linear", features, targets, groups)) > 90


def test_no_labels_is_an_input_error():
    features, targets = blobs(10)
    targets[:] = UNKNOWN
    with pytest.raises(InputError, match="no labelled image"):
        predict("linear", features, targets, features)
    with pytest.raises(InputError, match="2 labelled images"):
        cross_validated("linear", features, targets, None)


@pytest.mark.parametrize("count", [5, 7, 40])
def test_folds_of_groups_are_scikit_learns(count):
    features, targets = blobs(200)
    groups = np.random.default_rng(count).integers(count, size=200) * 3

    folds = assign_folds(targets, groups)

    for fold, (_, held) in enumerate(GroupKFold(5).split(features, groups=groups)):
        assert np.flatnonzero(folds == fold).tolist() == held.tolist()


@pytest.mark.parametrize(("count", "width"), [(200, 12), (40, 100)])
def test_folds_at_one_strength_are_scikit_learns_at_the_best_one(count, width):
    (features, targets), groups = blobs(count, width), np.arange(count) % 5
    standard = StandardScaler().fit_transform(features.astype(float))

    def predicted(strength):
        ridge_of_a_fold = Ridge(strength * count * 4 / 5)
        return cross_val_predict(ridge_of_a_fold, standard, targets, groups=groups, cv=GroupKFold(5))

    def correlation(scores):
        pairs = ((scores[groups == g, c], targets[groups == g, c]) for g in range(5) for c in range(3))
        return sum(np.corrcoef(*pair)[0, 1] for pair in pairs if pair[1].std())

    found = cross_validated_at_one_strength(features, targets, groups)
    np.testing.assert_allclose(found, max(map(predicted, ridge.STRENGTHS), key=correlation), atol=1e-3)


def test_at_one_strength_an_unknown_target_teaches_nothing_and_broken_features_score_nothing():
    (features, targets), groups = blobs(100), np.arange(100) % 5
    partly = targets.copy()
    partly[50:, 2] = UNKNOWN
    found = cross_validated_at_one_strength(features, partly, groups)
    alone = cross_validated_at_one_strength(features[:50], targets[:50, 2:], groups[:50])
    np.testing.assert_allclose(found[:50, 2:], alone, atol=1e-5)
    assert not cross_validated_at_one_strength(features * np.nan, targets, groups).any()
