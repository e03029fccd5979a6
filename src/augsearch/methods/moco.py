"""MoCo v2 (Chen et al., 2020): tell a momentum encoder's key for an image from a queue of earlier keys."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from augsearch.methods.base import (
    Features,
    TeacherStudent,
    embed,
    queued_view,
    teacher_of,
)
from augsearch.methods.queue import Queue
from augsearch.settings.tuning import Hyperparameters


class MoCo(TeacherStudent):
    """The InfoNCE loss (equation 1 of He et al., 2020), with one key and any number of queries for each image.

    The momentum encoder, `teacher`, makes the keys k of one view (see `queued_view`), and the student makes the
    queries q of every other, both [B, projection_width]. With s(x, y) = exp(cos(x, y) / t), the loss is the mean
    over the queries of

        -log(s(q, k) / (s(q, k) + sum of s(q, n))),

    where n runs over the queue. The keys then join the queue.

    Args:
        width: The number of the encoder's features.
        hyper: It reads `temperature`, `teacher_momentum`, `queue`, `hidden_width` and `projection_width`.
    """

    has_queue = True

    def __init__(self, width: int, hyper: Hyperparameters) -> None:
        from lightly.models.modules import MoCoProjectionHead

        super().__init__(width, hyper)
        self.student = MoCoProjectionHead(width, hyper.hidden_width, hyper.projection_width, batch_norm=True)
        self.teacher = teacher_of(self.student)
        self.queue = Queue(hyper.queue, hyper.projection_width)

    def roles(self, pixels: Sequence[int]) -> tuple[Sequence[int], Sequence[int]]:
        key = queued_view(pixels)
        return [index for index in range(len(pixels)) if index != key], [key]

    def forward(self, student: Sequence[Features], teacher: Sequence[Features]) -> Tensor:
        queries = normalize(torch.cat(embed(self.student, student)))
        keys = normalize(self.teacher(teacher[0].values))
        positive = torch.einsum("nd,nd->n", queries, keys.repeat(len(student), 1))
        logits = torch.cat([positive[:, None], queries @ self.queue.rows.T], dim=1)
        if queries.requires_grad:
            self.queue.add(keys)
        return cross_entropy(logits / self.hyper.temperature, logits.new_zeros(len(logits), dtype=torch.long))
