"""SimSiam (Chen and He, 2021): predict the other view's embedding, which gets no gradient."""

from collections.abc import Sequence

from torch import Tensor, nn

from augsearch.methods.base import Method, embed
from augsearch.settings.tuning import Hyperparameters


class SimSiam(Method):
    def __init__(self, encoder: nn.Module, width: int, hyper: Hyperparameters) -> None:
        from lightly.loss import NegativeCosineSimilarity
        from lightly.models.modules import SimSiamPredictionHead, SimSiamProjectionHead

        super().__init__(encoder, width, hyper)
        self.network = nn.Sequential(
            encoder, SimSiamProjectionHead(width, hyper.hidden_width, hyper.projection_width)
        )
        self.predictor = SimSiamPredictionHead(
            hyper.projection_width, hyper.predictor_width, hyper.projection_width
        )
        self.criterion = NegativeCosineSimilarity()

    def forward(self, views: Sequence[Tensor]) -> Tensor:
        embeddings = embed(self.network, views)
        predictions = embed(self.predictor, embeddings)
        targets = [embedding.detach() for embedding in embeddings]
        loss: Tensor = self.criterion(predictions[0], targets[1]) + self.criterion(predictions[1], targets[0])
        return loss / 2
