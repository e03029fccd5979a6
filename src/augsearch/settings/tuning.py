"""Settings of the optimiser and of a method's heads and loss. Left unset, each method picks its own."""

from typing import Literal

from pydantic import Field

from augsearch.settings.section import Section

OptimiserName = Literal["adamw", "adam", "sgd", "nesterov", "lars"]
Schedule = Literal["cosine", "constant"]


class Tuning(Section):
    optimiser: OptimiserName | None = None
    """`sgd` has no momentum; `nesterov` and `lars` have 0.9."""
    learning_rate: float | None = Field(default=None, gt=0)
    """The peak rate. By default it follows the optimiser, the encoder and `init`."""
    weight_decay: float | None = Field(default=None, ge=0)
    """Not applied to biases and normalisation layers."""
    schedule: Schedule | None = None
    """`cosine` warms up for a tenth of the steps, then decays to zero."""
    temperature: float | None = Field(default=None, ge=0.001)
    """Of the method's loss."""
    teacher_momentum: float | None = Field(default=None, ge=0, le=1)
    """How much of itself the EMA teacher in BYOL, MoCo and DINO keeps at each step."""
    queue: int | None = Field(default=None, ge=2, le=2**20)
    """Past embeddings that MoCo and NNCLR keep. By default at most half of the data."""
    prototypes: int | None = Field(default=None, ge=2, le=2**17)
    """Clusters in SwAV, outputs in DINO."""
    hidden_width: int | None = Field(default=None, ge=1, le=2**14)
    """Of the projection head."""
    projection_width: int | None = Field(default=None, ge=1, le=2**14)
    """Of the embedding that the loss sees."""
    predictor_width: int | None = Field(default=None, ge=1, le=2**14)
    """Of the hidden layer in the predictor of BYOL, SimSiam and NNCLR."""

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
