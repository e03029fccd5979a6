"""As in `methods/simsiam.py`."""

from collections.abc import Sequence
from itertools import permutations

import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity

from augsearch.exporters.templates.losses.constants import HIDDEN_WIDTH, PROJECTION_WIDTH
from augsearch.exporters.templates.losses.shared import Predictor, embed, hidden_layer


class Head(nn.Module):
    """SimSiam (Chen and He, 2021): predict another view's projection, which gets no gradient."""

    def __init__(self, width: int, positions: Sequence[int]) -> None:
        super().__init__()
        self.positions = positions
        self.projector = nn.Sequential(
            *hidden_layer(width, HIDDEN_WIDTH),
            *hidden_layer(HIDDEN_WIDTH, HIDDEN_WIDTH),
            nn.Linear(HIDDEN_WIDTH, PROJECTION_WIDTH, bias=False),
            nn.BatchNorm1d(PROJECTION_WIDTH, affine=False),
        )
        self.predictor = Predictor()

    def forward(self, features: dict[int, Tensor]) -> Tensor:
        projections = embed(self.projector, features, self.positions)
        predictions, targets = self.predictor(projections), projections.detach()
        pairs = permutations(range(len(targets)), 2)
        return -torch.cat([cosine_similarity(predictions[a], targets[b]) for a, b in pairs]).mean()
