"""Settings of the optimiser and of a method's heads and loss. Left unset, each method picks its own."""

from typing import Literal

from pydantic import Field

from augsearch.settings.section import Section

OptimiserName = Literal["adamw", "adam", "sgd", "nesterov", "lars"]
Schedule = Literal["cosine", "constant"]


class Tuning(Section):
    optimiser: OptimiserName | None = None
    """The optimiser. `sgd` has no momentum, and `nesterov` and `lars` have 0.9."""
    learning_rate: float | None = Field(default=None, gt=0)
    """The peak learning rate. By default it depends on the optimiser, the encoder and `init`."""
    weight_decay: float | None = Field(default=None, ge=0)
    """The weight decay. Biases and normalisation layers get none."""
    schedule: Schedule | None = None
    """The schedule of the learning rate. `cosine` warms up for a tenth of the steps, and then decays to zero."""
    temperature: float | None = Field(default=None, ge=0.001)
    """The temperature of the method's loss."""
    teacher_momentum: float | None = Field(default=None, ge=0, le=1)
    """The momentum of the EMA teacher in BYOL, MoCo and DINO."""
    queue: int | None = Field(default=None, ge=2, le=2**20)
    """How many past embeddings MoCo and NNCLR keep. By default it is at most half of the data."""
    prototypes: int | None = Field(default=None, ge=2, le=2**17)
    """The number of SwAV's clusters, or of DINO's outputs."""
    hidden_width: int | None = Field(default=None, ge=1, le=2**14)
    """The width of the projection head's hidden layer."""
    projection_width: int | None = Field(default=None, ge=1, le=2**14)
    """The width of the embedding that the loss sees."""
    predictor_width: int | None = Field(default=None, ge=1, le=2**14)
    """The width of the hidden layer in the predictor of BYOL, SimSiam and NNCLR."""

    def chosen(self) -> dict[str, object]:
        """The tuning values that are set."""
        values = {name: getattr(self, name) for name in Tuning.model_fields}
        return {name: value for name, value in values.items() if value is not None}


class Optimisation(Section):
    """How one training moves its weights, with nothing left open."""

    optimiser: OptimiserName
    learning_rate: float
    weight_decay: float
    schedule: Schedule


class Hyperparameters(Optimisation):
    """`Tuning` with nothing left open. Each method reads the fields that it has a use for."""

    temperature: float
    teacher_momentum: float
    queue: int
    prototypes: int
    hidden_width: int
    projection_width: int
    predictor_width: int
