"""What the training loop asks of a self-supervised method, and the parts that several share.

Methods import lightly where they use it. It brings torchvision and timm, seconds and 200 MB that only a
process that trains should pay.
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import ClassVar

import torch
from torch import Tensor, nn

from augsearch.settings.tuning import Hyperparameters, Tuning


class Method(nn.Module, ABC):
    """Turns a list of views, the two large ones first, into a loss. All its state is in `state_dict`."""

    defaults: ClassVar[Tuning] = Tuning()
    """Where the method departs from the shared defaults."""
    has_queue: ClassVar[bool] = False

    def __init__(self, encoder: nn.Module, width: int, hyper: Hyperparameters) -> None:
        super().__init__()
        self.hyper = hyper

    @abstractmethod
    def forward(self, views: Sequence[Tensor]) -> Tensor: ...

    def after_step(self) -> None:
        """Called after each step of the optimiser."""


def embed(network: Callable[[Tensor], Tensor], views: Sequence[Tensor]) -> list[Tensor]:
    """`network` of each view in fp32, with one pass for all views of a size."""
    outputs: list[Tensor] = []
    for _, same_size in groupby(views, key=lambda view: view.shape):
        batch = list(same_size)
        outputs += network(torch.cat(batch)).float().chunk(len(batch))
    return outputs


def slow_copy(network: nn.Module) -> nn.Module:
    """A copy that gets no gradient, for `follow` to move."""
    return copy.deepcopy(network).requires_grad_(False)


def follow(teacher: nn.Module, student: nn.Module, momentum: float) -> None:
    from lightly.models.utils import update_momentum

    update_momentum(student, teacher, momentum)


def keep_in_state_dict(queue: nn.Module) -> None:
    """lightly leaves a queue and its pointer out of `state_dict`, so a resumed training would differ."""
    for name, buffer in list(queue.named_buffers()):
        queue.register_buffer(name, buffer, persistent=True)
