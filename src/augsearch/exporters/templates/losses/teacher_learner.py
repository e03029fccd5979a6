"""The encoder and its heads, for a method with an EMA teacher."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from augsearch.exporters.templates.losses.byol import Head
from augsearch.exporters.templates.losses.constants import HEADS
from augsearch.exporters.templates.losses.shared import by_size, follow, numbered, teacher_of


class Learner(nn.Module):
    """Maps a batch's views to the mean of the heads' losses. `encoder` gives `width` features.

    In training, each call first moves the teachers towards their students.
    """

    def __init__(self, encoder: nn.Module, width: int) -> None:
        super().__init__()
        self.encoder, self.teacher = encoder, teacher_of(encoder)
        heads = [Head(width, positions) for positions in HEADS.values()]
        self.heads = nn.ModuleList(heads)
        self.for_student = {position for head in heads for position in head.for_student}
        self.for_teacher = {position for head in heads for position in head.for_teacher}

    def forward(self, views: Sequence[Tensor]) -> Tensor:
        if self.training:
            follow(self.teacher, self.encoder)
        student = by_size(self.encoder, numbered(views), self.for_student)
        teacher = by_size(self.teacher, numbered(views), self.for_teacher)
        return torch.stack([head(student, teacher) for head in self.heads]).mean()
