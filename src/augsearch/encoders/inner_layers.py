"""Features from several depths. Published weights fit their last layer to their own task, and inner ones less so."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial

import torch
from torch import Tensor, nn

_DEPTHS = 3


@torch.no_grad()
def inner_layers(backbone: nn.Module, images: Tensor) -> dict[str, int]:
    """The layers to pool beside the backbone's own output, with their widths.

    In a stack of equal blocks, such as a ViT, they end each third of it. In a network that shrinks its maps, they end
    the two stages before the last, since the output is that one's mean.
    """
    names = [name for name, _ in backbone.named_modules() if name]
    with _outputs(backbone.eval(), names) as outputs:
        backbone(images)
    shapes = {name: _by_position(backbone, each).shape[1:] for name, each in outputs.items() if each.ndim > 2}
    for name, stack in backbone.named_modules():
        blocks = [f"{name}.{child}".lstrip(".") for child, _ in stack.named_children()]
        gives_tokens = all(block in shapes and outputs[block].ndim == 3 for block in blocks)
        is_stack = gives_tokens and len(blocks) >= _DEPTHS and len(set(map(shapes.get, blocks))) == 1
        if is_stack and 2 * _size(stack) > _size(backbone):
            ends = (blocks[math.ceil(len(blocks) * part / _DEPTHS) - 1] for part in range(1, _DEPTHS + 1))
            return {name: shapes[name][1] for name in ends}
    # Stages are the outermost layers among which the resolution changes. The last at each resolution ends one.
    stages: dict[int, str] = {}
    for name in sorted(shapes, key=_nesting):
        if len(stages) >= _DEPTHS and _nesting(name) > max(map(_nesting, stages.values())):
            break
        if (positions := shapes[name][0]) > 1 and _nesting(name) == _nesting(stages.get(positions, name)):
            stages[positions] = name
    return {stages[each]: shapes[stages[each]][1] for each in sorted(stages, reverse=True)[-_DEPTHS:-1]}


def pooled_with_output(backbone: nn.Module, images: Tensor, layers: Sequence[str]) -> Tensor:
    """[B, D]: each layer's mean over positions, and then the backbone's output."""
    if not layers:
        last: Tensor = backbone(images).flatten(1)
        return last
    with _outputs(backbone, layers) as outputs:
        last = backbone(images).flatten(1)
    # A mean is more exact than the values in it, and bf16 would round that away.
    means = (_by_position(backbone, outputs[name]).mean(dim=1, dtype=images.dtype) for name in layers)
    return torch.cat([*means, last.to(images.dtype)], dim=1)


@contextmanager
def _outputs(backbone: nn.Module, names: Sequence[str]) -> Iterator[dict[str, Tensor]]:
    outputs: dict[str, Tensor] = {}

    def keep(name: str, layer: nn.Module, inputs: object, output: object) -> None:
        # The blocks of some libraries add their attention weights.
        first = output[0] if isinstance(output, tuple) and output else output
        if isinstance(first, Tensor):
            outputs[name] = first

    with ExitStack() as hooks:
        for name in names:
            hooks.enter_context(backbone.get_submodule(name).register_forward_hook(partial(keep, name)))
        yield outputs


def _by_position(backbone: nn.Module, output: Tensor) -> Tensor:
    """[B, positions, channels], from tokens or from maps."""
    has_channels_last = output.ndim == 3 or getattr(backbone, "output_fmt", None) == "NHWC"
    return output.flatten(1, -2) if has_channels_last else output.flatten(2).transpose(1, 2)


def _size(module: nn.Module) -> int:
    return sum(each.numel() for each in module.parameters())


def _nesting(name: str) -> int:
    return name.count(".")
