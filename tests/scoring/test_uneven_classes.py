import numpy as np
import pytest
import torch
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight

import augsearch
from augsearch.data.dataset import Samples
from augsearch.data.labels import Labels
from augsearch.scoring import ridge
from augsearch.scoring.encoding import at_most, at_most_by_class
from augsearch.scoring.finetune import SHIFT_AND_FLIP, Finetuning, TrainedProbe
from augsearch.scoring.probes import cross_validated_at_one_strength, predict
from augsearch.scoring.protocols import Scoring
from augsearch.scoring.rare_classes import unseen_variance
from augsearch.settings.downstream import FinetuneSettings, ProbeSettings


def uneven(counts, width=20):
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.repeat(np.arange(len(counts)), counts))
    targets = np.eye(len(counts), dtype=np.int8)[labels]
    features = rng.normal(size=(len(labels), width)) + rng.normal(size=(len(counts), width))[labels] / 2
    return features.astype(np.float32), targets, labels


def samples_of(targets):
    return Samples(None, np.arange(len(targets)), Labels.from_dense(targets))


@pytest.mark.parametrize("width", [20, 300])
def test_the_linear_probe_and_its_strength_are_scikit_learns_with_class_weights(monkeypatch, width):
    monkeypatch.setattr(ridge, "_ELEMENTS_AT_ONCE", 3000)
    features, targets, labels = uneven((150, 40, 6), width)
    standard = StandardScaler().fit_transform(features.astype(float))
    theirs = RidgeCV(ridge.STRENGTHS * len(labels)).fit(
        standard, targets.astype(float), compute_sample_weight("balanced", labels)
    )
    found = predict("linear", features, targets, features, balanced=True)
    np.testing.assert_allclose(found, theirs.predict(standard), atol=1e-4)


def test_each_fold_is_predicted_from_others_that_are_balanced_anew(monkeypatch):
    monkeypatch.setattr(ridge, "STRENGTHS", np.array([0.5]))
    features, targets, labels = uneven((110, 10))
    groups = np.arange(120) % 5
    standard = StandardScaler().fit_transform(features.astype(float))
    found = cross_validated_at_one_strength(features, targets, groups, balanced=True)
    for held in (groups == group for group in range(5)):
        weights = compute_sample_weight("balanced", labels[~held])
        theirs = Ridge(0.5 * 96).fit(standard[~held], targets[~held], weights)
        np.testing.assert_allclose(found[held], theirs.predict(standard[held]), atol=1e-4)


def test_a_neighbours_vote_weighs_the_inverse_of_its_classs_size():
    features, targets, labels = uneven((16, 3, 1))
    votes = np.exp(cosine_similarity(-features, features) / 0.07) * compute_sample_weight("balanced", labels)
    found = predict("knn", features, targets, -features, balanced=True)
    np.testing.assert_allclose(
        found / found.sum(1, keepdims=True), votes @ targets / votes.sum(1, keepdims=True), atol=1e-4
    )


def test_agreement_is_that_of_classes_repeated_until_they_are_even():
    features, targets, labels = uneven((60, 20, 5), 3)
    even = np.repeat(np.arange(85), np.array([1, 3, 12])[labels])
    expected = np.mean([np.corrcoef(features[even, k], targets[even, k])[0, 1] for k in range(3)])
    scoring = Scoring("linear", "balanced_accuracy", samples_of(targets), samples_of(targets), "test")
    assert scoring.agreement(features) == pytest.approx(100 * expected)


def test_a_sample_loses_no_class():
    samples = samples_of(uneven((4000, 900, 2), 1)[1])
    assert at_most(samples, 102).targets.sum(0)[2] == 0
    assert at_most_by_class(samples, 102, balanced=True).targets.sum(0).tolist() == [50, 50, 2]
    by_share = at_most_by_class(samples, 1000, balanced=False).targets.sum(0)
    assert by_share[2] == 2
    assert by_share[1] == pytest.approx(184, abs=30)


def test_a_sample_keeps_a_rare_label_among_several_and_is_otherwise_the_plain_one():
    targets = np.random.default_rng(0).integers(2, size=(3000, 3)).astype(np.int8)
    plain = at_most(samples_of(targets), 100).rows
    assert at_most_by_class(samples_of(targets), 100, balanced=False).rows.tolist() == plain.tolist()
    targets[:, 2] = np.arange(3000) == 77
    assert 77 in at_most_by_class(samples_of(targets), 100, balanced=False).rows


@pytest.mark.parametrize(("class_weights", "pull"), [(None, 0), (False, -0.45)])
def test_fine_tuning_favours_no_class_though_most_batches_lack_the_rare_one(class_weights, pull):
    class InOrder:
        def positions(self, step):
            return np.arange(4 * step, 4 * step + 4)

    tuning = Finetuning(FinetuneSettings(class_weights=class_weights), SHIFT_AND_FLIP, False, balanced=True)
    loss = tuning.loss(samples_of(uneven((38, 2))[1]), torch.device("cpu"))
    bias = torch.zeros(2, requires_grad=True)
    (sum(loss(bias.expand(4, 2), InOrder(), step) for step in range(10)) / 10).backward()
    assert bias.grad[0].item() == pytest.approx(pull, abs=1e-6)


def test_the_trained_probe_keeps_the_aspect_unless_told_to_stretch():
    settings = ProbeSettings(size="60x60")
    assert TrainedProbe(settings, SHIFT_AND_FLIP, False).size((20, 40)) == (30, 60)
    assert TrainedProbe(settings, SHIFT_AND_FLIP, False, stretch=True).size((20, 40)) == (60, 60)


def test_unseen_variance_on_paper():
    targets = np.eye(2, dtype=np.int8)[np.repeat([0, 1], [18, 2])]
    excess = (1 / 18**2 + 1 / 2**2 - 2 / 10**2) * 50**2
    assert unseen_variance(targets, np.arange(20), paired=False) == pytest.approx(0.5 * excess)
    two_groups_of_each = np.r_[np.arange(18) // 9, 2, 3]
    assert unseen_variance(targets, two_groups_of_each, paired=False) == 0


def test_noise_scores_chance_by_default_and_its_largest_share_by_accuracy():
    images = np.random.default_rng(0).integers(256, size=(900, 16, 16, 3), dtype=np.uint8)
    labels = np.repeat(["a", "b", "c"], [810, 45, 45]).tolist()
    balanced = augsearch.evaluate(images, "untrained", labels=labels)
    plain = augsearch.evaluate(images, "untrained", labels=labels, settings={"balance_classes": False})
    assert (balanced["metric"], balanced["score"]) == ("balanced_accuracy", pytest.approx(33, abs=20))
    assert (plain["metric"], plain["score"]) == ("accuracy", pytest.approx(90, abs=2))
