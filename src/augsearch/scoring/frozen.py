"""Features of an encoder that is never trained. The cache keeps them, image by image, under the image's pixels."""

import itertools
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property, lru_cache

import numpy as np
import torch
from torch import Tensor

from augsearch.augment.sampled import resize_batch, sample_views
from augsearch.data import cache
from augsearch.data.dataset import Pixels, Rows, Samples
from augsearch.encoders.encoder import Encoder, EncoderPlan
from augsearch.errors import InputError
from augsearch.policy.operations import own_operations
from augsearch.policy.schema import Policy, digest_of, operations_in
from augsearch.scoring.encoding import images_at_once
from augsearch.scoring.ridge import Features
from augsearch.training.loop import DivergedError
from augsearch.training.monitor import Monitor
from augsearch.training.seeds import Stream, seed_torch

_SECONDS_FOR_A_LOCK = 600


class FrozenEncoder:
    """The encoder of `plan`, which is built only if the cache lacks an image. Random weights are those of seed 0.

    Args:
        plan: The encoder.
        device: Where it runs.
        monitor: Gets a beat for each batch.
        trained: Stands in for the plan's encoder. No name identifies its weights, so nothing of it is cached.
    """

    def __init__(
        self, plan: EncoderPlan, device: torch.device, monitor: Monitor, trained: Encoder | None = None
    ) -> None:
        self.plan, self.device, self._monitor, self._trained = plan, device, monitor, trained
        self._batches = itertools.count(1)

    @cached_property
    def network(self) -> Encoder:
        seed_torch(0, Stream.WEIGHTS, device=self.device)
        return self.plan.for_inference(self.device, self._trained)

    def of_images(self, samples: Samples) -> Features:
        """[n, D] of the whole, unaugmented images."""
        return self._features(samples, None, ())

    def of_views(self, samples: Samples, policy: Policy, seed: Sequence[int]) -> Features:
        """[n, D] of one of the policy's views of each image. It depends on the image and the seed alone."""
        return self._features(samples, policy, tuple(seed))

    def _features(self, samples: Samples, policy: Policy | None, seed: tuple[int, ...]) -> Features:
        kind = policy and cache.digest(digest_of(policy), own_operations(operations_in(policy)), seed)
        count, parts = images_at_once(self.plan.card.size, self.device.type), list[Features]()
        with self._store() as store:
            for rows in np.split(samples.rows, range(count, len(samples), count)):
                digests = _digests(samples.pixels, rows)
                keys = [f"{kind} {digest}" for digest in digests]
                marks = ",".join("?" * len(keys))
                known = dict(store.execute(f"SELECT * FROM features WHERE key IN ({marks})", keys))
                if missing := [place for place, key in enumerate(keys) if key not in known]:
                    images = torch.from_numpy(samples.pixels.take(rows[missing]))
                    seeds = [(*seed, Stream.VIEWS, int(digests[place][:8], 16)) for place in missing]
                    encoded = zip(missing, self._encoded(self._views(images, policy, seeds)), strict=True)
                    new = {keys[place]: values.tobytes() for place, values in encoded}
                    with store:
                        store.executemany("INSERT OR IGNORE INTO features VALUES (?, ?)", new.items())
                    known |= new
                parts += [np.frombuffer(known[key], np.float32) for key in keys]
                self._monitor.beat("frozen features", next(self._batches))
        return np.stack(parts)

    def _views(self, images: Tensor, policy: Policy | None, seeds: Sequence[Sequence[int]]) -> list[Tensor]:
        size = self.plan.card.size
        if policy is None:
            return list(resize_batch(images.to(self.device), size))
        # Each image has its own seed, and one at a time the host makes views faster than a GPU.
        single = [
            Policy(views=(view.model_copy(update={"count": 1, "heads": ("all",)}),))
            for view in policy.views
            for _ in range(view.count)
        ]
        return [
            sample_views(single[sum(seed) % len(single)], image[None], size, seed)[0][0]
            for image, seed in zip(images, seeds, strict=True)
        ]

    @torch.no_grad()
    def _encoded(self, views: Sequence[Tensor]) -> Features:
        rows: dict[int, Tensor] = {}
        for shape in {view.shape for view in views}:
            places = [place for place, view in enumerate(views) if view.shape == shape]
            encoded = self.network(torch.stack([views[place] for place in places]).to(self.device))
            rows |= zip(places, encoded.float().cpu(), strict=True)
        features = torch.stack([rows[place] for place in range(len(views))]).numpy()
        if not np.isfinite(features).all():
            raise DivergedError("The features are not finite.")
        return features

    @contextmanager
    def _store(self) -> Iterator[sqlite3.Connection]:
        # Only published weights run at the plan's precision.
        name = cache.digest(cache.VERSION, self.plan.identity, self.device.type, self.plan.card.published)
        path = ":memory:" if self._trained else cache.section("features") / f"{name}.sqlite"
        try:
            with closing(sqlite3.connect(path, _SECONDS_FOR_A_LOCK)) as store:
                store.execute("CREATE TABLE IF NOT EXISTS features (key TEXT PRIMARY KEY, content BLOB)")
                yield store
        except sqlite3.DatabaseError as error:
            raise InputError(
                f"Cannot use the cached features in {path} ({error}). Delete that file, free some space or "
                f"{cache.HOW_TO_MOVE}, then repeat the command."
            ) from None


def _digests(pixels: Pixels, rows: Rows) -> list[str]:
    known = _known_digests(pixels)
    if missing := [row for row in rows.tolist() if row not in known]:
        images = pixels.take(np.array(missing))
        known |= {row: cache.digest(each.shape, each.data) for row, each in zip(missing, images, strict=True)}
    return [known[row] for row in rows.tolist()]


@lru_cache(maxsize=4)
def _known_digests(pixels: Pixels) -> dict[int, str]:
    """A worker meets the same images in trial after trial."""
    return {}
