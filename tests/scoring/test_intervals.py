import math

import numpy as np
import pytest
from scipy import stats

from augsearch.data.dataset import UNKNOWN
from augsearch.errors import InputError
from augsearch.scoring.intervals import (
    detectable_gain,
    estimate_gain,
    estimate_score,
    level_of_look,
    outcome,
    settling_test,
)
from augsearch.scoring.metrics import score
from benchmarks.verdict_coverage import DESIGNS, Design, simulate


def answers(right):
    """Predictions that are right on the images where `right` is true; every image is of class 0."""
    return np.where(right, 1.0, -1.0)[..., None] * [1, -1]


def first_class(count):
    return np.tile(np.int8([1, 0]), (count, 1))


def coins(*shape, p=0.7, seed=0):
    return np.random.default_rng(seed).random(shape) < p


@pytest.mark.parametrize(
    "name", ["each policy's test score varies by 0.7", "the true gain varies by 0.7, high disagreement"]
)
def test_covers_the_truth_and_detects_three_points(name):
    rates = simulate(DESIGNS[name], runs=500)
    assert 93 <= rates.coverage <= 98
    assert rates.better >= 80


def test_covers_the_truth_for_map_on_groups():
    design = Design("map", images=400, groups=10, group_share=0.02)
    assert 93 <= simulate(design, runs=300).coverage <= 99  # So few runs are good to about a point.


def test_identical_seeds_give_the_paired_t_interval_over_images():
    candidate, baseline = coins(80, p=0.8), coins(80, seed=1)
    found = estimate_gain(
        "accuracy", first_class(80), None, answers([candidate] * 3), answers([baseline] * 3)
    )
    assert found.interval == pytest.approx(
        stats.ttest_rel(100.0 * candidate, 100.0 * baseline).confidence_interval()
    )
    assert (found.covers, found.per_group) == ("seeds_and_groups", {})


def test_predictions_from_folds_get_half_as_much_variance_again():
    pair = [np.repeat(answers(coins(1, 80, seed=seed)), 3, axis=0) for seed in (0, 1)]
    plain, folded = (
        estimate_gain("accuracy", first_class(80), None, *pair, folded=each) for each in (False, True)
    )
    assert folded.value == plain.value
    assert np.ptp(folded.interval) == pytest.approx(math.sqrt(1.5) * np.ptp(plain.interval))


def test_repeating_the_frames_of_a_group_adds_no_certainty():
    right, groups = coins(3, 60), np.arange(60) // 10
    once = estimate_score("accuracy", first_class(60), groups, answers(right))
    often = estimate_score("accuracy", first_class(600), groups.repeat(10), answers(right.repeat(10, axis=1)))
    assert often.interval == pytest.approx(once.interval)


def test_noise_of_a_seed_on_an_image_counts_once():
    right = coins(40, 1000, p=0.5)
    low, high = estimate_score("accuracy", first_class(1000), None, answers(right)).interval
    assert (high - low) / 2 == pytest.approx(1.96 * 50 / math.sqrt(right.size), rel=0.2)


def test_few_groups_give_the_paired_t_interval_over_seeds_and_each_groups_gain():
    candidate, baseline, groups = coins(3, 90, p=0.8), coins(3, 90, seed=1), np.repeat([4, 9, 2], 30)
    found = estimate_gain("accuracy", first_class(90), groups, answers(candidate), answers(baseline))
    gains = 100.0 * candidate - 100.0 * baseline
    assert found.covers == "seeds"
    assert found.per_seed == pytest.approx(gains.mean(axis=1))
    assert found.interval == pytest.approx(stats.ttest_1samp(gains.mean(axis=1), 0).confidence_interval())
    assert found.per_group == pytest.approx({group: gains[:, groups == group].mean() for group in (2, 4, 9)})


def test_unlabelled_images_and_their_groups_do_not_count():
    targets, right, groups = first_class(60), coins(3, 60), np.arange(60) // 10
    targets[40:] = UNKNOWN
    expected = estimate_score("accuracy", targets[:40], groups[:40], answers(right[:, :40]))
    assert estimate_score("accuracy", targets, groups, answers(right)) == expected


def test_positives_in_one_group_alone_cannot_vouch_for_other_groups():
    targets = (np.arange(60) < 5).astype(np.int8)[:, None]
    found = estimate_score("auroc", targets, np.arange(60) // 10, np.stack([targets * 1.0] * 3))
    assert (found.covers, found.per_group) == ("seeds", {0: 100} | dict.fromkeys(range(1, 6)))


@pytest.mark.parametrize("groups", [None, np.arange(50) % 2])
def test_one_seed_has_no_interval(groups):
    found = estimate_score("accuracy", first_class(50), groups, answers([np.arange(50) < 40]))
    assert (found.value, found.interval) == (80, None)


@pytest.mark.parametrize("metric", ["map", "auroc"])
def test_a_policy_ties_with_itself_and_a_collapsed_seed_counts(metric):
    targets, _, (healthy, _) = Design(metric, images=300).draw(np.random.default_rng(0))
    assert estimate_gain(metric, targets, None, healthy, healthy).interval == (0, 0)

    broken = healthy.copy()
    broken[1] = 0
    found = estimate_gain(metric, targets, None, broken, healthy)
    loss = score(metric, targets, broken[1]) - score(metric, targets, healthy[1])
    assert found.per_seed == pytest.approx((0, loss, 0))
    assert found.value == pytest.approx(loss / 3)
    assert outcome(found.interval) == "no_clear_difference"


def test_a_scores_interval_stays_within_the_scale():
    assert (
        estimate_score("accuracy", first_class(20), None, answers([np.arange(20) > 0] * 3)).interval[1] == 100
    )


def test_policies_must_have_the_same_seeds():
    with pytest.raises(InputError, match=r"\[3, 9, 2\] and \[2, 9, 2\]"):
        estimate_gain("accuracy", first_class(9), None, answers(coins(3, 9)), answers(coins(2, 9)))


@pytest.mark.parametrize(
    ("interval", "expected"),
    [
        ((0.1, 2), "better"),
        ((-2, -0.1), "worse"),
        ((0, 2), "no_clear_difference"),
        (None, "no_clear_difference"),
    ],
)
def test_outcome(interval, expected):
    assert outcome(interval) == expected


def test_the_detectable_gain_is_detected_about_four_times_in_five():
    design = Design(images=500, policy_share=0.15, gain=detectable_gain(500, None, 3))
    assert 70 <= simulate(design, runs=300).better <= 92


def test_more_evidence_detects_smaller_gains():
    assert detectable_gain(2000, 5, 3) > detectable_gain(2000, 30, 3) > detectable_gain(2000, None, 3)
    assert detectable_gain(2000, None, 1) == math.inf
    assert detectable_gain(2000, 3, 3) == pytest.approx(
        stats.t.ppf([0.975, 0.8], 2).sum() * 0.7 * math.sqrt(2 / 3)
    )


def test_the_chances_of_a_false_better_add_up_to_five_percent_over_all_looks():
    assert [level_of_look(look) for look in (1, 2, 4)] == pytest.approx([0.95, 1 - 0.05 / 3, 0.995])
    assert 0.0499 < sum((1 - level_of_look(look)) / 2 for look in range(1, 1000)) < 0.05


def test_a_later_look_on_seeds_alone_is_students_interval_at_its_level():
    ours, theirs = coins(4, 300, seed=1), coins(4, 300, seed=2)
    gain = estimate_gain("accuracy", first_class(300), np.arange(300) % 2, answers(ours), answers(theirs), 4)
    paired = stats.ttest_rel(100 * ours.mean(axis=1), 100 * theirs.mean(axis=1))
    assert gain.interval == pytest.approx(tuple(paired.confidence_interval(0.995)))


def test_what_would_settle_it_is_what_limits_the_interval():
    def needed(ours, theirs):
        count = ours.shape[1]
        gain = estimate_gain("accuracy", first_class(count), None, answers(ours), answers(theirs))
        return settling_test(gain, look=1)

    # Every seed wins 12 images of 100 and loses 7: 5 points, with a standard error of 4.35. To be seen four
    # times in five, that error must fall to 5 / 2.83, which takes about 600 images.
    images = np.tile(np.arange(100), (3, 1))
    by_images = needed(images >= 7, (images < 7) | (images >= 19))
    assert by_images.seeds is None
    assert 580 <= by_images.test_size <= 660

    # The seeds gain 0, 3 and 6 points on many images. With an SD of 3, a mean of 3 takes 13 seeds at 98.3%.
    chance = np.random.default_rng(0).random((3, 50_000))
    by_seeds = needed(chance < [[0.5], [0.53], [0.56]], chance < 0.5)
    assert by_seeds.test_size is None
    assert 12 <= by_seeds.seeds <= 15

    assert needed(chance < 0.6, chance < 0.5) is None
