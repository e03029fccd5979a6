"""A frozen encoder's features of the views that a user's pipeline makes."""

import math
from typing import NamedTuple

import numpy as np
import torch

from augsearch.augment.pipelines.running import pipeline_views
from augsearch.data.dataset import Samples
from augsearch.encoders.encoder import EncoderPlan
from augsearch.policy.pipeline import Pipeline, pace_of
from augsearch.scoring.encoding import images_at_once
from augsearch.scoring.frozen import FrozenEncoder
from augsearch.scoring.ridge import Features
from augsearch.training.monitor import Monitor
from augsearch.training.seeds import Stream
from augsearch.trials.trial import Work


class PipelineEncoding(NamedTuple):
    """Of one view of each image. No other trial needs them, so they are not cached."""

    plan: EncoderPlan
    samples: Samples
    pipeline: Pipeline
    seed: tuple[int, ...]

    @property
    def batch_size(self) -> int:
        return images_at_once(self.plan.card.size, self.plan.running.device)

    @torch.no_grad()
    def of(self, encoder: FrozenEncoder, monitor: Monitor) -> Features:
        parts: list[Features] = []
        for first in range(0, len(self.samples), self.batch_size):
            images = torch.from_numpy(
                self.samples.pixels.take(self.samples.rows[first : first + self.batch_size])
            )
            seed = (*self.seed, Stream.VIEWS)
            views, _ = pipeline_views(self.pipeline, images, self.plan.card.size, seed, first=first)
            # The images take the views in turn.
            turns = [view[number :: len(views)] for number, view in enumerate(views[: len(images)])]
            encoded = [encoder.network(each.to(encoder.device)).float().cpu() for each in turns]
            places = (divmod(place, len(views)) for place in range(len(images)))
            parts.append(torch.stack([encoded[number][row] for row, number in places]).numpy())
            monitor.beat("pipeline features", len(parts))
        return np.concatenate(parts)

    def work(self) -> Work:
        plan = self.plan

        def sample(device: torch.device, monitor: Monitor) -> None:
            encoder = FrozenEncoder(plan, device, monitor)
            rows = np.arange(8 * self.batch_size) % len(self.samples)
            self._replace(samples=self.samples.select(rows)).of(encoder, monitor)

        pace = f"batch of views encoded by {plan.card.encoder}{pace_of(self.pipeline)}"
        return Work(pace, math.ceil(len(self.samples) / self.batch_size), sample)
