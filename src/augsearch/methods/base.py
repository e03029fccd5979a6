"""A self-supervised method: a projection head and a loss on an encoder's features. And the parts that several share.

Methods import lightly where they use it. It brings torchvision and timm, seconds and 200 MB that only a
process that trains should pay.

In the methods' docstrings, V is the number of views, B the batch size, t the temperature, and cos(x, y) the
cosine similarity. Every loss is a mean over the images of the batch.
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby, permutations
from typing import ClassVar, NamedTuple, TypeVar

import torch
from torch import Tensor, nn

from augsearch.settings.tuning import Hyperparameters, Tuning

Network = TypeVar("Network", bound=nn.Module)


class Features(NamedTuple):
    """Of one view. Row i is of image i."""

    values: Tensor
    pixels: int
    """In the view that they come from."""


class Method(nn.Module, ABC):
    """One projection head and its loss. A `Learner` joins it to an encoder. All its state is in `state_dict`.

    Args:
        width: The number of the encoder's features.
        hyper: The head's widths, the temperature and so on.
    """

    defaults: ClassVar[Tuning] = Tuning()
    """Where the method departs from the shared defaults."""
    has_queue: ClassVar[bool] = False

    def __init__(self, width: int, hyper: Hyperparameters) -> None:
        super().__init__()
        self.hyper = hyper

    def roles(self, pixels: Sequence[int]) -> tuple[Sequence[int], Sequence[int]]:
        """Of views with so many pixels, the positions of those that the encoder sees, and of those for its teacher."""
        return range(len(pixels)), ()

    @abstractmethod
    def forward(self, student: Sequence[Features], teacher: Sequence[Features]) -> Tensor:
        """The scalar loss, from the features [B, width] of the views that `roles` names."""

    def after_step(self) -> None:
        """Called after each step of the optimiser."""


class TeacherStudent(Method):
    """A method whose `teacher` head is an exponential moving average (EMA) of its `student` head.

    After each step, teacher = m teacher + (1 - m) student, where m is `hyper.teacher_momentum`. The encoder gets
    such a teacher too.
    """

    student: nn.Module
    teacher: nn.Module

    def after_step(self) -> None:
        move_averages(zip(self.teacher.parameters(), self.student.parameters(), strict=True), self.hyper)


@torch.no_grad()
def move_averages(pairs: Iterable[tuple[Tensor, Tensor]], hyper: Hyperparameters) -> None:
    """Each pair is a teacher's parameter and its student's."""
    for average, latest in pairs:
        average.mul_(hyper.teacher_momentum).add_(latest, alpha=1 - hyper.teacher_momentum)


def teacher_of(student: Network) -> Network:
    """A copy that gets no gradient."""
    return copy.deepcopy(student).requires_grad_(False)


def embed(network: Callable[[Tensor], Tensor], views: Sequence[Features]) -> list[Tensor]:
    """`network` of each view. Neighbouring views of one size share a pass, and so batch norm's statistics."""
    return [
        output
        for _, same_size in groupby(views, key=lambda view: view.pixels)
        for output in in_one_pass(network, [view.values for view in same_size])
    ]


def in_one_pass(network: Callable[[Tensor], Tensor], batches: Sequence[Tensor]) -> Sequence[Tensor]:
    """`network` of each of some batches of one shape, in fp32."""
    return network(torch.cat(list(batches))).float().chunk(len(batches))


def mean_over_pairs(
    loss: Callable[[Tensor, Tensor], Tensor], firsts: Sequence[Tensor], seconds: Sequence[Tensor]
) -> Tensor:
    """The mean of `loss(firsts[a], seconds[b])` over all ordered pairs of different views a and b."""
    return torch.stack([loss(firsts[a], seconds[b]) for a, b in permutations(range(len(firsts)), 2)]).mean()


def queued_view(pixels: Sequence[int]) -> int:
    """Which view's embeddings join a queue: the second of two, and otherwise the last of the largest."""
    return 1 if len(pixels) == 2 else max(range(len(pixels)), key=lambda index: (pixels[index], index))
