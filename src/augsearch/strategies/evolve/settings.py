"""The settings under `evolve.`."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from augsearch.settings.roles import Role
from augsearch.settings.section import Section


class EvolveSettings(Section):
    prefix = "evolve"

    population: int | None = Field(default=None, ge=3, le=1000)
    """Chromosomes in each generation."""
    generations: Annotated[int | None, Role.COUNT] = Field(default=None, ge=0, le=1000)
    """Generations bred after the first population."""
    genes: int = Field(default=3, ge=1)
    """Distinct operations in a chromosome."""
    operations: Literal["paper", "all"] = "paper"
    """The paper's twelve operations, or the whole search space."""
    elites: int = Field(default=2, ge=0)
    """The fittest chromosomes, which pass on unchanged."""
    selection: Literal["shifted", "raw"] = "shifted"
    """Roulette on fitness above the generation's worst, or on raw fitness as in the paper."""
    operation_mutation: float = Field(default=0.3, ge=0, le=1)
    """The chance that a mutating gene changes its operation, not its intensity. The paper's is 0."""
    repeats: bool = False
    """Let a child repeat a chromosome that was tried, as in the paper. Otherwise it mutates until it is new."""
    intensities: Literal["range", "constant"] = "range"
    """Draw between neutral and the gene with a random sign, or apply the gene as it is, as in the paper."""
    base: Literal["crop", "none", "design"] = "crop"
    """What comes before the genes. With `none`, as in the paper, only multi-crop methods crop. A `design` evolves,
    and is the default with `supervised`."""
    finalists: Annotated[int, Role.COUNT] = Field(default=3, ge=1, le=50)
    """The fittest chromosomes, retrained longer before one is chosen."""
    finalist_seeds: Annotated[int, Role.COUNT] = Field(default=2, ge=1, le=100)
    """New seeds for each finalist."""
    finalist_steps: Annotated[int | None, Role.COUNT] = Field(default=None, ge=1)
    """Length of a finalist's training."""

    @model_validator(mode="after")
    def _elites_leave_room(self) -> Self:
        if self.population is not None and self.elites >= self.population:
            raise ValueError(
                f"{self.elites} elites leave no room for children in a population of {self.population}. "
                "Raise evolve.population, or lower evolve.elites."
            )
        return self


SETTINGS = EvolveSettings
