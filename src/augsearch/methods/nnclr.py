"""NNCLR (Dwibedi et al., 2021): contrast a view with the other view's nearest neighbour in a queue."""

from collections.abc import Sequence

from torch import Tensor, nn

from augsearch.methods.base import Method, embed, keep_in_state_dict
from augsearch.settings.tuning import Hyperparameters


class NNCLR(Method):
    has_queue = True

    def __init__(self, encoder: nn.Module, width: int, hyper: Hyperparameters) -> None:
        from lightly.loss import NTXentLoss
        from lightly.models.modules import NNCLRPredictionHead, NNCLRProjectionHead, NNMemoryBankModule

        super().__init__(encoder, width, hyper)
        self.network = nn.Sequential(
            encoder, NNCLRProjectionHead(width, hyper.hidden_width, hyper.projection_width)
        )
        self.predictor = NNCLRPredictionHead(
            hyper.projection_width, hyper.predictor_width, hyper.projection_width
        )
        self.queue = NNMemoryBankModule((hyper.queue, hyper.projection_width))
        keep_in_state_dict(self.queue)
        self.criterion = NTXentLoss(hyper.temperature)

    def forward(self, views: Sequence[Tensor]) -> Tensor:
        embeddings = embed(self.network, views)
        predictions = embed(self.predictor, embeddings)
        first = self.queue(embeddings[0].detach())
        second = self.queue(embeddings[1].detach(), update=True)
        loss: Tensor = self.criterion(first, predictions[1]) + self.criterion(second, predictions[0])
        return loss / 2
