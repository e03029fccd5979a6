"""BYOL (Grill et al., 2020): predict an EMA teacher's projection of another view."""

from collections.abc import Sequence

from torch import Tensor

from augsearch.methods.base import Features, TeacherStudent, embed, in_one_pass, mean_over_pairs, teacher_of
from augsearch.settings.tuning import Hyperparameters


class BYOL(TeacherStudent):
    """The paper's equation 2, which is 2 - 2 cos, without its constant and its factor.

    With p the student's predictions and z the teacher's projections, both [B, projection_width], the loss is the
    mean over ordered pairs of different views a and b of -cos(p_a, z_b).

    Args:
        width: The number of the encoder's features.
        hyper: It reads `teacher_momentum`, `hidden_width`, `projection_width` and `predictor_width`.
    """

    def __init__(self, width: int, hyper: Hyperparameters) -> None:
        from lightly.loss import NegativeCosineSimilarity
        from lightly.models.modules import BYOLPredictionHead, BYOLProjectionHead

        super().__init__(width, hyper)
        self.student = BYOLProjectionHead(width, hyper.hidden_width, hyper.projection_width)
        self.teacher = teacher_of(self.student)
        self.predictor = BYOLPredictionHead(
            hyper.projection_width, hyper.predictor_width, hyper.projection_width
        )
        self.criterion = NegativeCosineSimilarity()

    def roles(self, pixels: Sequence[int]) -> tuple[Sequence[int], Sequence[int]]:
        return range(len(pixels)), range(len(pixels))

    def forward(self, student: Sequence[Features], teacher: Sequence[Features]) -> Tensor:
        predictions = in_one_pass(self.predictor, embed(self.student, student))
        return mean_over_pairs(self.criterion, predictions, embed(self.teacher, teacher))
