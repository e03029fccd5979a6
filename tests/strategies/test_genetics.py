import statistics
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ttest_rel

from augsearch.policy.schema import Policy
from augsearch.policy.space import build_space
from augsearch.strategies.evolve.chromosomes import EVOLVE_OPERATIONS, Chromosome, Gene, as_policy, gene_pool
from augsearch.strategies.evolve.genetics import (
    Generation,
    breed,
    crossover_rate,
    draw_afresh,
    mutate,
    mutation_rate,
    pmx,
    roulette_weights,
    run_generations,
)
from augsearch.strategies.evolve.settings import EvolveSettings


def space_of(method="simclr", exclude=()):
    standard = Policy.load(method)
    return build_space(standard=standard, channels=3, grey=False, size=(32, 32), exclude=exclude, bounds={})


SETTINGS = EvolveSettings(population=15, generations=10)
PAPER = EvolveSettings(intensities="constant", base="none")
POOL = gene_pool(space_of(), ["simclr"], SETTINGS)
seeds = st.integers(0, 2**32 - 1)


def genes(text):
    return tuple(Gene(word[0], float(word[1:])) for word in text.split())


def test_pmx_on_a_case_worked_on_paper():
    # b and c come in. The outer b gives way to what b pushed out (c), which came in too, and so to d.
    assert pmx(genes("b1 c2 d3 e4"), genes("a5 b6 c7 f8"), 1, 3) == genes("d3 b6 c7 e4")


@given(seeds, st.integers(1, 12))
def test_pmx_keeps_operations_distinct_and_intensities_with_their_operations(seed, length):
    rng = np.random.default_rng(seed)
    receiver, donor = (
        tuple(POOL.random_gene(name, rng) for name in rng.permutation(list(POOL.ranges))[:length])
        for _ in "ab"
    )
    start, stop = sorted(rng.choice(length + 1, 2, replace=False))
    child = pmx(receiver, donor, start, stop)
    assert len({gene.operation for gene in child}) == length
    assert child[start:stop] == donor[start:stop]
    assert set(child[:start] + child[stop:]) <= set(receiver)


@given(seeds)
def test_mutation_moves_one_to_three_intensities_by_a_tenth_of_their_range(seed):
    rng = np.random.default_rng(seed)
    parent = POOL.random_population(1, rng)[0]
    child = mutate(parent, POOL, 0.0, rng)
    assert child.operations == parent.operations
    moved = [(old, new) for old, new in zip(parent.genes, child.genes, strict=True) if old != new]
    assert 1 <= len(moved) <= 3
    for old, new in moved:
        low, high = POOL.ranges[old.operation]
        direct = abs(new.intensity - old.intensity)
        by_a_bound = (new.intensity + old.intensity - 2 * low, 2 * high - new.intensity - old.intensity)
        assert pytest.approx((high - low) / 10, rel=0.02) in (direct, *by_a_bound)
        assert low <= new.intensity <= high


@given(seeds)
def test_operation_mutation_keeps_operations_distinct(seed):
    rng = np.random.default_rng(seed)
    parent = POOL.random_population(1, rng)[0]
    child = mutate(parent, POOL, 1.0, rng)
    assert child.operations != parent.operations
    assert len(set(child.operations)) == 3


def test_the_method_gene_mutates_a_fifth_of_the_time_and_always_to_another():
    pool, rng = gene_pool(space_of(), ["byol", "swav"], SETTINGS), np.random.default_rng(0)
    parent = Chromosome(pool.random_population(1, rng)[0].genes, "byol")
    assert np.mean([mutate(parent, pool, 0, rng).method == "swav" for _ in range(2000)]) == pytest.approx(
        0.2, abs=0.03
    )


@given(seeds)
def test_the_first_population_holds_every_operation_and_method(seed):
    pool = gene_pool(space_of(), ["byol", "swav", "nnclr", "simsiam"], SETTINGS)
    population = pool.random_population(4, np.random.default_rng(seed))
    assert {name for each in population for name in each.operations} == set(EVOLVE_OPERATIONS)
    assert len({each.method for each in population}) == 4


def test_adaptive_rates():
    assert [crossover_rate(f, best=90, mean=80) for f in (70, 80, 85, 90)] == [1, 1, 0.5, 0]
    assert [mutation_rate(f, best=90, mean=80) for f in (70, 80, 85, 90)] == [0.5, 0.5, 0.25, 0.05]
    assert (crossover_rate(5, 5, 5), mutation_rate(5, 5, 5)) == (1, 0.5)


def test_roulette():
    assert roulette_weights([60, None, 20], shifted=False) == [0.75, 0, 0.25]
    assert roulette_weights([84, None, 82], shifted=True) == pytest.approx([2.1 / 2.2, 0, 0.1 / 2.2])
    assert roulette_weights([0, 0, None], shifted=False) == [0.5, 0.5, 0]


@pytest.mark.parametrize("fitness", [list(range(15)), [7.0] * 15, [None] * 14 + [1.0]])
def test_breeding_keeps_the_elites_and_makes_only_new_children(fitness):
    rng = np.random.default_rng(0)
    last = Generation(POOL.random_population(15, rng), fitness)
    population = breed(last, set(last.chromosomes), POOL, SETTINGS, rng)
    elites = last.ranked()[:2]
    assert population[: len(elites)] == elites
    assert len(set(population) - set(last.chromosomes)) == 15 - len(elites)


def test_a_generation_of_failures_is_drawn_again():
    rng = np.random.default_rng(0)
    last = Generation(POOL.random_population(15, rng), [None] * 15)
    assert len(set(breed(last, set(), POOL, SETTINGS, rng)) - set(last.chromosomes)) == 15


def planted(chromosome):
    """Three operations are worth 2 points each at their best intensity, and three others cost 2."""
    best = {"rotate": 0.7, "contrast": 0.3, "flip_y": 0.5}
    total = 80.0
    for name, intensity in chromosome.genes:
        low, high = POOL.ranges[name]
        share = (intensity - low) / (high - low)
        total += 2 * (1 - abs(share - best[name])) if name in best else 0
        total -= 2 * share if name in ("solarize", "saturation", "translate_x") else 0
    return total


def true_worth_of_the_winner(successor, seed):
    noise, seen = np.random.default_rng([seed, 99]), {}

    def evaluate(population):
        return [seen.setdefault(each, planted(each) + noise.normal(0, 0.7)) for each in population]

    list(islice(run_generations(POOL, SETTINGS, 15, seed, successor, evaluate), 11))
    assert len(seen) == 15 + 10 * 13
    return planted(max(seen, key=seen.get))


def test_evolution_beats_random_search_at_an_equal_number_of_trials():
    evolved, drawn = (
        [true_worth_of_the_winner(each, seed) for seed in range(100)] for each in (breed, draw_afresh)
    )
    assert statistics.mean(evolved) - statistics.mean(drawn) > 0.5
    assert ttest_rel(evolved, drawn).pvalue < 1e-4


def stages_of(policy):
    return [(c.p, c.ops[0].op, c.ops[0].range, c.ops[0].random_sign) for (c,) in policy.views[0].stages]


CHROMOSOME = (Gene("contrast", 0.4), Gene("rotate", 20), Gene("flip_y", 0.3))


def test_genes_draw_between_neutral_and_their_intensity_after_the_crop():
    policy = as_policy(CHROMOSOME, space_of(), SETTINGS)
    assert policy.views[0].crop.scale == (0.08, 1)
    assert stages_of(policy) == [
        (0.5, "flip_x", None, False),
        (1, "contrast", (0.4, 1), False),
        (1, "rotate", (0, 20), True),
        (0.3, "flip_y", None, False),
    ]


def test_the_papers_genes_are_constants_and_only_swav_crops():
    policy = as_policy(CHROMOSOME, space_of("byol"), PAPER)
    assert [view.crop for view in policy.views] == [None] * len(policy.views)
    assert stages_of(policy)[:2] == [(1, "contrast", (0.4, 0.4), False), (1, "rotate", (20, 20), False)]
    assert all(view.crop for view in as_policy(CHROMOSOME, space_of("swav"), PAPER).views)


def test_the_papers_intensities_are_those_of_its_table():
    ranges = gene_pool(space_of(), ["byol"], PAPER).ranges
    assert {ranges[name] for name in ("saturation", "contrast", "sharpness", "brightness")} == {(0.1, 1.9)}
    assert (ranges["rotate"], ranges["shear_x"], ranges["translate_y"]) == ((-30, 30), (0, 0.3), (0, 14 / 32))
