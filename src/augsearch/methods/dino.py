"""DINO (Caron et al., 2021): from every view, predict an EMA teacher's sharpened output for a large view."""

import warnings
from collections.abc import Sequence

from torch import Tensor

from augsearch.methods.base import Features, TeacherStudent, embed
from augsearch.settings.tuning import Hyperparameters, Tuning


class DINO(TeacherStudent):
    """The paper's equation 3, as a mean. The first two views are the large ones.

    With P the student's softmax and Q the teacher's centred and sharpened one, both [B, prototypes], the loss is
    the mean of the cross-entropy -sum(Q_a log P_b), over the large views a and all other views b.

    Args:
        width: The number of the encoder's features.
        hyper: It reads `temperature` (the student's), `teacher_momentum`, `prototypes`, `hidden_width` and
            `projection_width`.
    """

    defaults = Tuning(temperature=0.1)

    def __init__(self, width: int, hyper: Hyperparameters) -> None:
        from lightly.loss import DINOLoss
        from lightly.models.modules import DINOProjectionHead

        super().__init__(width, hyper)
        # lightly's head uses torch's older weight_norm, which warns and cannot be deep-copied.
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            head, teacher_head = (
                DINOProjectionHead(width, hyper.hidden_width, hyper.projection_width, hyper.prototypes, True)
                for _ in range(2)
            )
        teacher_head.load_state_dict(head.state_dict())
        teacher_head.requires_grad_(False)
        self.student, self.teacher = head, teacher_head
        self.criterion = DINOLoss(hyper.prototypes, student_temp=hyper.temperature)

    def roles(self, pixels: Sequence[int]) -> tuple[Sequence[int], Sequence[int]]:
        return range(len(pixels)), range(2)

    def forward(self, student: Sequence[Features], teacher: Sequence[Features]) -> Tensor:
        loss: Tensor = self.criterion(embed(self.teacher, teacher), embed(self.student, student))
        return loss
