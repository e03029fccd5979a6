"""Features of an encoder that is never trained. They are kept in the cache, by the pixels that gave them."""

import io
from collections.abc import Iterable
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from augsearch.data import cache
from augsearch.data.dataset import Samples
from augsearch.encoders.encoder import Encoder, EncoderPlan
from augsearch.files import write_atomically
from augsearch.scoring.encoding import plain_batches
from augsearch.scoring.ridge import Features
from augsearch.training.loop import DivergedError
from augsearch.training.monitor import Monitor
from augsearch.training.seeds import Stream, seed_torch


class FrozenEncoder:
    """The encoder of `plan`, which is built only if the cache lacks a batch. Random weights are those of seed 0."""

    def __init__(self, plan: EncoderPlan, device: torch.device, monitor: Monitor) -> None:
        self.plan, self.device, self._monitor, self._batches = plan, device, monitor, 0

    @cached_property
    def network(self) -> Encoder:
        seed_torch(0, Stream.WEIGHTS, device=self.device)
        return self.plan.build(self.device).eval()

    def of_images(self, samples: Samples) -> Features:
        """[n, D] of the whole, unaugmented images."""
        return self.of_batches(plain_batches(samples, self.plan.card.size, self.device))

    def of_batches(self, batches: Iterable[Tensor]) -> Features:
        features = np.concatenate(list(map(self._of_batch, batches)))
        if not np.isfinite(features).all():
            raise DivergedError("The features are not finite.")
        return features

    @torch.no_grad()
    def _of_batch(self, images: Tensor) -> Features:
        pixels = images.cpu().numpy().tobytes()
        key = cache.digest(cache.VERSION, self.plan.identity, self.device.type, images.shape, pixels)
        path = cache.section("features") / f"{key}.npy"
        if not path.exists():
            np.save(content := io.BytesIO(), self.network(images).float().cpu().numpy())
            with cache.writing():
                write_atomically(path, content.getvalue())
        self._batches += 1
        self._monitor.beat("frozen features", self._batches)
        features: Features = np.load(path)
        return features
