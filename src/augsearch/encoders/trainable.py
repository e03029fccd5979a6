"""Which of an encoder's parameters and statistics a training moves, and how fast."""

from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from torch import nn

from augsearch.encoders.pretrained import layers_with_statistics
from augsearch.errors import InputError

# The usual rates suit random weights. They would undo what pretrained ones know.
PRETRAINED_RATE_SHARE, DELICATE_RATE_SHARE = 1 / 10, 1 / 100
Blocks = int | Literal["third"] | None


@dataclass(frozen=True)
class Trainable:
    """What moves in a backbone. The optimiser, train mode, an EMA teacher and checkpoints all follow it.

    Attributes:
        last_blocks: Only this many blocks at the end learn, and the rest run as in eval mode. None trains all
            blocks, "third" the last third of them, and 0 freezes the whole encoder.
        statistics: Whether running statistics that came with the weights move. Those of new layers always do.
        rate_share: The share of the usual learning rate that suits the weights.
    """

    last_blocks: Blocks = None
    statistics: bool = True
    rate_share: float = 1.0

    def frozen_parameters(self, backbone: nn.Module) -> frozenset[str]:
        """The names of the parameters outside the last blocks."""
        if self.last_blocks is None:
            return frozenset()
        if self.last_blocks == 0:
            return frozenset(name for name, _ in backbone.named_parameters())
        blocks = _blocks(backbone)
        count = max(1, len(blocks) // 3) if self.last_blocks == "third" else self.last_blocks
        if not 0 < count <= len(blocks):
            raise InputError(f"The encoder can train 0 to {len(blocks)} last blocks, not {count}.")
        return frozenset(name for block in blocks[:-count] for name in block)

    def frozen_layers(self, backbone: nn.Module) -> frozenset[str]:
        """The names of the layers that stay in eval mode while the rest train."""
        layers = set() if self.statistics else set(layers_with_statistics(backbone))
        frozen, is_frozen = self.frozen_parameters(backbone), False
        for name, layer in backbone.named_modules():
            # A layer without parameters, such as dropout, goes with the last one before it that has some.
            if own := dict(layer.named_parameters(name)):
                is_frozen = own.keys() <= frozen
            if is_frozen:
                layers.add(name)
        return frozenset(layers)


def _blocks(backbone: nn.Module) -> list[list[str]]:
    """The parameters' names by block: timm's own groups, or else the backbone's children.

    A group without a weight matrix, such as a normalisation layer, belongs to the block before it.
    """
    parameters = dict(backbone.named_parameters())
    groups = [list(names) for _, names in groupby(parameters, key=lambda name: name.partition(".")[0])]
    if callable(matcher := getattr(backbone, "group_matcher", None)):
        from timm.models import group_parameters

        groups = list(group_parameters(backbone, matcher(coarse=False)).values())
    blocks: list[list[str]] = []
    for names in groups:
        if not blocks or any(parameters[name].ndim > 1 for name in names):
            blocks.append([])
        blocks[-1] += names
    return blocks
