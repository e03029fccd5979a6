"""Batches and their views as functions of the seed and the step, so that they need no checkpoint."""

import numpy as np
import torch
from torch import Tensor

from augsearch.augment.masks import sample_masks
from augsearch.augment.pipelines.running import pipeline_views
from augsearch.augment.sampled import sample_views
from augsearch.augment.transfer import upload
from augsearch.data.dataset import IGNORED, Rows, Samples
from augsearch.policy.pipeline import Pipeline
from augsearch.policy.schema import Policy
from augsearch.sizes import Size
from augsearch.training.feeding import feed_for
from augsearch.training.ranks import ALONE, Ranks
from augsearch.training.seeds import Stream


def steps_in_epoch(images: int, batch_size: int) -> int:
    """A last, short batch is left out: batch norm and the contrastive losses need full ones."""
    return max(1, images // batch_size)


class Batches:
    def __init__(
        self,
        samples: Samples,
        policy: Policy,
        size: Size,
        batch_size: int,
        seed: int,
        device: torch.device,
        ranks: Ranks = ALONE,
    ) -> None:
        self.samples, self.policy, self.size, self.seed, self.device = samples, policy, size, seed, device
        self.batch_size = min(batch_size, len(samples))
        self._ranks, self._share = ranks, ranks.share(self.batch_size)
        # A pipeline runs on the host.
        self._feed = feed_for(samples.pixels, torch.device("cpu") if isinstance(policy, Pipeline) else device)
        self._moved_masks: dict[int, Tensor | None] = {}
        self._epoch = -1
        self._order = np.arange(0)

    def positions(self, step: int) -> Rows:
        """Which of the samples this step sees, on all ranks together."""
        epoch, batch = divmod(step, steps_in_epoch(len(self.samples), self.batch_size))
        if epoch != self._epoch:
            self._order = np.random.default_rng([self.seed, Stream.ORDER, epoch]).permutation(
                len(self.samples)
            )
            self._epoch = epoch
        return self._order[batch * self.batch_size : (batch + 1) * self.batch_size]

    def views(self, step: int) -> list[Tensor]:
        """Of this rank's share."""
        rows, coming = (self.samples.rows[self.positions(each)[self._share]] for each in (step, step + 1))
        if isinstance(self.policy, Pipeline):
            return self._through(self.policy, rows, step)
        return sample_views(
            self.policy,
            self._feed.take(rows, coming),
            self.size,
            (self.seed, Stream.VIEWS, step),
            threads=torch.get_num_threads(),
            part=(self._ranks.rank, self._ranks.count),
        )

    def masks(self, step: int) -> Tensor:
        """[B, H, W] for the first of the step's views, where there is one rank."""
        assert self.samples.masks is not None
        if isinstance(self.policy, Pipeline):
            if step not in self._moved_masks:
                self.views(step)
            moved = self._moved_masks[step]
            assert moved is not None
            return upload(moved, self.device)
        masks = feed_for(self.samples.masks, self.device).take(self.samples.rows[self.positions(step)])
        return sample_masks(self.policy, masks[:, 0], self.size, (self.seed, Stream.VIEWS, step), IGNORED)[0]

    def _through(self, pipeline: Pipeline, rows: Rows, step: int) -> list[Tensor]:
        """One call moves an image and its mask, so the masks are kept until they are asked for."""
        masks = self.samples.masks if pipeline.caller.classes else None
        views, moved = pipeline_views(
            pipeline,
            self._feed.take(rows),
            self.size,
            (self.seed, Stream.VIEWS, step),
            first=self._ranks.rank * len(rows),
            masks=None if masks is None else torch.from_numpy(masks.take(rows))[:, 0],
            ignored=IGNORED,
        )
        self._moved_masks = {step: moved}
        return [upload(view, self.device) for view in views]
