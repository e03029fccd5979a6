"""Settings of the protocols that train with labels: `finetune.`, `probe.` and `segment.`."""

from typing import Annotated

from pydantic import BeforeValidator, Field, PositiveInt

from augsearch.settings.section import Section, SizeSetting, split_commas


class Supervision(Section):
    """What they share. Each gives its own defaults."""

    epochs: int
    steps: int | None
    batch_size: int
    learning_rate: float
    weight_decay: float


class FinetuneSettings(Supervision):
    epochs: int = Field(default=10, ge=1)
    """Passes over the labelled images."""
    steps: int | None = Field(default=None, ge=1)
    """Replaces `finetune.epochs`."""
    batch_size: int = Field(default=32, ge=2)
    """Labelled images in a step."""
    learning_rate: float = Field(default=0.001, gt=0)
    """Adam's, constant."""
    weight_decay: float = Field(default=5e-4, ge=0)
    """Adam's."""
    hidden_widths: Annotated[tuple[PositiveInt, ...], BeforeValidator(split_commas)] = ()
    """Hidden layers of the classifier. By default it is linear."""
    class_weights: bool | None = None
    """`true` weighs as `probe.class_weights`. By default classes weigh equally if the metric is `balanced_accuracy`."""


class ProbeSettings(Supervision):
    trained: bool = False
    """Train the `linear` probe on crops and flips, as Zhou et al. (2024) do. Otherwise it is solved in closed form."""
    epochs: int = Field(default=80, ge=1)
    """Passes over the labelled images."""
    steps: int | None = Field(default=None, ge=1)
    """Replaces `probe.epochs`."""
    batch_size: int = Field(default=256, ge=2)
    """Labelled images in a step."""
    learning_rate: float = Field(default=0.1, gt=0)
    """The peak of a cosine, for SGD with Nesterov momentum."""
    weight_decay: float = Field(default=1e-4, ge=0)
    """SGD's."""
    class_weights: bool = True
    """Weigh each class by the median class's frequency over its own."""
    size: SizeSetting | None = None
    """Of the trained probe's images, which keep their aspect within it. By default `size`."""


class SegmentSettings(Supervision):
    epochs: int = Field(default=30, ge=1)
    """Passes over the images that have masks."""
    steps: int | None = Field(default=None, ge=1)
    """Replaces `segment.epochs`."""
    batch_size: int = Field(default=16, ge=2)
    """Images in a step."""
    learning_rate: float = Field(default=0.005, gt=0)
    """The peak of a cosine, for AdamW."""
    weight_decay: float = Field(default=0.05, ge=0)
    """AdamW's."""
