"""Trade time for memory without changing the result."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm
from torch.utils.checkpoint import checkpoint

from augsearch.errors import InputError

_PIXELS_AT_ONCE, _PIXELS_AT_ONCE_ON_CUDA = 2**17, 2**23


def in_chunks(features_of: Callable[[slice], Tensor], images: Tensor) -> Tensor:
    """For a function that treats each image alone, such as a frozen encoder. Only one chunk keeps activations."""
    pixels = _PIXELS_AT_ONCE_ON_CUDA if images.is_cuda else _PIXELS_AT_ONCE
    rows = max(1, pixels // (images.shape[2] * images.shape[3]))
    chunks = [slice(start, start + rows) for start in range(0, len(images), rows)]
    if len(chunks) == 1 or not torch.is_grad_enabled():
        return torch.cat([features_of(chunk) for chunk in chunks])
    return torch.cat([checkpoint(features_of, chunk, use_reentrant=False) for chunk in chunks])


def recompute_blocks(backbone: nn.Module, name: str) -> None:
    """In training, batch norm ties the images together, so it is the depth that is cut into pieces."""
    try:
        backbone.set_grad_checkpointing(True)  # type: ignore[operator]
    except (AttributeError, AssertionError):
        raise InputError(
            f"recompute needs an encoder with timm's set_grad_checkpointing, which {name} lacks. "
            "Set recompute=false, and lower batch_size if memory is short."
        ) from None


@contextmanager
def statistics_counted_once(module: nn.Module) -> Iterator[None]:
    """Around a backward pass, whose second forward pass would move batch norm's running statistics again."""
    norms = [layer for layer in module.modules() if isinstance(layer, _BatchNorm)]
    before = [(buffer, buffer.clone()) for norm in norms for buffer in norm.buffers()]
    yield
    for buffer, value in before:
        buffer.copy_(value)
