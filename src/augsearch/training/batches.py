"""Batches and their views as functions of the seed and the step, so that they need no checkpoint."""

import numpy as np
import torch
from torch import Tensor

from augsearch.augment.sampled import sample_views
from augsearch.data.dataset import Rows, Samples
from augsearch.policy.schema import Policy
from augsearch.training.seeds import Stream


def steps_in_epoch(images: int, batch_size: int) -> int:
    """A last, short batch is left out: batch norm and the contrastive losses need full ones."""
    return max(1, images // batch_size)


class Batches:
    def __init__(
        self,
        samples: Samples,
        policy: Policy,
        size: tuple[int, int],
        batch_size: int,
        seed: int,
        device: torch.device,
    ) -> None:
        self.samples, self.policy, self.size, self.seed, self.device = samples, policy, size, seed, device
        self.batch_size = min(batch_size, len(samples))
        self._epoch = -1
        self._order = np.arange(0)

    def positions(self, step: int) -> Rows:
        """Which of the samples this step sees."""
        epoch, batch = divmod(step, steps_in_epoch(len(self.samples), self.batch_size))
        if epoch != self._epoch:
            self._order = np.random.default_rng([self.seed, Stream.ORDER, epoch]).permutation(
                len(self.samples)
            )
            self._epoch = epoch
        return self._order[batch * self.batch_size : (batch + 1) * self.batch_size]

    def views(self, step: int) -> list[Tensor]:
        images = torch.from_numpy(self.samples.images(self.positions(step))).to(self.device)
        seed = (self.seed, Stream.VIEWS, step)
        return sample_views(self.policy, images, self.size, seed, threads=torch.get_num_threads())
