"""A policy as a callable, for other people's training loops."""

import operator
from collections.abc import Mapping, Sequence
from typing import Any, overload

import torch
from torch import Tensor
from torch.utils.data import get_worker_info

from augsearch.augment.inputs import batches_of
from augsearch.augment.masks import sample_masks
from augsearch.augment.sampled import sample_views
from augsearch.errors import InputError
from augsearch.policy.schema import Policy, digest_of
from augsearch.process_rank import Rank

_BORDER = 255


class Augmenter:
    """Turns a batch of images into the views of `policy`, with new draws on every call.

    The draws depend on `seed` and the number of calls so far. Each rank of a distributed run draws
    differently. So does each loader worker in each epoch, through the seed that the loader gives it.

    Args:
        policy: The policy to apply, from `Policy.load` or from a run.
        size: The height and width of a full-size view. One number is a square.
        seed: A whole number from 0 up.

    Example:
        >>> augment = augsearch.Augmenter(augsearch.Policy.load("simclr"), size=(32, 48), seed=0)
        >>> first, second = augment(torch.rand(4, 3, 60, 90))
        >>> first.shape, torch.equal(first, second)
        (torch.Size([4, 3, 32, 48]), False)
    """

    def __init__(self, policy: Policy, size: int | Sequence[int], seed: int = 0) -> None:
        if not isinstance(policy, Policy):
            raise InputError(f"policy must be a Policy, got {policy!r:.80}. Read one with Policy.load(...).")
        self.policy = policy
        self.size = _height_and_width(size)
        self._seed = _whole_number("seed", seed, least=0)
        self._calls = 0
        self._rank = Rank()

    @overload
    def __call__(self, images: Any) -> list[Tensor]: ...

    @overload
    def __call__(self, images: Any, masks: Any) -> tuple[list[Tensor], list[Tensor]]: ...

    def __call__(self, images: Any, masks: Any = None) -> list[Tensor] | tuple[list[Tensor], list[Tensor]]:
        """Draw the policy's views of one image or of a batch.

        Args:
            images: One image is a PIL image, an array with channels last or a tensor with channels first: uint8,
                uint16, or float in 0..1. A batch is an array, a tensor on any device, or a list of images of
                any sizes.
            masks: Class numbers, [H, W] for each image, which are moved as their images are.

        Returns:
            A float32 tensor in 0..1 for each view: [B, C, H, W] for a batch, and [C, H, W] for one image. With
            `masks`, that list and a list of each view's masks, in which the borders that appear are 255.

        Example:
            >>> augment = augsearch.Augmenter(augsearch.Policy.load("crop"), size=16)
            >>> views, masks = augment(np.zeros((40, 50, 3), np.uint8), np.ones((40, 50), np.uint8))
            >>> views[0].shape, masks[0].shape
            (torch.Size([3, 16, 16]), torch.Size([16, 16]))
        """
        is_batch = isinstance(images, list | tuple) or getattr(images, "ndim", 0) >= 4
        parts = batches_of(
            images if is_batch else _as_batch(images), masks if is_batch or masks is None else [masks]
        )
        worker = get_worker_info()
        stream = (self._seed, self._calls, self._rank() or 0, 0 if worker is None else 1 + worker.seed)
        self._calls += 1
        views, moved = [], []
        for number, (pixels, labels) in enumerate(parts):
            seed = (*stream, number)
            views.append(sample_views(self.policy, pixels, self.size, seed, threads=torch.get_num_threads()))
            if labels is not None:
                moved.append(sample_masks(self.policy, labels, self.size, seed, _BORDER))

        def joined(results: list[list[Tensor]]) -> list[Tensor]:
            whole = [each[0] if len(each) == 1 else torch.cat(each) for each in zip(*results, strict=True)]
            return whole if is_batch else [each[0] for each in whole]

        return joined(views) if masks is None else (joined(views), joined(moved))

    def state_dict(self) -> dict[str, int]:
        """What decides the next draws, to store in a checkpoint.

        Returns:
            The seed, and the number of calls so far.

        Example:
            >>> augment = augsearch.Augmenter(augsearch.Policy.load("crop"), size=16, seed=7)
            >>> views = augment(torch.rand(3, 20, 20))
            >>> augment.state_dict()
            {'seed': 7, 'calls': 1}
        """
        return {"seed": self._seed, "calls": self._calls}

    def load_state_dict(self, state: Mapping[str, int]) -> None:
        """Go on with the draws from where `state` was taken.

        Args:
            state: What `state_dict` returned.

        Example:
            >>> augment = augsearch.Augmenter(augsearch.Policy.load("crop"), size=16)
            >>> image, state = torch.rand(3, 20, 20), augment.state_dict()
            >>> first, _ = augment(image)
            >>> augment.load_state_dict(state)
            >>> torch.equal(augment(image)[0], first)
            True
        """
        self._seed, self._calls = state["seed"], state["calls"]

    def __repr__(self) -> str:
        name = self.policy.origin.get("preset", digest_of(self.policy)[:8])
        return f"Augmenter(policy={name}, size={self.size}, seed={self._seed})"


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
