"""The encoder and its heads, for a method without a teacher."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from augsearch.exporters.templates.losses.constants import HEADS
from augsearch.exporters.templates.losses.shared import by_size, numbered
from augsearch.exporters.templates.losses.simclr import Head


class Learner(nn.Module):
    """Maps a batch's views to the mean of the heads' losses. `encoder` gives `width` features."""

    def __init__(self, encoder: nn.Module, width: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.heads = nn.ModuleList(Head(width, positions) for positions in HEADS.values())

    def forward(self, views: Sequence[Tensor]) -> Tensor:
        features = by_size(self.encoder, numbered(views), range(len(views)))
        return torch.stack([head(features) for head in self.heads]).mean()
