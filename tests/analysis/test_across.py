import itertools

import numpy as np
import pytest
from scipy.stats import ttest_rel

from augsearch.analysis.paired import paired_between, paired_within, t_test
from augsearch.analysis.setups import sort_into_setups
from augsearch.strategies.evolve.pooled import pooled_generations, pooled_operations
from tests.analysis.stored import stored_run, trial

SCORES = {"found": [80, 81, 82], "simclr": [70, 71, 72]}


@pytest.fixture
def run(tmp_path):
    numbers = itertools.count()
    return lambda scores=SCORES, *more, **given: stored_run(
        tmp_path / str(next(numbers)), scores, *more, **given
    )


def test_a_t_test_on_paper():
    # The standard error is 1 / sqrt(3), and t with 2 degrees of freedom is 4.303.
    result = t_test([1, 2, 3])
    assert [result[key] for key in ("gain", "low", "high", "n")] == pytest.approx(
        [2, -0.484, 4.484, 3], abs=1e-3
    )
    assert result["p"] == pytest.approx(1 - np.sqrt(12 / 14))


@pytest.mark.parametrize("differences", [[], [2.0], [2.0, 2.0]])
def test_without_spread_there_is_no_interval_and_no_p(differences):
    assert np.isnan([t_test(differences)[key] for key in ("low", "high", "p")]).all()


def test_only_runs_that_differ_in_their_seed_alone_share_a_setup(run):
    histories = [
        run(),
        run(seed=1, device="cpu", **{"landscape.points": 5}),
        run(seed=1),
        run(method="byol"),
        run(batch_size=32),
        run(learning_rate=0.1),
        run(data={"fingerprint": "other"}),
    ]
    setups = sort_into_setups(histories)
    assert [(setup.factors["data"], setup.name(), list(setup.runs)) for setup in setups] == [
        ("cells (1)", "simclr, batch 64", [0, 1]),
        ("cells (1)", "byol, batch 64", [0]),
        ("cells (1)", "simclr, batch 32", [0]),
        ("cells (1)", "simclr, batch 64, learning_rate=0.1", [0]),
        ("cells (2)", "simclr", [0]),
    ]


def test_repeated_searches_are_the_pairs(run):
    scores = np.random.default_rng(0).normal(80, 2, (4, 2, 3))
    histories = [run({"found": list(a), "simclr": list(b)}, seed=10 * n) for n, (a, b) in enumerate(scores)]
    (row,) = paired_within(sort_into_setups(histories)).itertuples()
    expected = ttest_rel(*scores.mean(axis=2).T)
    assert (row.p, row.low, row.high) == pytest.approx((expected.pvalue, *expected.confidence_interval()))
    assert (row.candidate, row.against, row.n, row.unit, row.trials) == ("found", "simclr", 4, "search", 24)


def test_comparisons_pool_their_distinct_seeds_and_gain_over_the_first(run):
    first = run({"crop": [70, 70], "mine": [71, 72]}, command="compare")
    second = run({"crop": [70, 70], "mine": [72, 76]}, command="compare", seed=1)
    (row,) = paired_within(sort_into_setups([first, second])).itertuples()
    assert (row.candidate, row.gain, row.n, row.unit) == ("mine", 3, 3, "seed")


def test_setups_are_paired_where_one_factor_differs_and_never_across_data(run):
    better = {"found": [81, 83, 85], "simclr": [0, 0, 0]}
    histories = [
        run(),
        run(better, batch_size=256),
        run(method="byol", seed=5),
        run(data={"name": "frames", "fingerprint": "g"}),
    ]
    table = paired_between(sort_into_setups(histories))
    assert table[["candidate", "against", "n"]].to_numpy().tolist() == [
        ["batch 256", "batch 64", 3],
        ["byol", "simclr", 0],
    ]
    np.testing.assert_equal(table["gain"].to_numpy(), [2, np.nan])


def test_pooled_searches_on_paper(run):
    one = run(SCORES, [[trial("abc", 80), trial("dbc", 76)], [trial("abe", 90)]])
    two = run(SCORES, [[trial("axy", 60), trial("dxy", 62), trial("ebc", 10)]], seed=1)
    setups = sort_into_setups([one, two])
    curves = pooled_generations(setups)
    assert curves[["best", "lowest_best", "highest_best", "runs"]].to_numpy().tolist() == [[71, 62, 80, 2]]
    table = pooled_operations(setups).set_index("operation")
    # a: +4 in one run and -2 in the other. ebc is no neighbour of abc, which another seed trained.
    assert table.loc["a", ["sensitivity", "gap", "importance"]].tolist() == pytest.approx([3, 1, 3 / 18])
    assert np.isnan(table.loc["x", "sensitivity"])


def test_typing_a_default_makes_no_other_setup(run):
    assert len(sort_into_setups([run(seed=0), run(seed=1, protocol="linear")])) == 1


def test_scores_in_folds_are_not_set_beside_those_on_the_test_split(tmp_path):
    scores = {"found": [80, 82], "simclr": [70, 72]}
    runs = [stored_run(tmp_path / str(folds), scores, result={"folds": folds}) for folds in (1, 5)]
    assert [setup.factors["data"] for setup in sort_into_setups(runs)] == ["cells", "cells in 5 folds"]
