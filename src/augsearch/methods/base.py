"""What the training loop asks of a self-supervised method, and the parts that several share.

Methods import lightly where they use it. It brings torchvision and timm, seconds and 200 MB that only a
process that trains should pay.

In the methods' docstrings, V is the number of views, B the batch size, t the temperature, and cos(x, y) the
cosine similarity. Every loss is a mean over the images of the batch.
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import groupby, permutations
from typing import ClassVar, TypeVar

import torch
from torch import Tensor, nn

from augsearch.settings.tuning import Hyperparameters, Tuning

Network = TypeVar("Network", bound=nn.Module)


class Method(nn.Module, ABC):
    """An encoder with a method's heads and loss. All its state is in `state_dict`.

    Args:
        encoder: Maps images [B, C, H, W] to features [B, width]. It is trained in place.
        width: The number of the encoder's features.
        hyper: The heads' widths, the temperature and so on.
    """

    defaults: ClassVar[Tuning] = Tuning()
    """Where the method departs from the shared defaults."""
    has_queue: ClassVar[bool] = False

    def __init__(self, encoder: nn.Module, width: int, hyper: Hyperparameters) -> None:
        super().__init__()
        self.hyper = hyper

    @abstractmethod
    def forward(self, views: Sequence[Tensor]) -> Tensor:
        """The scalar loss of V views, each [B, C, H, W] with a size of its own. Row i of each shows image i."""

    def after_step(self) -> None:
        """Called after each step of the optimiser."""


class TeacherStudent(Method):
    """A method whose `teacher` is an exponential moving average (EMA) of its `student`.

    After each step, teacher = m teacher + (1 - m) student, where m is `hyper.teacher_momentum`.
    """

    student: nn.Sequential
    teacher: nn.Sequential

    def __init__(self, encoder: nn.Module, width: int, hyper: Hyperparameters) -> None:
        super().__init__(encoder, width, hyper)
        # Averaging a frozen parameter with itself would move it by rounding, and checkpoints leave it out.
        self._frozen = {encoder.get_parameter(name) for name in getattr(encoder, "frozen_parameters", ())}

    @torch.no_grad()
    def after_step(self) -> None:
        pairs = zip(self.teacher.parameters(), self.student.parameters(), strict=True)
        averages, latest = zip(*(pair for pair in pairs if pair[1] not in self._frozen), strict=True)
        torch._foreach_mul_(averages, self.hyper.teacher_momentum)
        torch._foreach_add_(averages, latest, alpha=1 - self.hyper.teacher_momentum)


def teacher_of(student: Network) -> Network:
    """A copy that gets no gradient."""
    return copy.deepcopy(student).requires_grad_(False)


def embed(network: Callable[[Tensor], Tensor], views: Sequence[Tensor]) -> list[Tensor]:
    """`network` of each view, in fp32. Neighbouring views of one size share a pass, and no view is enlarged."""
    outputs: list[Tensor] = []
    for _, same_size in groupby(views, key=lambda view: view.shape):
        batch = list(same_size)
        outputs += network(torch.cat(batch)).float().chunk(len(batch))
    return outputs


def mean_over_pairs(
    loss: Callable[[Tensor, Tensor], Tensor], firsts: Sequence[Tensor], seconds: Sequence[Tensor]
) -> Tensor:
    """The mean of `loss(firsts[a], seconds[b])` over all ordered pairs of different views a and b."""
    return torch.stack([loss(firsts[a], seconds[b]) for a, b in permutations(range(len(firsts)), 2)]).mean()


def queued_view(views: Sequence[Tensor]) -> int:
    """Which view's embeddings join a queue: the second of two, and otherwise the last of the largest."""
    return 1 if len(views) == 2 else max(range(len(views)), key=lambda index: (views[index].numel(), index))


def keep_in_state_dict(queue: nn.Module) -> None:
    """lightly leaves a queue and its pointer out of `state_dict`, so a resumed training would differ."""
    for name, buffer in list(queue.named_buffers()):
        queue.register_buffer(name, buffer, persistent=True)
