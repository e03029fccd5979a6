"""Chromosomes (Barrett et al., 2023): distinct operations with intensities, and the policies that they mean."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from augsearch.errors import InputError
from augsearch.policy.design_space import DesignSpace
from augsearch.policy.designs import Design
from augsearch.policy.schema import Choice, Policy
from augsearch.policy.space import SearchOperation, SearchSpace
from augsearch.strategies.evolve.settings import EvolveSettings

EVOLVE_OPERATIONS = (
    *("flip_x", "flip_y", "shear_x", "shear_y", "translate_x", "translate_y", "rotate"),
    *("saturation", "solarize", "contrast", "sharpness", "brightness"),
)


class Gene(NamedTuple):
    operation: str
    intensity: float


class Chromosome(NamedTuple):
    genes: tuple[Gene, ...]
    method: str
    design: Design | None = None
    """What comes before the genes, where that evolves too."""

    @property
    def operations(self) -> tuple[str, ...]:
        return tuple(gene.operation for gene in self.genes)


@dataclass(frozen=True)
class GenePool:
    ranges: Mapping[str, tuple[float, float]]
    """The intensities that each operation may have."""
    methods: Sequence[str]
    length: int
    designs: DesignSpace | None = None

    def gene(self, operation: str, intensity: float) -> Gene:
        low, high = self.ranges[operation]
        return Gene(operation, min(max(float(f"{intensity:.4g}"), low), high))

    def random_gene(self, operation: str, rng: np.random.Generator) -> Gene:
        return self.gene(operation, rng.uniform(*self.ranges[operation]))

    def random_population(self, size: int, rng: np.random.Generator) -> list[Chromosome]:
        """Operations and methods are dealt like cards, so that none is missing while there is room for it."""
        names, deck = list(self.ranges), list[str]()
        first_method = int(rng.integers(len(self.methods)))
        population = []
        for index in range(size):
            if len(deck) < self.length:
                deck += [name for name in rng.permutation(names).tolist() if name not in deck]
            genes = tuple(self.random_gene(deck.pop(0), rng) for _ in range(self.length))
            method = self.methods[(first_method + index) % len(self.methods)]
            population.append(Chromosome(genes, method, self.designs.random(rng) if self.designs else None))
        return population


def gene_pool(space: SearchSpace, methods: Sequence[str], settings: EvolveSettings) -> GenePool:
    operations = (space.only(EVOLVE_OPERATIONS) if settings.operations == "paper" else space).operations
    if len(operations) < settings.genes:
        raise InputError(
            f"A chromosome holds {settings.genes} distinct operations, but only {len(operations)} can be "
            "searched. Lower evolve.genes, or exclude fewer operations."
        )
    ranges = {operation.name: _intensities(operation, settings) for operation in operations}
    return GenePool(
        ranges, methods, settings.genes, DesignSpace(space) if settings.base == "design" else None
    )


def _intensities(operation: SearchOperation, settings: EvolveSettings) -> tuple[float, float]:
    if not operation.has_magnitude:
        return 0.0, 1.0
    # In the paper a rotation's gene carries its sign, while shears and shifts go one way only.
    if settings.intensities == "constant" and operation.name == "rotate" and operation.low == 0:
        return -operation.high, operation.high
    # The paper's factors stop short of 0 and 2, which the space allows saturation for DDA's sake.
    if operation.name == "saturation" and (operation.low, operation.high) == (0, 2):
        return 0.1, 1.9
    return operation.low, operation.high


def as_policy(
    genes: Sequence[Gene], space: SearchSpace, settings: EvolveSettings, design: Design | None = None
) -> Policy:
    """One stage of one choice for each gene. An operation with no magnitude takes its intensity as its chance."""
    operations = {operation.name: operation for operation in space.operations}
    stages = []
    for name, intensity in genes:
        operation = operations[name]
        step = operation.step(operation.neutral, intensity)
        if operation.has_magnitude and settings.intensities == "constant":
            step = step.model_copy(update={"range": (intensity, intensity), "random_sign": False})
        stages.append([Choice(p=1 if operation.has_magnitude else intensity, ops=(step,))])
    if design is not None:
        designs = DesignSpace(space)
        space = space.model_copy(update={"base": designs.policy(designs.nearest(design))})
    if settings.base == "none":
        multi_crop = any(view.relative_size < 1 for view in space.base.views)
        bare = [
            v.model_copy(update={"stages": (), "crop": v.crop if multi_crop else None})
            for v in space.base.views
        ]
        space = space.model_copy(update={"base": Policy(views=tuple(bare))})
    return space.policy(stages)
