"""As in `methods/nnclr.py`."""

from collections.abc import Sequence
from itertools import permutations

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from augsearch.exporters.templates.losses.constants import HIDDEN_WIDTH, PROJECTION_WIDTH
from augsearch.exporters.templates.losses.shared import (
    Predictor,
    Queue,
    embed,
    hidden_layer,
    nt_xent,
    queued_view,
)


class Head(nn.Module):
    """NNCLR (Dwibedi et al., 2021): contrast a view with another's nearest neighbour in a queue."""

    def __init__(self, width: int, positions: Sequence[int]) -> None:
        super().__init__()
        self.positions, self.queued = positions, positions.index(queued_view(positions))
        self.projector = nn.Sequential(
            *hidden_layer(width, HIDDEN_WIDTH),
            *hidden_layer(HIDDEN_WIDTH, HIDDEN_WIDTH),
            nn.Linear(HIDDEN_WIDTH, PROJECTION_WIDTH, bias=False),
            nn.BatchNorm1d(PROJECTION_WIDTH),
        )
        self.predictor = Predictor()
        self.queue = Queue()

    def forward(self, features: dict[int, Tensor]) -> Tensor:
        projections = embed(self.projector, features, self.positions)
        predictions = self.predictor(projections)
        nearest = (projections.detach() @ normalize(self.queue.rows).T).argmax(2)
        neighbours = self.queue.rows[nearest]
        self.queue.add(projections[self.queued])
        pairs = permutations(range(len(projections)), 2)
        losses = [nt_xent(torch.stack([neighbours[a], predictions[b]])) for a, b in pairs]
        return torch.stack(losses).mean()
