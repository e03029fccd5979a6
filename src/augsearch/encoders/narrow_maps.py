"""In bf16 on the CPU, torch 2.14 gives a strided convolution of a map one pixel wide a wrong or NaN weight gradient."""

from torch import Tensor, nn
from torch.nn.functional import pad


def guard_narrow_maps(network: nn.Module) -> None:
    """Such a map gets a column of the zeros that the convolution's own padding would hold, which changes no value."""
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d) and layer.stride[1] > 1 and layer.padding_mode == "zeros":
            reach = layer.dilation[1] * (layer.kernel_size[1] - 1)
            if reach > 0 and layer.padding[1] == reach / 2:
                layer.register_forward_pre_hook(_widened)


def _widened(layer: nn.Module, inputs: tuple[Tensor]) -> Tensor | None:
    return pad(inputs[0], (0, 1)) if inputs[0].is_cpu and inputs[0].shape[-1] == 1 else None
