"""A policy as a torch module, for other people's training loops."""

import operator
from collections.abc import Mapping, Sequence
from typing import Any, overload

import torch
from torch import Tensor, nn
from torch.utils.data import get_worker_info

from augsearch.augment.inputs import batches_of
from augsearch.augment.masks import sample_masks
from augsearch.augment.sampled import sample_views
from augsearch.augment.value_checks import ValueChecks
from augsearch.errors import InputError
from augsearch.policy.schema import Policy, digest_of
from augsearch.process_rank import Rank

_BORDER = 255
_WORD_BITS = 63


class Augmenter(nn.Module):
    """Turns a batch of images into the views of `policy`, with new draws on every call.

    The draws depend on `seed` and the number of calls so far. Each rank of a distributed run draws
    differently. So does each loader worker in each epoch, through the seed that the loader gives it.

    As an attribute of a model, it is saved and resumed with the model's `state_dict`. It has no parameters or
    buffers: views are made on the device of their images. It augments in eval mode too.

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
        super().__init__()
        if not isinstance(policy, Policy):
            raise InputError(f"policy must be a Policy, got {policy!r:.80}. Read one with Policy.load(...).")
        self.policy = policy
        self.size = _height_and_width(size)
        self._seed = _whole_number("seed", seed, least=0)
        # Not a buffer: reading one would wait for its GPU, and DistributedDataParallel would overwrite it.
        self._calls = 0
        self._rank = Rank()
        self._check_values = ValueChecks()

    @overload
    def __call__(self, images: Any) -> list[Tensor]: ...

    @overload
    def __call__(self, images: Any, masks: Any) -> tuple[list[Tensor], list[Tensor]]: ...

    def __call__(self, images: Any, masks: Any = None) -> list[Tensor] | tuple[list[Tensor], list[Tensor]]:
        # It gives the types that Module's own lacks.
        result: list[Tensor] | tuple[list[Tensor], list[Tensor]] = super().__call__(images, masks)
        return result

    def forward(self, images: Any, masks: Any = None) -> list[Tensor] | tuple[list[Tensor], list[Tensor]]:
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
            images if is_batch else _as_batch(images),
            masks if is_batch or masks is None else [masks],
            self._check_values,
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

    def load_state_dict(self, state: Mapping[str, Any], strict: bool = True, assign: bool = False) -> Any:
        """Go on with the draws from where `state` was taken.

        Args:
            state: What `state_dict` returned: the seed, and the number of calls so far.
            strict: Whether a missing or unknown key is an error, as for any module.
            assign: As for any module. It makes no difference here.

        Returns:
            The missing and the unknown keys.

        Example:
            >>> augment = augsearch.Augmenter(augsearch.Policy.load("crop"), size=16)
            >>> image, state = torch.rand(3, 20, 20), augment.state_dict()
            >>> first, _ = augment(image)
            >>> augment.load_state_dict(state)
            <All keys matched successfully>
            >>> torch.equal(augment(image)[0], first)
            True
        """
        return super().load_state_dict(state, strict, assign)

    def _save_to_state_dict(self, destination: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        # Alone, the state suits JSON. In a model's, safetensors and weight averaging expect only tensors.
        for name, value in (("seed", self._seed), ("calls", self._calls)):
            destination[prefix + name] = _as_words(value) if prefix else value

    def _load_from_state_dict(
        self,
        state_dict: dict[str, Any],
        prefix: str,
        local_metadata: dict[str, Any],
        strict: bool,
        missing_keys: list[str],
        unexpected_keys: list[str],
        error_msgs: list[str],
    ) -> None:
        keys = (f"{prefix}seed", f"{prefix}calls")
        found = {key: state_dict.pop(key) for key in keys if key in state_dict}
        if len(found) == len(keys):
            self._seed, self._calls = (_whole_number(key, _of_words(found[key]), least=0) for key in keys)
        elif found or not prefix:
            # A model's state with neither key is one of weights alone, which must still load.
            missing_keys += [key for key in keys if key not in found]
        super()._load_from_state_dict(
            state_dict, prefix, local_metadata, strict, missing_keys, unexpected_keys, error_msgs
        )

    def __repr__(self) -> str:
        name = self.policy.origin.get("preset", digest_of(self.policy)[:8])
        return f"Augmenter(policy={name}, size={self.size}, seed={self._seed})"


def _as_words(number: int) -> Tensor:
    """Lowest first. A seed may be too large for one int64."""
    starts = range(0, max(number.bit_length(), 1), _WORD_BITS)
    return torch.tensor([(number >> start) % 2**_WORD_BITS for start in starts], device="cpu")


def _of_words(value: Any) -> Any:
    if not isinstance(value, Tensor):
        return value
    return sum(int(word) << _WORD_BITS * place for place, word in enumerate(value.flatten().tolist()))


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
