"""NNCLR (Dwibedi et al., 2021): contrast a view with another view's nearest neighbour in a queue."""

from collections.abc import Sequence

import torch
from torch import Tensor

from augsearch.methods.base import (
    Features,
    Method,
    embed,
    in_one_pass,
    mean_over_pairs,
    queued_view,
)
from augsearch.methods.queue import Queue
from augsearch.methods.simclr import multi_positive_nt_xent
from augsearch.settings.tuning import Hyperparameters


class NNCLR(Method):
    """The paper's loss with a prediction head, in lightly's symmetric form.

    With z the projections and p the predictions, both [B, projection_width], and NN(z) the entry of the queue that
    is nearest to z, the loss is the mean over ordered pairs of different views a and b of NT-Xent(NN(z_a), p_b),
    which is SimCLR's loss on those two. The projections of one view (see `queued_view`) then join the queue.

    Args:
        width: The number of the encoder's features.
        hyper: It reads `temperature`, `queue`, `hidden_width`, `projection_width` and `predictor_width`.
    """

    has_queue = True

    def __init__(self, width: int, hyper: Hyperparameters) -> None:
        from lightly.models.modules import NNCLRPredictionHead, NNCLRProjectionHead

        super().__init__(width, hyper)
        self.projector = NNCLRProjectionHead(width, hyper.hidden_width, hyper.projection_width)
        self.predictor = NNCLRPredictionHead(
            hyper.projection_width, hyper.predictor_width, hyper.projection_width
        )
        self.queue = Queue(hyper.queue, hyper.projection_width)

    def forward(self, student: Sequence[Features], teacher: Sequence[Features]) -> Tensor:
        embeddings = embed(self.projector, student)
        predictions = in_one_pass(self.predictor, embeddings)
        neighbours = [self.queue.nearest(each) for each in embeddings]
        self.queue.add(embeddings[queued_view([view.pixels for view in student])])
        return mean_over_pairs(
            lambda *pair: multi_positive_nt_xent(torch.stack(pair), self.hyper.temperature),
            neighbours,
            predictions,
        )
