"""As in `methods/byol.py`."""

from collections.abc import Sequence
from itertools import permutations

import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity

from augsearch.exporters.templates.losses.constants import HIDDEN_WIDTH, PROJECTION_WIDTH
from augsearch.exporters.templates.losses.shared import (
    Predictor,
    embed,
    follow,
    hidden_layer,
    teacher_of,
)


class Head(nn.Module):
    """BYOL (Grill et al., 2020): predict an EMA teacher's projection of another view."""

    def __init__(self, width: int, positions: Sequence[int]) -> None:
        super().__init__()
        self.for_student = self.for_teacher = positions
        self.student = nn.Sequential(
            *hidden_layer(width, HIDDEN_WIDTH), nn.Linear(HIDDEN_WIDTH, PROJECTION_WIDTH)
        )
        self.teacher = teacher_of(self.student)
        self.predictor = Predictor()

    def forward(self, student: dict[int, Tensor], teacher: dict[int, Tensor]) -> Tensor:
        if self.training:
            follow(self.teacher, self.student)
        predictions = self.predictor(embed(self.student, student, self.for_student))
        targets = embed(self.teacher, teacher, self.for_teacher)
        pairs = permutations(range(len(targets)), 2)
        return -torch.cat([cosine_similarity(predictions[a], targets[b]) for a, b in pairs]).mean()
