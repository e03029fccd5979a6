"""Whether a network has been trained, going by its weights alone."""

import math

import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _NormBase

# A user may pass a batch or two through a new network, to see its output's shape.
_BATCHES_OF_A_TRY = 10
_LAYERS_EXAMINED, _SIDE_EXAMINED = 16, 256


def is_pretrained(network: nn.Module) -> bool:
    """Every usual initialisation leaves normalisation layers constant and draws other weights independently.

    A fixed seed proves nothing, and neither does timm's `pretrained_cfg`, which untrained networks carry too.
    """
    layers = [layer for layer in network.modules() if not any(map(_is_lazy, layer.parameters(recurse=False)))]
    if any(_has_learnt_affine(layer) or _has_settled_statistics(layer) for layer in layers):
        return True
    weighted = [layer for layer in layers if isinstance(layer, nn.Conv2d | nn.Linear)]
    examined = weighted[:: math.ceil(len(weighted) / _LAYERS_EXAMINED) or 1]
    learnt = sum(_is_correlated(layer.weight) or _has_left_default_range(layer) for layer in examined)
    return learnt > 0 and 2 * learnt >= len(examined)


def layers_with_statistics(network: nn.Module) -> frozenset[str]:
    """The names of the normalisation layers whose running statistics come from data."""
    return frozenset(name for name, layer in network.named_modules() if _has_statistics(layer))


def is_delicate(network: nn.Module) -> bool:
    """For published weights. Transformers lose theirs within a few steps at the rate that suits a ResNet."""
    has_layer_norm = any(isinstance(layer, nn.LayerNorm) for layer in network.modules())
    return has_layer_norm or not layers_with_statistics(network)


def _is_lazy(parameter: Tensor) -> bool:
    return isinstance(parameter, nn.UninitializedParameter)


def _varies(values: Tensor | None) -> bool:
    return values is not None and bool(values.min() < values.max())


def _has_statistics(layer: nn.Module) -> bool:
    variance = layer.running_var if isinstance(layer, _NormBase) else None
    return variance is not None and bool((variance != 1).any())


def _has_settled_statistics(layer: nn.Module) -> bool:
    """Statistics with a count of zero were loaded from a file that leaves the count out."""
    count = getattr(layer, "num_batches_tracked", None)
    return _has_statistics(layer) and not 0 < int(count or 0) < _BATCHES_OF_A_TRY


def _has_learnt_affine(layer: nn.Module) -> bool:
    """Some initialisations draw the scale, but they leave the shift at zero."""
    is_norm = isinstance(layer, _NormBase | nn.LayerNorm | nn.GroupNorm)
    return is_norm and _varies(getattr(layer, "weight", None)) and _varies(getattr(layer, "bias", None))


@torch.no_grad()
def _is_correlated(weight: Tensor) -> bool:
    """Independent entries of spread s keep an m x n matrix's norm near s (√m + √n), by Marchenko and Pastur."""
    matrix = weight.flatten(1)[:_SIDE_EXAMINED, :_SIDE_EXAMINED].cpu().double()
    if not _varies(matrix) or not matrix.isfinite().all():
        return False
    edge = matrix.std() * (sum(map(math.sqrt, matrix.shape)) + 3)
    return bool(torch.linalg.matrix_norm(matrix - matrix.mean(), 2) > edge)


@torch.no_grad()
def _has_left_default_range(layer: nn.Conv2d | nn.Linear) -> bool:
    """After a short training, weights keep the spread of torch's uniform default, but some lie past its bound."""
    weight = layer.weight.float()
    bound = weight[0].numel() ** -0.5
    keeps_spread = 0.9 < float(weight.std(correction=0)) * math.sqrt(3) / bound < 1.15
    return keeps_spread and float(weight.abs().max()) > 1.01 * bound and _varies(layer.bias)
