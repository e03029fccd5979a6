from itertools import islice

import numpy as np
import pandas as pd
import pytest

from augsearch.policy.schema import Policy
from augsearch.policy.space import build_space
from augsearch.strategies.evolve.chromosomes import gene_pool
from augsearch.strategies.evolve.generations import best_by_method, fitness_by_generation
from augsearch.strategies.evolve.genes import importance, intensities, replacements, sensitivity
from augsearch.strategies.evolve.genetics import breed, run_generations
from augsearch.strategies.evolve.settings import EvolveSettings
from tests.analysis.stored import stored_run, trial

SCORES = {"found": [80, 81, 82], "simclr": [70, 71, 72]}


def by_operation(table):
    return table.set_index("operation")


def test_sensitivity_on_a_case_worked_on_paper():
    trials = [trial("abc", 80), trial("cbd", 76), trial("bce", 72), trial("axy", 60), trial("dxy", 63)]
    table = by_operation(sensitivity(trials))
    # a: abc against cbd and bce gives 80 - 74 = 6; axy against dxy gives -3.
    assert table.loc["a"].tolist() == [4.5, 1.5, 2, 5]
    # d: 76 - (80 + 72) / 2 = 0 and 63 - 60 = 3. e: 72 - 78.
    assert table.loc["d"].tolist() == [1.5, 1.5, 2, 5]
    assert table.loc["e"].tolist() == [6, -6, 1, 3]
    assert table.index[:3].tolist() == ["e", "a", "d"]


@pytest.mark.parametrize(
    "other",
    [
        trial("abc", 70),
        trial("ade", 70),
        trial("dbc", 70, method="byol"),
        trial("dbc", 10, status="collapsed"),
    ],
    ids=["holds it too", "differs in two", "another method", "collapsed"],
)
def test_without_a_neighbour_sensitivity_is_unknown_and_not_zero(other):
    row = by_operation(sensitivity([trial("abc", 80), other])).loc["a"]
    assert np.isnan(row["sensitivity"])
    assert row["trials"] == 0


def test_importance_counts_genes_among_the_fifty_fittest():
    trials = [trial("xyz", 10)] * 10 + [trial("abc", 90)] * 10 + [trial("ade", 50)] * 40
    table = by_operation(importance([*trials, trial("aqr", 99, status="collapsed")]))
    assert table.loc["a"].tolist() == pytest.approx([50 / 150, 50, 50, 10 / 30, 50 / 180, 60])
    assert table.loc["b", "importance"] == pytest.approx(10 / 150)
    assert table.loc["x", "importance"] == 0
    assert np.isnan(table.loc["q", "importance"])
    assert table["importance"].sum() == pytest.approx(1)


def test_intensities_are_listed_from_the_fittest_down():
    table = intensities([trial((("a", 0.1), ("b", 0.2)), 60), trial((("b", 0.3), ("c", 0.4)), 70)])
    assert table[["rank", "operation", "intensity"]].to_numpy().tolist() == [
        [1, "b", 0.3],
        [1, "c", 0.4],
        [2, "a", 0.1],
        [2, "b", 0.2],
    ]


def test_replacements_differ_from_the_original_in_one_operation():
    original = trial("abc", 80)
    others = [original, trial("xbc", 77), trial("abx", None, status="nan"), trial("xyc", 1)]
    table = replacements(original, others)
    assert table[["operation", "replacement"]].to_numpy().tolist() == [["a", "x"], ["c", "x"]]
    np.testing.assert_equal(table["gap"].to_numpy(), [3, np.nan])


def test_generations_count_survivors_again_and_leave_failures_out(tmp_path):
    elite, failed = trial("abc", 80), trial("abd", 99, status="collapsed")
    generations = [[elite, trial("abe", 70), failed], [elite, trial("abf", 84)], [failed]]
    table = fitness_by_generation(stored_run(tmp_path, SCORES, generations))
    np.testing.assert_equal(
        table.to_numpy(),
        [[0, 80, 75, 80, 3, 1, 3], [1, 84, 82, 84, 2, 0, 1], [2, np.nan, np.nan, 84, 1, 1, 0]],
    )


def test_a_method_that_was_never_tried_has_no_best(tmp_path):
    population = [trial("abc", 80, "byol"), trial("abd", 70, "byol"), trial("abe", 75, "moco")]
    table = best_by_method(stored_run(tmp_path, SCORES, [population], methods="byol,moco,swav"))
    np.testing.assert_equal(
        table[["best", "mean", "trials"]].to_numpy(), [[80, 75, 2], [75, 75, 1], [np.nan, np.nan, 0]]
    )


HELPFUL = {"rotate": 0.7, "contrast": 0.3, "flip_y": 0.5}
HARMFUL = {"solarize", "saturation", "translate_x"}


def planted_search(seed):
    """Three operations are worth 2 points at their best intensity and three cost up to 2, under noise of 0.7."""
    settings = EvolveSettings(population=15, generations=10)
    space = build_space(
        standard=Policy.load("simclr"), channels=3, grey=False, size=(32, 32), exclude=(), bounds={}
    )
    pool, noise, seen = gene_pool(space, ["simclr"], settings), np.random.default_rng([seed, 99]), {}

    def worth(name, intensity):
        low, high = pool.ranges[name]
        share = (intensity - low) / (high - low)
        return 2 * (1 - abs(share - HELPFUL[name])) if name in HELPFUL else -2 * share * (name in HARMFUL)

    def evaluate(population):
        for each in population:
            seen.setdefault(each, 80 + sum(worth(*gene) for gene in each.genes) + noise.normal(0, 0.7))
        return [seen[each] for each in population]

    list(islice(run_generations(pool, settings, 15, seed, breed, evaluate), 11))
    return [trial(each.genes, fitness) for each, fitness in seen.items()]


def test_sensitivity_and_importance_recover_planted_operations_over_100_seeds():
    searches = [planted_search(seed) for seed in range(100)]
    shares = pd.DataFrame(by_operation(importance(trials))["importance"] for trials in searches)
    sensitivities = [by_operation(sensitivity(trials)) for trials in searches]
    gaps, sizes = (
        pd.DataFrame(table[column] for table in sensitivities) for column in ("gap", "sensitivity")
    )
    # Three operations picked blindly would hold 0.75 of the planted ones.
    for table, least in ((shares, 2.4), (gaps, 2.8)):
        assert np.mean([len(HELPFUL.keys() & row.nlargest(3).index) for _, row in table.iterrows()]) > least
        assert set(table.mean().nlargest(3).index) == HELPFUL.keys()
    assert set(gaps.mean().nsmallest(3).index) == HARMFUL
    assert set(sizes.mean().nlargest(6).index) == HARMFUL | HELPFUL.keys()
