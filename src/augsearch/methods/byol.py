"""BYOL (Grill et al., 2020): predict a slow copy's embedding of the other view."""

from collections.abc import Sequence

from torch import Tensor, nn

from augsearch.methods.base import Method, embed, follow, slow_copy
from augsearch.settings.tuning import Hyperparameters


class BYOL(Method):
    def __init__(self, encoder: nn.Module, width: int, hyper: Hyperparameters) -> None:
        from lightly.loss import NegativeCosineSimilarity
        from lightly.models.modules import BYOLPredictionHead, BYOLProjectionHead

        super().__init__(encoder, width, hyper)
        self.student = nn.Sequential(
            encoder, BYOLProjectionHead(width, hyper.hidden_width, hyper.projection_width)
        )
        self.teacher = slow_copy(self.student)
        self.predictor = BYOLPredictionHead(
            hyper.projection_width, hyper.predictor_width, hyper.projection_width
        )
        self.criterion = NegativeCosineSimilarity()

    def forward(self, views: Sequence[Tensor]) -> Tensor:
        predictions = embed(self.predictor, embed(self.student, views))
        targets = embed(self.teacher, views)
        loss: Tensor = self.criterion(predictions[0], targets[1]) + self.criterion(predictions[1], targets[0])
        return loss / 2

    def after_step(self) -> None:
        follow(self.teacher, self.student, self.hyper.teacher_momentum)
