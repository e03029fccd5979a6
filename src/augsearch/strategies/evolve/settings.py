"""The settings under `evolve.`."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from augsearch.settings.roles import Role
from augsearch.settings.section import Section


class EvolveSettings(Section):
    prefix = "evolve"

    population: int | None = Field(default=None, ge=3, le=1000)
    """The number of policies (the paper's chromosomes) in each generation."""
    generations: Annotated[int | None, Role.COUNT] = Field(default=None, ge=0, le=1000)
    """The number of generations that are bred after the first."""
    genes: int = Field(default=3, ge=1)
    """The number of different operations in a policy."""
    operations: Literal["paper", "all"] = "paper"
    """Search the paper's twelve operations, or all of the search space."""
    elites: int = Field(default=2, ge=0)
    """How many of the best policies pass unchanged into the next generation."""
    selection: Literal["shifted", "raw"] = "shifted"
    """Parents are drawn in proportion to their score above the generation's worst (`shifted`), or to their score
    itself as in the paper (`raw`)."""
    operation_mutation: float = Field(default=0.3, ge=0, le=1)
    """The chance that a mutation changes an operation and not its intensity. In the paper it is 0."""
    repeats: bool = False
    """Let a child repeat a policy that was already tried, as in the paper. Otherwise it mutates until it is new."""
    intensities: Literal["range", "constant"] = "range"
    """`range` draws each magnitude between no change and the gene's value, with a random sign. `constant` applies
    the value itself, as in the paper."""
    base: Literal["crop", "none", "design"] = "crop"
    """What comes before the evolved operations. With `none`, as in the paper, only multi-crop methods crop. With
    `design` the views evolve too, which is the default for `supervised`."""
    finalists: Annotated[int, Role.COUNT] = Field(default=3, ge=1, le=50)
    """How many of the best policies are trained for longer before one is chosen."""
    finalist_seeds: Annotated[int, Role.COUNT] = Field(default=2, ge=1, le=100)
    """The number of new seeds for each finalist."""
    finalist_steps: Annotated[int | None, Role.COUNT] = Field(default=None, ge=1)
    """The length of a finalist's training."""

    @model_validator(mode="after")
    def _elites_leave_room(self) -> Self:
        if self.population is not None and self.elites >= self.population:
            raise ValueError(
                f"{self.elites} elites leave no room for children in a population of {self.population}. "
                "Raise evolve.population, or lower evolve.elites."
            )
        return self


SETTINGS = EvolveSettings
