"""SimSiam (Chen and He, 2021): predict another view's projection, which gets no gradient."""

from collections.abc import Sequence

from torch import Tensor

from augsearch.methods.base import Features, Method, embed, in_one_pass, mean_over_pairs
from augsearch.settings.tuning import Hyperparameters


class SimSiam(Method):
    """The paper's equation 4, for any number of views.

    With p the predictions and z the projections, both [B, projection_width], the loss is the mean over ordered
    pairs of different views a and b of -cos(p_a, stopgrad(z_b)).

    Args:
        width: The number of the encoder's features.
        hyper: It reads `hidden_width`, `projection_width` and `predictor_width`.
    """

    def __init__(self, width: int, hyper: Hyperparameters) -> None:
        from lightly.loss import NegativeCosineSimilarity
        from lightly.models.modules import SimSiamPredictionHead, SimSiamProjectionHead

        super().__init__(width, hyper)
        self.projector = SimSiamProjectionHead(width, hyper.hidden_width, hyper.projection_width)
        self.predictor = SimSiamPredictionHead(
            hyper.projection_width, hyper.predictor_width, hyper.projection_width
        )
        self.criterion = NegativeCosineSimilarity()

    def forward(self, student: Sequence[Features], teacher: Sequence[Features]) -> Tensor:
        embeddings = embed(self.projector, student)
        predictions = in_one_pass(self.predictor, embeddings)
        return mean_over_pairs(self.criterion, predictions, [each.detach() for each in embeddings])
