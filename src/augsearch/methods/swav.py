"""SwAV (Caron et al., 2020): from every view, predict the balanced cluster assignment of a large view."""

from collections.abc import Sequence

from torch import Tensor
from torch.nn.functional import normalize

from augsearch.methods.base import Features, Method, embed
from augsearch.settings.tuning import Hyperparameters, Tuning


class SwAV(Method):
    """The paper's swapped prediction with multi-crop, as a mean. The first two views are the large ones.

    With P the softmax of a view's cosines to the prototypes, and Q the assignment that Sinkhorn-Knopp balances over
    the batch, both [B, prototypes], the loss is the mean of the cross-entropy -sum(Q_a log P_b), over the large
    views a and all other views b.

    Args:
        width: The number of the encoder's features.
        hyper: It reads `temperature`, `prototypes`, `hidden_width` and `projection_width`.
    """

    defaults = Tuning(temperature=0.1)

    def __init__(self, width: int, hyper: Hyperparameters) -> None:
        from lightly.loss import SwaVLoss
        from lightly.models.modules import SwaVProjectionHead, SwaVPrototypes

        super().__init__(width, hyper)
        self.projector = SwaVProjectionHead(width, hyper.hidden_width, hyper.projection_width)
        self.prototypes = SwaVPrototypes(hyper.projection_width, hyper.prototypes)
        self.prototypes.normalize()
        self.criterion = SwaVLoss(hyper.temperature)

    def forward(self, student: Sequence[Features], teacher: Sequence[Features]) -> Tensor:
        scores = [self.prototypes(normalize(embedding)) for embedding in embed(self.projector, student)]
        loss: Tensor = self.criterion(scores[:2], scores[2:])
        return loss.squeeze()

    def after_step(self) -> None:
        self.prototypes.normalize()
