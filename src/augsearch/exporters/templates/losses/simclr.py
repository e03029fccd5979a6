"""As in `methods/simclr.py`."""

from collections.abc import Sequence

from torch import Tensor, nn

from augsearch.exporters.templates.losses.constants import HIDDEN_WIDTH, PROJECTION_WIDTH
from augsearch.exporters.templates.losses.shared import embed, hidden_layer, nt_xent


class Head(nn.Module):
    """SimCLR (Chen et al., 2020): tell an image's other views from the views of other images."""

    def __init__(self, width: int, positions: Sequence[int]) -> None:
        super().__init__()
        self.positions = positions
        self.projector = nn.Sequential(
            *hidden_layer(width, HIDDEN_WIDTH),
            nn.Linear(HIDDEN_WIDTH, PROJECTION_WIDTH, bias=False),
            nn.BatchNorm1d(PROJECTION_WIDTH),
        )

    def forward(self, features: dict[int, Tensor]) -> Tensor:
        return nt_xent(embed(self.projector, features, self.positions))
