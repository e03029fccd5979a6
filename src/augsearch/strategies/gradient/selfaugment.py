"""SelfAugment (Reed et al., 2021) as the DDA paper adapts it in Eq. 6: keep rotations easy, and contrast hard."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from augsearch.augment.relaxed import RelaxedPolicy
from augsearch.encoders.encoder import Encoder
from augsearch.scoring.rotation import TURNS, turned
from augsearch.strategies.gradient.ascent import Ascent, Batch, Objective
from augsearch.training.batches import Batches
from augsearch.training.loop import train
from augsearch.training.monitor import Monitor
from augsearch.training.ranks import Ranks
from augsearch.training.seeds import Stream, seed_torch

_TEMPERATURE = 0.1
_PROJECTION_WIDTH = 128
_HEAD_LEARNING_RATE = 3e-3


class _Heads(nn.Module):
    """The run keeps only its first encoder's backbone, so the projection is fitted here too."""

    def __init__(self, width: int) -> None:
        from lightly.loss import NTXentLoss

        super().__init__()
        self.standardise = nn.BatchNorm1d(width, affine=False, momentum=None)
        self.rotation, self.projection = nn.Linear(width, TURNS), nn.Linear(width, _PROJECTION_WIDTH)
        self.contrast = NTXentLoss(_TEMPERATURE)

    def losses(self, first: Tensor, second: Tensor, rotated: Tensor, turns: Tensor) -> tuple[Tensor, Tensor]:
        first, second, rotated = self.standardise(torch.cat([first, second, rotated])).chunk(3)
        rotation = cross_entropy(self.rotation(rotated), turns.to(rotated.device))
        return rotation, self.contrast(self.projection(first), self.projection(second))

    def forward(self, batch: tuple[Tensor, Tensor, Tensor, Tensor]) -> Tensor:
        rotation, contrast = self.losses(*batch)
        return rotation + contrast


class SelfAugmentObjective(Objective):
    kind = "SelfAugmentObjective"
    views, prepares = 2, True

    def __init__(self, ascent: Ascent, policy: RelaxedPolicy, encoder: Encoder, ranks: Ranks) -> None:
        super().__init__(ascent, policy, encoder, ranks)
        seed_torch(self.seed, Stream.WEIGHTS)
        self.heads = _Heads(encoder.width(ascent.encoder.card.size))

    def prepare(self, batches: Batches, steps: int, monitor: Monitor) -> None:
        def batch_at(step: int) -> tuple[Tensor, ...]:
            first, second = batches.views(step)
            turns, own = self._turns(step, batches.batch_size)
            views = first, second, turned(first, own)
            return *(self.joined(each, each.__getitem__) for each in views), turns

        optimiser = torch.optim.Adam(self.heads.parameters(), _HEAD_LEARNING_RATE)
        train(
            self.heads,
            batch_at,
            optimiser,
            steps=steps,
            schedule="cosine",
            seed=self.seed,
            monitor=monitor,
            stage="heads",
        )
        self.heads.requires_grad_(False)

    def forward(self, batch: Batch) -> Tensor:
        images, count = batch.views[0], len(batch.views[0]) * self.ranks.count
        draws = [self.policy.draw(count, (self.seed, Stream.CHOICES, batch.step, view)) for view in range(2)]
        first, second = map(self.features, batch.views, [self.policy.blend] * 2, draws)
        turns, own_turns = self._turns(batch.step, count)
        own_draws = draws[0].of(self.ranks.share(count))
        rotated = self.joined(
            images, lambda rows: turned(self.policy.blend(images[rows], own_draws.of(rows)), own_turns[rows])
        )
        self.log_lid(batch, first.detach())
        rotation, contrast = self.heads.eval().losses(first, second, rotated, turns)
        return rotation - contrast

    def _turns(self, step: int, count: int) -> tuple[Tensor, Tensor]:
        """For the whole batch, and for this rank's share."""
        rng = np.random.default_rng([self.seed, Stream.ALTERNATIVES, step])
        turns = torch.from_numpy(rng.integers(TURNS, size=count))
        return turns, turns[self.ranks.share(count)]
