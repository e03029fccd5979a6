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


class FinetuneSettings(Supervision):
    epochs: int = Field(default=10, ge=1)
    """The length of fine-tuning, in passes over the labelled images."""
    steps: int | None = Field(default=None, ge=1)
    """That length in steps. It replaces `finetune.epochs`."""
    batch_size: int = Field(default=32, ge=2)
    """The number of labelled images in a step."""
    learning_rate: float = Field(default=0.001, gt=0)
    """The learning rate of Adam, which stays constant."""
    weight_decay: float = Field(default=5e-4, ge=0)
    """The weight decay of Adam."""
    hidden_widths: Annotated[tuple[PositiveInt, ...], BeforeValidator(split_commas)] = ()
    """The widths of the classifier's hidden layers. By default it has none."""
    class_weights: bool | None = None
    """`true` weighs each class by the median class's frequency over its own, and `false` weighs images equally. By
    default classes weigh equally if the metric is `balanced_accuracy`."""


class ProbeSettings(Supervision):
    trained: bool = False
    """Train the `linear` probe on crops and flips, with median-frequency class weights, as Zhou et al. (2024) do.
    Otherwise it is solved in closed form, and the other `probe.` settings have no effect."""
    epochs: int = Field(default=80, ge=1)
    """The length of the trained probe, in passes over the labelled images."""
    steps: int | None = Field(default=None, ge=1)
    """That length in steps. It replaces `probe.epochs`."""
    batch_size: int = Field(default=256, ge=2)
    """The number of labelled images in a step."""
    learning_rate: float = Field(default=0.1, gt=0)
    """The peak of a cosine schedule, for SGD with Nesterov momentum."""
    size: SizeSetting | None = None
    """The size of the trained probe's images, which keep their aspect within it. By default it is `size`."""


class SegmentSettings(Supervision):
    epochs: int = Field(default=30, ge=1)
    """The length of the segmenter's training, in passes over the labelled images."""
    steps: int | None = Field(default=None, ge=1)
    """That length in steps. It replaces `segment.epochs`."""
    batch_size: int = Field(default=16, ge=2)
    """The number of labelled images in a step."""
    learning_rate: float = Field(default=0.005, gt=0)
    """The peak of a cosine schedule, for AdamW."""
