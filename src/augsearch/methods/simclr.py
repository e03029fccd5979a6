"""SimCLR (Chen et al., 2020): tell an image's other view from every other view in the batch."""

from collections.abc import Sequence

from torch import Tensor, nn

from augsearch.methods.base import Method, embed
from augsearch.settings.tuning import Hyperparameters


class SimCLR(Method):
    def __init__(self, encoder: nn.Module, width: int, hyper: Hyperparameters) -> None:
        from lightly.loss import NTXentLoss
        from lightly.models.modules import SimCLRProjectionHead

        super().__init__(encoder, width, hyper)
        self.network = nn.Sequential(
            encoder, SimCLRProjectionHead(width, hyper.hidden_width, hyper.projection_width)
        )
        self.criterion = NTXentLoss(hyper.temperature)

    def forward(self, views: Sequence[Tensor]) -> Tensor:
        loss: Tensor = self.criterion(*embed(self.network, views))
        return loss
