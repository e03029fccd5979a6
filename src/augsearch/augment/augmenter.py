"""A policy as a callable, for other people's training loops."""

import operator
import os
from collections.abc import Mapping, Sequence
from typing import Any, overload

import torch
from torch import Tensor, distributed
from torch.utils.data import get_worker_info

from augsearch.augment.inputs import batches_of
from augsearch.augment.masks import sample_masks
from augsearch.augment.sampled import sample_views
from augsearch.errors import InputError
from augsearch.policy.schema import Policy, digest_of

_BORDER = 255
# What torchrun, Open MPI, MPICH and Slurm set, for ranks that form no torch process group.
_RANK_VARIABLES = ("RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID")


class Augmenter:
    """Turns a batch of images into the views of `policy`, with new draws on every call.

    The draws depend on `seed` and the number of calls so far. Each rank of a distributed run draws
    differently. So does each loader worker in each epoch, through the seed that the loader gives it.

        augment = Augmenter(Policy.load("simclr"), size=(224, 224), seed=0)
        first, second = augment(images)
    """

    def __init__(self, policy: Policy, size: int | Sequence[int], seed: int = 0) -> None:
        if not isinstance(policy, Policy):
            raise InputError(f"policy must be a Policy, got {policy!r:.80}. Read one with Policy.load(...).")
        self.policy = policy
        self.size = _height_and_width(size)
        self._seed = _whole_number("seed", seed, least=0)
        self._calls = 0
        self._rank: int | None = None

    @overload
    def __call__(self, images: Any) -> list[Tensor]: ...

    @overload
    def __call__(self, images: Any, masks: Any) -> tuple[list[Tensor], list[Tensor]]: ...

    def __call__(self, images: Any, masks: Any = None) -> list[Tensor] | tuple[list[Tensor], list[Tensor]]:
        """A float32 tensor in 0..1 for each view: [B, C, H, W] for a batch, and [C, H, W] for one image.

        An image is a PIL image, an array with channels last or a tensor with channels first: uint8, uint16, or
        float in 0..1. A batch is an array, a tensor on any device, or a list of images of any sizes. With `masks`
        of class numbers, [H, W] for each image, it returns the views and their masks, in which borders are 255.
        """
        is_batch = isinstance(images, list | tuple) or getattr(images, "ndim", 0) >= 4
        parts = batches_of(
            images if is_batch else _as_batch(images), masks if is_batch or masks is None else [masks]
        )
        worker = get_worker_info()
        stream = (self._seed, self._calls, self._current_rank(), 0 if worker is None else 1 + worker.seed)
        self._calls += 1
        views, moved = [], []
        for number, (pixels, labels) in enumerate(parts):
            seed = (*stream, number)
            views.append(sample_views(self.policy, pixels, self.size, seed, threads=torch.get_num_threads()))
            if labels is not None:
                moved.append(sample_masks(self.policy, labels, self.size, seed, _BORDER))

        def joined(results: list[list[Tensor]]) -> list[Tensor]:
            whole = (
                results[0] if len(results) == 1 else [torch.cat(each) for each in zip(*results, strict=True)]
            )
            return whole if is_batch else [each[0] for each in whole]

        return joined(views) if masks is None else (joined(views), joined(moved))

    def state_dict(self) -> dict[str, int]:
        return {"seed": self._seed, "calls": self._calls}

    def load_state_dict(self, state: Mapping[str, int]) -> None:
        self._seed, self._calls = state["seed"], state["calls"]

    def __getstate__(self) -> dict[str, Any]:
        # A spawned loader worker is outside the process group, so its copy carries the rank along.
        return self.__dict__ | {"_rank": self._rank_in_group()}

    def __repr__(self) -> str:
        name = self.policy.origin.get("preset", digest_of(self.policy)[:8])
        return f"Augmenter(policy={name}, size={self.size}, seed={self._seed})"

    def _current_rank(self) -> int:
        if (rank := self._rank_in_group()) is not None:
            return rank
        return next(
            (int(os.environ[name]) for name in _RANK_VARIABLES if os.environ.get(name, "").isdecimal()), 0
        )

    def _rank_in_group(self) -> int | None:
        in_group = distributed.is_available() and distributed.is_initialized()
        return distributed.get_rank() if in_group else self._rank


def _whole_number(name: str, value: Any, *, least: int) -> int:
    if not hasattr(value, "__index__") or value < least:
        raise InputError(f"{name} must be a whole number from {least} up, got {value!r}.")
    return operator.index(value)


def _height_and_width(size: int | Sequence[int]) -> tuple[int, int]:
    sides = size if isinstance(size, Sequence) else (size, size)
    if len(sides) != 2:
        raise InputError(f"size must be one number or (height, width), got {size!r}.")
    return _whole_number("size", sides[0], least=1), _whole_number("size", sides[1], least=1)


def _as_batch(image: Any) -> Any:
    return image[None] if type(image) is Tensor and image.ndim == 3 else [image]
