"""SimCLR (Chen et al., 2020): tell an image's other views from the views of other images."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, softplus

from augsearch.methods.base import Method, embed
from augsearch.settings.tuning import Hyperparameters


class SimCLR(Method):
    """The NT-Xent loss (the paper's equation 1), with every other view of an image as a positive.

    With z [B, projection_width] the projections of a view, and s(x, y) = exp(cos(x, y) / t), the loss is the mean
    over ordered pairs of different views a and b of

        -log(s(z_a, z_b) / (s(z_a, z_b) + sum of s(z_a, n))),

    where n runs over all V (B - 1) views of the other images. An image's positives do not compete with each other.

    Args:
        encoder: Maps each view [B, C, H, W] to features [B, width].
        width: The number of the encoder's features.
        hyper: It reads `temperature`, `hidden_width` and `projection_width`.
    """

    def __init__(self, encoder: nn.Module, width: int, hyper: Hyperparameters) -> None:
        from lightly.loss import NTXentLoss
        from lightly.models.modules import SimCLRProjectionHead

        super().__init__(encoder, width, hyper)
        self.network = nn.Sequential(
            encoder, SimCLRProjectionHead(width, hyper.hidden_width, hyper.projection_width)
        )
        self.criterion = NTXentLoss(hyper.temperature)

    def forward(self, views: Sequence[Tensor]) -> Tensor:
        projections = embed(self.network, views)
        if len(views) > 2:
            return multi_positive_nt_xent(torch.stack(projections), self.hyper.temperature)
        # The same loss, but rounded as in the trials that are stored.
        loss: Tensor = self.criterion(*projections)
        return loss


def multi_positive_nt_xent(projections: Tensor, temperature: float) -> Tensor:
    """The loss of `SimCLR`, from projections [V, B, D]."""
    count, batch, _ = projections.shape
    unit = normalize(projections, dim=2)
    logits = torch.einsum("aid,bjd->abij", unit, unit) / temperature
    same_image, same_view = (torch.eye(n, dtype=torch.bool, device=unit.device) for n in (batch, count))
    negatives = logits.masked_fill(same_image, torch.finfo(logits.dtype).min).logsumexp((1, 3))
    losses = softplus(negatives[:, None] - logits.diagonal(dim1=2, dim2=3)).mean(dim=2)
    return losses.masked_fill(same_view, 0).sum() / (count * (count - 1))
