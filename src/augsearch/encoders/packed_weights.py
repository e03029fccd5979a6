"""Faster passes in bf16 on the CPU, for a network whose weights no longer change."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, linear, scaled_dot_product_attention
from torch.overrides import TorchFunctionMode

_ONEDNN = torch.ops.mkldnn
_NO_ACTIVATION = ("none", (), "")
# oneDNN chooses a weight's layout for a number of rows. It takes any other number too.
_USUAL_ROWS = 1024
# Beyond this, the whole table of attention weights takes too much memory.
_MOST_TOKENS = 1024
_MOST_BATCH_NORMS = 20


def bears_bf16(network: nn.Module) -> bool:
    """Each batch norm magnifies the rounding of its input.

    The error is 2 to 3% of the features' spread in ResNet-18, ConvNeXt and DINOv2. With 34 batch norms or more, as in
    ResNet-50, EfficientNet and MobileNet, it is 6 to 12%, which costs MobileNet's probe half a point.
    """
    return sum(isinstance(layer, nn.BatchNorm2d) for layer in network.modules()) <= _MOST_BATCH_NORMS


class PackedWeights(TorchFunctionMode):
    """Autocast rounds every weight for each batch, and oneDNN reorders those of linear layers. This does both once.

    It stands in for torch's functions and not for layers, so the network keeps its fp32 weights and its structure.
    """

    def __init__(self) -> None:
        super().__init__()
        self._rounded = cache(Tensor.bfloat16)
        self._packed = cache(lambda weight: _ONEDNN._reorder_linear_weight(weight.bfloat16(), _USUAL_ROWS))

    @contextmanager
    def autocast(self) -> Iterator[None]:
        # The user may ask for bf16 on a CPU that oneDNN has no such kernels for.
        can_pack = torch.backends.mkldnn.is_available() and _ONEDNN._is_mkldnn_bf16_supported()
        with torch.no_grad(), torch.autocast("cpu", torch.bfloat16), self if can_pack else nullcontext():
            yield

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        if func is scaled_dot_product_attention and _is_plain_attention(args, kwargs):
            return _attention(*args)
        if func in (linear, conv2d) and _has_fixed_weights(args):
            inputs, weight, bias, *geometry = args
            bias = None if bias is None else self._rounded(bias)
            if func is linear:
                return _ONEDNN._linear_pointwise(
                    inputs.bfloat16(), self._packed(weight), bias, *_NO_ACTIVATION
                )
            # A convolution's best layout depends on the size of its input, and a wrong one costs more than none.
            return conv2d(inputs, self._rounded(weight), bias, *geometry, **kwargs)
        return func(*args, **kwargs)


def _has_fixed_weights(args: Sequence[Any]) -> bool:
    """A weight that is no parameter is computed anew in each pass."""
    return len(args) >= 3 and isinstance(args[1], nn.Parameter) and isinstance(args[2], nn.Parameter | None)


def _is_plain_attention(args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool:
    has_options = any(isinstance(each, Tensor) or each for each in kwargs.values())
    return len(args) == 3 and not has_options and max(each.shape[-2] for each in args) <= _MOST_TOKENS


def _attention(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """torch's fused attention is no faster in bf16 than in fp32 on a CPU without AMX. Two plain products are."""
    scores = (query * query.shape[-1] ** -0.5).bfloat16() @ key.bfloat16().mT
    weighted: Tensor = scores.softmax(dim=-1) @ value.bfloat16()
    return weighted
