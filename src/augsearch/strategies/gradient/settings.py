"""The settings under `dda.`."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from augsearch.settings.model import Estimator
from augsearch.settings.roles import Role
from augsearch.settings.section import Section


class DdaSettings(Section):
    prefix = "dda"

    gradient: Literal["counterfactual", "paper"] = "counterfactual"
    """How the chances of the operations get their gradient. `counterfactual` measures what swapping one operation
    does to LID. `paper` blends all operations and detaches the neighbours."""
    operations: Literal["photometric", "all", "paper"] = "photometric"
    """The operations to search: those that move no pixel (`photometric`), `all`, or the `paper`'s nine."""
    magnitudes: Literal["free", "anchored", "constant"] = "free"
    """Learn both ends of each magnitude's range (`free`), one end (`anchored`), or a single value (`constant`)."""
    stages: int = Field(default=3, ge=1, le=16)
    """How many operations are drawn in turn for each image."""
    estimator: Estimator = "moments"
    """How LID is estimated: by the method of moments, or by maximum likelihood."""
    encoder: Annotated[str | None, Role.WEIGHTS] = None
    """A run folder, weights file or timm tag whose features guide the search. It replaces the first pretraining."""
    first_augmentation: Literal["crop", "rotation"] = "crop"
    """What the first encoder is pretrained with: the crop and the flip, or turns of up to 30 degrees alone."""
    encoder_steps: Annotated[int | None, Role.COUNT] = Field(default=None, ge=1)
    """The length of the first pretraining."""
    steps: Annotated[int | None, Role.COUNT] = Field(default=None, ge=1)
    """The length of the gradient search."""
    epochs: Annotated[float | None, Role.COUNT] = Field(default=None, gt=0)
    """That length in passes over the training images."""
    batch_size: int = Field(default=64, ge=4, le=1024)
    """The number of images among which LID looks for neighbours."""
    neighbours: int = Field(default=16, ge=2)
    """The number of neighbours from which LID is estimated."""
    time_window: float = Field(default=2.0, ge=0)
    """Frames of one group within this many seconds are not each other's neighbours."""
    within_groups: bool = True
    """Draw every second batch from one group, so that LID must rise within a video as well as among them."""
    drift_penalty: float = Field(default=0.2, ge=0)
    """The penalty, in log LID, for moving an image's features by the radius of its neighbourhood. Only the
    `counterfactual` gradient has it."""
    learning_rate: float = Field(default=0.01, gt=0)
    """The learning rate of Adam for the operations' chances."""
    magnitude_learning_rate: float = Field(default=0.03, gt=0)
    """The learning rate of Adam for the magnitudes."""

    @model_validator(mode="after")
    def _batch_holds_the_neighbours(self) -> Self:
        if self.batch_size < self.neighbours + 2:
            raise ValueError(
                f"LID with {self.neighbours} neighbours needs batches of {self.neighbours + 2} or more, "
                f"but dda.batch_size is {self.batch_size}. Raise it, or lower dda.neighbours."
            )
        return self


SETTINGS = DdaSettings
