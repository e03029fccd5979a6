"""MoCo v2 (Chen et al., 2020): tell a slow copy's embedding of the other view from a queue of earlier ones."""

from collections.abc import Sequence

from torch import Tensor, nn

from augsearch.methods.base import Method, follow, keep_in_state_dict, slow_copy
from augsearch.settings.tuning import Hyperparameters


class MoCo(Method):
    has_queue = True

    def __init__(self, encoder: nn.Module, width: int, hyper: Hyperparameters) -> None:
        from lightly.loss import NTXentLoss
        from lightly.models.modules import MoCoProjectionHead

        super().__init__(encoder, width, hyper)
        head = MoCoProjectionHead(width, hyper.hidden_width, hyper.projection_width, batch_norm=True)
        self.student = nn.Sequential(encoder, head)
        self.teacher = slow_copy(self.student)
        self.criterion = NTXentLoss(hyper.temperature, memory_bank_size=(hyper.queue, hyper.projection_width))
        keep_in_state_dict(self.criterion.memory_bank)

    def forward(self, views: Sequence[Tensor]) -> Tensor:
        loss: Tensor = self.criterion(self.student(views[0]).float(), self.teacher(views[1]).float())
        return loss

    def after_step(self) -> None:
        follow(self.teacher, self.student, self.hyper.teacher_momentum)
