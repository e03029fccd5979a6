"""The settings under a prefix: `auto.`, `dda.`, `evolve.`, `verdict.` and `landscape.`."""

from typing import Literal, Self

from pydantic import Field, model_validator

from augsearch.settings.section import Section, SizeSetting

Estimator = Literal["moments", "likelihood"]


class AutoSettings(Section):
    rounds: int | None = Field(default=None, ge=0, le=500)
    """Rounds of 8 short trials, each of which edits a few operations. The later half are twice as long."""
    finalist_steps: int | None = Field(default=None, ge=1)
    """Length of the longest trials, which decide among the finalists."""


class DdaSettings(Section):
    gradient: Literal["counterfactual", "paper"] = "counterfactual"
    """How LID reaches the choices. `paper` blends all operations and detaches the neighbours."""
    operations: Literal["photometric", "all", "paper"] = "photometric"
    """The search space without flips, turns, shears and shifts, the whole of it, or the paper's nine operations."""
    magnitudes: Literal["free", "anchored", "constant"] = "free"
    """Learn both ends of each range, one end, or a single value."""
    stages: int = Field(default=3, ge=1, le=16)
    """Choices made in turn for each image."""
    estimator: Estimator = "moments"
    """Of LID: the method of moments, or maximum likelihood."""
    encoder: str | None = None
    """A run folder, weights file or timm tag to search under. It replaces the first pretraining."""
    first_augmentation: Literal["crop", "rotation"] = "crop"
    """What the first encoder is pretrained with: the crop and the flip, or turns of up to 30 degrees alone."""
    encoder_steps: int | None = Field(default=None, ge=1)
    """Length of the first, crop-only pretraining."""
    steps: int | None = Field(default=None, ge=1)
    """Length of the gradient search."""
    epochs: float | None = Field(default=None, gt=0)
    """`dda.steps`, counted in passes over the training images."""
    batch_size: int = Field(default=64, ge=4, le=1024)
    """Images among which LID looks for neighbours."""
    neighbours: int = Field(default=16, ge=2)
    """LID's k."""
    time_window: float = Field(default=2.0, ge=0)
    """Frames of one group within this many seconds are not each other's neighbours."""
    within_groups: bool = True
    """Draw every second batch from one group, so that LID must rise within a video as well as among them."""
    drift_penalty: float = Field(default=0.2, ge=0)
    """What the counterfactual search pays, in log LID, for moving an image by the radius of a neighbourhood."""
    mixture_temperature: float = Field(default=0.1, gt=0)
    """Divides the logits of the choices."""
    learning_rate: float = Field(default=0.01, gt=0)
    """Adam's, for the logits."""
    magnitude_learning_rate: float = Field(default=0.03, gt=0)
    """Adam's, for the magnitudes."""

    @model_validator(mode="after")
    def _batch_holds_the_neighbours(self) -> Self:
        if self.batch_size < self.neighbours + 2:
            raise ValueError(
                f"LID with {self.neighbours} neighbours needs batches of {self.neighbours + 2} or more, "
                f"but dda.batch_size is {self.batch_size}. Raise it, or lower dda.neighbours."
            )
        return self


class EvolveSettings(Section):
    population: int | None = Field(default=None, ge=3, le=1000)
    """Chromosomes in each generation."""
    generations: int | None = Field(default=None, ge=0, le=1000)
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
    base: Literal["crop", "none"] = "crop"
    """What comes before the genes. With `none`, as in the paper, only multi-crop methods crop."""
    finalists: int = Field(default=3, ge=1, le=50)
    """The fittest chromosomes, retrained longer before one is chosen."""
    finalist_seeds: int = Field(default=2, ge=1, le=100)
    """New seeds for each finalist."""
    finalist_steps: int | None = Field(default=None, ge=1)
    """Length of a finalist's training."""

    @model_validator(mode="after")
    def _elites_leave_room(self) -> Self:
        if self.population is not None and self.elites >= self.population:
            raise ValueError(
                f"{self.elites} elites leave no room for children in a population of {self.population}. "
                "Raise evolve.population, or lower evolve.elites."
            )
        return self


class VerdictSettings(Section):
    seeds: int = Field(default=3, ge=3, le=100)
    """Fresh seeds on which the found policy and each baseline are trained."""
    encoder: str | None = None
    """The verdict's architecture, so that a cheap search is judged on the one that you will train."""
    init: str | None = None
    """The verdict's starting weights."""
    size: SizeSetting | None = None
    """The verdict's size."""
    steps: int | None = Field(default=None, ge=1)
    """The verdict's length."""


class LandscapeSettings(Section):
    points: int = Field(default=21, ge=3, le=101)
    """Grid points along each direction."""
    extent: float = Field(default=0.5, gt=0)
    """How far the grid reaches, as a fraction of each filter's norm."""
    images: int = Field(default=256, ge=2)
    """Validation images on which the loss is measured."""
