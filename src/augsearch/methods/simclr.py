"""SimCLR (Chen et al., 2020): tell an image's other views from the views of other images."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize, softplus

from augsearch.methods.base import Features, Method, embed
from augsearch.settings.tuning import Hyperparameters


class SimCLR(Method):
    """The NT-Xent loss (the paper's equation 1), with every other view of an image as a positive.

    With z [B, projection_width] the projections of a view, and s(x, y) = exp(cos(x, y) / t), the loss is the mean
    over ordered pairs of different views a and b of

        -log(s(z_a, z_b) / (s(z_a, z_b) + sum of s(z_a, n))),

    where n runs over all V (B - 1) views of the other images. An image's positives do not compete with each other.

    Args:
        width: The number of the encoder's features.
        hyper: It reads `temperature`, `hidden_width` and `projection_width`.
    """

    def __init__(self, width: int, hyper: Hyperparameters) -> None:
        from lightly.models.modules import SimCLRProjectionHead

        super().__init__(width, hyper)
        self.projector = SimCLRProjectionHead(width, hyper.hidden_width, hyper.projection_width)

    def forward(self, student: Sequence[Features], teacher: Sequence[Features]) -> Tensor:
        return multi_positive_nt_xent(torch.stack(embed(self.projector, student)), self.hyper.temperature)


def multi_positive_nt_xent(projections: Tensor, temperature: float) -> Tensor:
    """The loss of `SimCLR`, from projections [V, B, D].

    It indexes by no mask, as lightly's does, and takes no `trace`: either would make every step wait for a GPU.
    """
    count, batch, _ = projections.shape
    unit = normalize(projections, dim=2)
    rows = unit.flatten(0, 1)
    same_image = torch.eye(batch, device=unit.device).repeat(count, count)
    logits = torch.addmm(same_image, rows / temperature, rows.T, beta=torch.finfo(unit.dtype).min / 2)
    negatives = logits.logsumexp(dim=1).view(count, 1, batch)
    positives = torch.einsum("aid,bid->abi", unit, unit) / temperature
    losses = softplus(negatives - positives).mean(dim=2)
    return (losses.sum() - losses.diagonal().sum()) / (count * (count - 1))
