"""The genetic algorithm: from a population and its fitness to the next. It knows nothing of training."""

import itertools
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from augsearch.policy.designs import CHOICES, Design
from augsearch.strategies.evolve.chromosomes import Chromosome, Gene, GenePool
from augsearch.strategies.evolve.settings import EvolveSettings

Fitness = float | None
"""None for a trial that failed."""

_EQUAL = 1e-9
_LEAST_MUTATION_RATE = 0.05
_WORST_SHARE_OF_SPAN = 0.05
_METHOD_SWAP_RATE = 0.5
_METHOD_MUTATION_RATE = 0.2
_RETRIES = 10


@dataclass(frozen=True)
class Generation:
    chromosomes: Sequence[Chromosome]
    fitness: Sequence[Fitness]

    def ranked(self) -> list[Chromosome]:
        """The distinct chromosomes that did not fail, fittest first; among equals, the earlier."""
        scored = {
            c: value for c, value in zip(self.chromosomes, self.fitness, strict=True) if value is not None
        }
        return sorted(scored, key=lambda chromosome: -scored[chromosome])


Successor = Callable[
    [Generation, Collection[Chromosome], GenePool, EvolveSettings, np.random.Generator], list[Chromosome]
]
"""The next population, given the last generation and every chromosome tried so far."""


def run_generations(
    pool: GenePool,
    settings: EvolveSettings,
    size: int,
    seed: int,
    successor: Successor,
    evaluate: Callable[[list[Chromosome]], list[Fitness]],
) -> Iterator[Generation]:
    """Without end. Each generation has its own generator, so a search that is extended begins as it did before."""
    population, tried = pool.random_population(size, np.random.default_rng([seed, 0])), set[Chromosome]()
    for number in itertools.count(1):
        yield (last := Generation(population, evaluate(population)))
        tried.update(population)
        population = successor(last, tried, pool, settings, np.random.default_rng([seed, number]))


def draw_afresh(
    last: Generation,
    tried: Collection[Chromosome],
    pool: GenePool,
    settings: EvolveSettings,
    rng: np.random.Generator,
) -> list[Chromosome]:
    """Random search: as many new chromosomes as breeding would make, with no regard to fitness."""
    elites = last.ranked()[: settings.elites]
    return elites + pool.random_population(len(last.chromosomes) - len(elites), rng)


def breed(
    last: Generation,
    tried: Collection[Chromosome],
    pool: GenePool,
    settings: EvolveSettings,
    rng: np.random.Generator,
) -> list[Chromosome]:
    scores = [value for value in last.fitness if value is not None]
    if not scores:
        return draw_afresh(last, tried, pool, settings, rng)
    best, mean = max(scores), sum(scores) / len(scores)
    population = last.ranked()[: settings.elites]
    weights = roulette_weights(last.fitness, shifted=settings.selection == "shifted")
    picked = rng.choice(len(weights), size=len(weights) - len(population), p=weights)
    children = [last.chromosomes[index] for index in picked]
    # A child has no fitness yet, so the rates use that of the parent whose place it took.
    inherited = [last.fitness[index] or 0.0 for index in picked]

    for first in range(0, len(children) - 1, 2):
        pair = slice(first, first + 2)
        if rng.random() < crossover_rate(max(inherited[pair]), best, mean):
            children[pair] = _cross_until_new(children[first], children[first + 1], tried, rng)
    for child, fitness in zip(children, inherited, strict=True):
        if rng.random() < mutation_rate(fitness, best, mean):
            child = mutate(child, pool, settings.operation_mutation, rng)
        for _ in range(0 if settings.repeats else _RETRIES):
            if child in tried or child in population:
                child = mutate(child, pool, settings.operation_mutation, rng)
        population.append(child)
    return population


def roulette_weights(fitness: Sequence[Fitness], *, shifted: bool) -> list[float]:
    """Raw accuracies differ by a few percent, which is almost no selection; `shifted` counts from the worst."""
    scores = [value for value in fitness if value is not None]
    worst, span = min(scores), max(scores) - min(scores)
    offset = worst - _WORST_SHARE_OF_SPAN * span if shifted else 0.0
    if span < _EQUAL:
        offset = worst - 1
    weights = [0.0 if value is None else value - offset for value in fitness]
    return [weight / sum(weights) for weight in weights]


def crossover_rate(fitter_parent: float, best: float, mean: float) -> float:
    """The paper's Eq. 2."""
    if fitter_parent < mean or best - mean < _EQUAL:
        return 1.0
    return (best - fitter_parent) / (best - mean)


def mutation_rate(fitness: float, best: float, mean: float) -> float:
    """The paper's Eq. 3 with the factor 0.5 that makes it continuous, and a floor: elites protect the best."""
    return max(0.5 * crossover_rate(fitness, best, mean), _LEAST_MUTATION_RATE)


def pmx(receiver: Sequence[Gene], donor: Sequence[Gene], start: int, stop: int) -> tuple[Gene, ...]:
    """Partially mapped crossover: `receiver` with the donor's genes from `start` to `stop`.

    A gene outside that segment whose operation came in with it gives way to the gene that was pushed out
    there, and so on until it is distinct. Intensities travel with their operations.
    """
    pushed_out = {donor[index].operation: receiver[index] for index in range(start, stop)}

    def distinct(gene: Gene) -> Gene:
        while gene.operation in pushed_out:
            gene = pushed_out[gene.operation]
        return gene

    return (*map(distinct, receiver[:start]), *donor[start:stop], *map(distinct, receiver[stop:]))


def _cross_until_new(
    first: Chromosome, second: Chromosome, tried: Collection[Chromosome], rng: np.random.Generator
) -> list[Chromosome]:
    for _ in range(_RETRIES):
        start, stop = sorted(rng.choice(len(first.genes) + 1, size=2, replace=False).tolist())
        swapped = rng.random() < _METHOD_SWAP_RATE
        designs = _crossed(first.design, second.design, rng)
        children = [
            Chromosome(
                pmx(own.genes, other.genes, start, stop), other.method if swapped else own.method, design
            )
            for own, other, design in zip((first, second), (second, first), designs, strict=True)
        ]
        if all(child not in tried for child in children):
            return children
    return [first, second]


def _crossed(first: Design | None, second: Design | None, rng: np.random.Generator) -> list[Design | None]:
    """Uniform crossover: each choice is swapped or not."""
    if first is None or second is None:
        return [first, second]
    swapped = [name for name in CHOICES if rng.random() < 0.5]
    return [
        replace(own, **{name: getattr(other, name) for name in swapped}).canonical()
        for own, other in ((first, second), (second, first))
    ]


def mutate(
    chromosome: Chromosome, pool: GenePool, operation_rate: float, rng: np.random.Generator
) -> Chromosome:
    """One to three genes move by a tenth of their range (Eq. 1), turning back at a bound, or change operation.

    A design changes in one choice.
    """
    genes = list(chromosome.genes)
    count = rng.integers(1, min(3, len(genes)) + 1)
    for index in rng.choice(len(genes), size=count, replace=False):
        unused = [name for name in pool.ranges if all(gene.operation != name for gene in genes)]
        if unused and rng.random() < operation_rate:
            genes[index] = pool.random_gene(unused[rng.integers(len(unused))], rng)
            continue
        operation, intensity = genes[index]
        low, high = pool.ranges[operation]
        moved = intensity + rng.choice((-1, 1)) * (high - low) / 10
        reflected = 2 * low - moved if moved < low else min(moved, 2 * high - moved)
        genes[index] = pool.gene(operation, reflected)
    others = [method for method in pool.methods if method != chromosome.method]
    changes_method = others and rng.random() < _METHOD_MUTATION_RATE
    method = others[rng.integers(len(others))] if changes_method else chromosome.method
    design = chromosome.design
    if design and pool.designs and (neighbours := list(pool.designs.neighbours(design))):
        design = neighbours[rng.integers(len(neighbours))]
    return Chromosome(tuple(genes), method, design)
