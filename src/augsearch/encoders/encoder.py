"""An encoder, and the plan from which any process can build the same one."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from augsearch.encoders.architectures import create_backbone, size_refusal
from augsearch.encoders.weights import WeightsCard
from augsearch.errors import InputError


class Encoder(nn.Module):
    """Images [B, C, H, W] in 0..1 to features [B, D]."""

    mean: Tensor
    std: Tensor

    def __init__(self, backbone: nn.Module, mean: tuple[float, ...], std: tuple[float, ...]) -> None:
        super().__init__()
        self.backbone = backbone
        self.register_buffer("mean", torch.tensor(mean).view(1, -1, 1, 1))
        self.register_buffer("std", torch.tensor(std).view(1, -1, 1, 1))

    def forward(self, images: Tensor) -> Tensor:
        features: Tensor = self.backbone((images - self.mean) / self.std)
        return features.flatten(1)

    @torch.no_grad()
    def width(self, size: tuple[int, int]) -> int:
        """Measured, since what a network declares may be the width before its last layer."""
        was_training = self.training
        features = self.eval()(self.mean.expand(2, -1, *size))
        self.train(was_training)
        return int(features.shape[1])


@dataclass(frozen=True)
class EncoderPlan:
    card: WeightsCard
    weights: bytes | None = field(default=None, repr=False)
    """The backbone's starting weights as safetensors. Without them, the seed draws them."""
    factory: Callable[[], nn.Module] | None = None
    """The user's own backbone. `card.encoder` then holds a digest of its structure."""

    @cached_property
    def identity(self) -> dict[str, Any]:
        weights = None if self.weights is None else hashlib.sha256(self.weights).hexdigest()
        return self.card.model_dump(include={"encoder", "size", "mean", "std"}) | {"weights": weights}

    def backbone(self) -> nn.Module:
        if self.factory is not None:
            return self.factory()
        return create_backbone(self.card.encoder, len(self.card.mean), self.card.size)

    def build(self, device: torch.device, weights: bytes | None = None) -> Encoder:
        backbone = self.backbone()
        if (start := weights or self.weights) is not None:
            backbone.load_state_dict(safetensors.torch.load(start))
        encoder = Encoder(backbone, self.card.mean, self.card.std).to(device)
        if self.factory is None:
            # The user's own network may call .view(), which this layout breaks.
            encoder.to(memory_format=torch.channels_last)
        return encoder

    def check_sizes(self, sizes: Iterable[tuple[int, int]]) -> None:
        """Refuse, before any training, a view that the network cannot take."""
        encoder, widths = self.build(torch.device("cpu")), set()
        for height, width in sizes:
            try:
                widths.add(encoder.width((height, width)))
            except Exception as error:
                raise size_refusal(self.card.encoder, len(self.card.mean), (height, width), error) from None
        if len(widths) > 1:
            raise InputError(
                f"The encoder {self.card.encoder} gives {min(widths)} features for small views and {max(widths)} "
                "for large ones. End it with a global pool, or choose a method without small views."
            )
