"""What the training loop trains: one encoder, and a method's head and loss for each of a policy's heads."""

from collections.abc import Iterable, Sequence
from itertools import groupby

import torch
from torch import Tensor, nn

from augsearch.methods.base import Features, Method, TeacherStudent, in_one_pass, move_averages, teacher_of
from augsearch.settings.tuning import Hyperparameters


class Learner(nn.Module):
    """Maps the views of a batch to the mean of its heads' losses. A view is encoded once, however many heads use it.

    Args:
        method: The class of each head.
        encoder: Maps images [B, C, H, W] to features [B, width]. It is trained in place.
        width: The number of the encoder's features.
        hyper: The heads' widths, the temperature and so on.
        compared: For each head, the positions of the views that it compares.
    """

    def __init__(
        self,
        method: type[Method],
        encoder: nn.Module,
        width: int,
        hyper: Hyperparameters,
        compared: Iterable[Sequence[int]],
    ) -> None:
        super().__init__()
        self.encoder, self.hyper, self._compared = encoder, hyper, list(compared)
        self._methods = [method(width, hyper) for _ in self._compared]
        self.heads = nn.ModuleList(self._methods)
        self.teacher = teacher_of(encoder) if issubclass(method, TeacherStudent) else None

    def forward(self, views: Sequence[Tensor]) -> Tensor:
        """Each view is [B, C, H, W] with a size of its own, and row i of each shows image i."""
        students, teachers = [], []
        for method, positions in zip(self._methods, self._compared, strict=True):
            student, teacher = method.roles([_pixels(views[position]) for position in positions])
            students.append([positions[index] for index in student])
            teachers.append([positions[index] for index in teacher])
        inputs = _encoded(self.encoder, views, students), _encoded(self.teacher, views, teachers)
        return torch.stack(
            [method(*pair) for method, *pair in zip(self._methods, *inputs, strict=True)]
        ).mean()

    def after_step(self) -> None:
        """Called after each step of the optimiser."""
        for method in self._methods:
            method.after_step()
        if self.teacher is not None:
            pairs = zip(self.teacher.parameters(), self.encoder.parameters(), strict=True)
            # Averaging a frozen parameter with itself would move it by rounding, and checkpoints leave it out.
            move_averages((pair for pair in pairs if pair[1].requires_grad), self.hyper)


def _encoded(
    encoder: nn.Module | None, views: Sequence[Tensor], wanted: Sequence[Sequence[int]]
) -> list[list[Features]]:
    """For each list of positions, those views' features. Neighbours of one size share a pass; none is enlarged."""
    features: dict[int, Features] = {}
    for _, same_size in groupby(sorted(set().union(*wanted)), key=lambda position: views[position].shape):
        assert encoder is not None
        positions = list(same_size)
        outputs = in_one_pass(encoder, [views[position] for position in positions])
        for position, values in zip(positions, outputs, strict=True):
            features[position] = Features(values, _pixels(views[position]))
    return [[features[position] for position in positions] for positions in wanted]


def _pixels(view: Tensor) -> int:
    return view.shape[-2] * view.shape[-1]
