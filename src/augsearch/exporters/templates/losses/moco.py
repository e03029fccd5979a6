"""As in `methods/moco.py`."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from augsearch.exporters.templates.losses.constants import (
    HIDDEN_WIDTH,
    PROJECTION_WIDTH,
    TEMPERATURE,
)
from augsearch.exporters.templates.losses.shared import (
    Queue,
    embed,
    follow,
    hidden_layer,
    queued_view,
    teacher_of,
)


class Head(nn.Module):
    """MoCo v2 (Chen et al., 2020): tell the teacher's key for an image from earlier keys."""

    def __init__(self, width: int, positions: Sequence[int]) -> None:
        super().__init__()
        self.for_teacher = [queued_view(positions)]
        self.for_student = [each for each in positions if each not in self.for_teacher]
        self.student = nn.Sequential(
            *hidden_layer(width, HIDDEN_WIDTH),
            nn.Linear(HIDDEN_WIDTH, PROJECTION_WIDTH, bias=False),
            nn.BatchNorm1d(PROJECTION_WIDTH),
        )
        self.teacher = teacher_of(self.student)
        self.queue = Queue()

    def forward(self, student: dict[int, Tensor], teacher: dict[int, Tensor]) -> Tensor:
        if self.training:
            follow(self.teacher, self.student)
        queries = normalize(embed(self.student, student, self.for_student), dim=2)
        keys = normalize(embed(self.teacher, teacher, self.for_teacher)[0])
        positives = (queries * keys).sum(2, keepdim=True)
        logits = torch.cat([positives, queries @ self.queue.rows.clone().T], dim=2).flatten(0, 1)
        self.queue.add(keys)
        return cross_entropy(logits / TEMPERATURE, logits.new_zeros(len(logits), dtype=torch.long))
