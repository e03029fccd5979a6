"""A policy as a callable, for other people's training loops."""

import operator
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, distributed
from torch.utils.data import get_worker_info

from augsearch.augment.sampled import sample_views
from augsearch.errors import InputError
from augsearch.policy.schema import Policy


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
        self._rank = 0

    def __call__(self, images: Tensor) -> list[Tensor]:
        """[B, C, H, W] uint8, uint16 or float in 0..1, on any device, to float32 views in 0..1 there."""
        images = _checked(images)
        worker = get_worker_info()
        stream = (self._seed, self._calls, self._current_rank(), 0 if worker is None else 1 + worker.seed)
        self._calls += 1
        return sample_views(self.policy, images, self.size, stream, threads=torch.get_num_threads())

    def state_dict(self) -> dict[str, int]:
        return {"seed": self._seed, "calls": self._calls}

    def load_state_dict(self, state: Mapping[str, int]) -> None:
        self._seed, self._calls = state["seed"], state["calls"]

    def __getstate__(self) -> dict[str, Any]:
        # A spawned loader worker is outside the process group, so its copy carries the rank along.
        return self.__dict__ | {"_rank": self._current_rank()}

    def __repr__(self) -> str:
        name = self.policy.origin.get("preset", self.policy.digest()[:8])
        return f"Augmenter(policy={name}, size={self.size}, seed={self._seed})"

    def _current_rank(self) -> int:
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


def _checked(images: Tensor) -> Tensor:
    if not isinstance(images, Tensor):
        raise InputError(f"images must be a tensor [B, C, H, W], got {type(images).__name__}.")
    if images.ndim != 4 or 0 in images.shape[1:]:
        hint = " For one image, pass image[None]." if images.ndim == 3 else ""
        raise InputError(f"images must be shaped [B, C, H, W], got {list(images.shape)}.{hint}")
    if not images.is_floating_point():
        if images.dtype not in (torch.uint8, torch.uint16):
            raise InputError(
                f"images must be uint8, uint16 or float in 0..1, got {images.dtype}. Convert them."
            )
    elif len(images):
        # On a GPU this is a wait, which integer images are spared.
        low, high = (float(end) for end in images.detach().aminmax())
        # Another library's resize may overshoot by a rounding error.
        if not -1e-4 <= low <= high <= 1 + 1e-4:
            raise InputError(
                f"Float images must lie in 0..1, but these run from {low:g} to {high:g}. Divide 0..255 by "
                "255, replace NaN, and standardise after augmenting rather than before."
            )
        if low < 0:
            return images.clamp_min(0)
    return images
