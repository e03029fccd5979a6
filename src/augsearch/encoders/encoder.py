"""An encoder, and the plan from which any process can build the same one."""

import hashlib
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import safetensors.torch
import torch
from torch import Tensor, nn

from augsearch.encoders.architectures import create_backbone, size_refusal
from augsearch.encoders.narrow_maps import guard_narrow_maps
from augsearch.encoders.pretrained import layers_with_statistics
from augsearch.encoders.recomputing import recompute_blocks
from augsearch.encoders.weights import WeightsCard
from augsearch.errors import InputError
from augsearch.generators import generators_kept
from augsearch.settings.model import Compilation, Precision
from augsearch.sizes import Size


@dataclass(frozen=True)
class Running:
    """How a backbone is run, as in the settings of the same names."""

    precision: Precision = "fp32"
    compile: Compilation = "off"
    recompute: bool = False


class Encoder(nn.Module):
    """Images [B, C, H, W] in 0..1 to features [B, D]."""

    mean: Tensor
    std: Tensor
    architecture: str | None = None
    """The name that builds the same backbone. The user's own has none."""

    def __init__(
        self,
        backbone: nn.Module,
        mean: tuple[float, ...],
        std: tuple[float, ...],
        running: Running,
        *,
        published: bool = False,
    ) -> None:
        super().__init__()
        self.backbone, self.running, self.published = backbone, running, published
        # By name, since copying, dilating and synchronising across ranks each replace the layers.
        self._frozen_norms = layers_with_statistics(backbone) if published else frozenset()
        if running.precision == "bf16":
            guard_narrow_maps(backbone)
        self.register_buffer("mean", torch.tensor(mean).view(1, -1, 1, 1))
        self.register_buffer("std", torch.tensor(std).view(1, -1, 1, 1))
        self.train()

    def train(self, mode: bool = True) -> Self:
        """Published weights keep their batch-norm statistics, which those of small, augmented views would replace."""
        super().train(mode)
        for name in self._frozen_norms:
            self.backbone.get_submodule(name).eval()
        return self

    def forward(self, images: Tensor) -> Tensor:
        """Features are always fp32, and so are the heads, losses and LID that follow."""
        standard = self.standardised(images)
        with self.mixed_precision(images):
            features: Tensor = self.backbone(standard)
        return features.flatten(1).to(images.dtype)

    def standardised(self, images: Tensor) -> Tensor:
        return (images - self.mean) / self.std

    def mixed_precision(self, images: Tensor) -> AbstractContextManager[object]:
        """In training alone: bf16's rounding is noise in every direction, which LID reads as dimensions."""
        is_mixed = self.running.precision == "bf16" and self.training
        return torch.autocast(images.device.type, torch.bfloat16) if is_mixed else nullcontext()

    @torch.no_grad()
    def width(self, size: Size) -> int:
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
    running: Running = field(default_factory=Running)
    delicate: bool = False
    """Whether its weights are published ones that need an even lower learning rate than others."""
    fingerprint: str | None = None
    """Of the weights and the forward pass of what `factory` makes."""

    @cached_property
    def identity(self) -> dict[str, Any]:
        weights = None if self.weights is None else hashlib.sha256(self.weights).hexdigest()
        start = self.card.model_dump(include={"encoder", "size", "mean", "std"})
        if self.fingerprint is not None:
            start["fingerprint"] = self.fingerprint
        return start | {"weights": weights, "precision": self.running.precision}

    def without_weights(self) -> "EncoderPlan":
        return replace(
            self, weights=None, delicate=False, card=self.card.model_copy(update={"published": False})
        )

    def backbone(self) -> nn.Module:
        if self.factory is not None:
            return self.factory()
        return create_backbone(self.card.encoder, len(self.card.mean), self.card.size)

    def build(self, device: torch.device, weights: bytes | None = None) -> Encoder:
        backbone = self.backbone()
        if (start := weights or self.weights) is not None:
            backbone.load_state_dict(safetensors.torch.load(start))
        if self.running.recompute:
            recompute_blocks(backbone, self.card.encoder)
        encoder = Encoder(
            backbone, self.card.mean, self.card.std, self.running, published=self.card.published
        ).to(device)
        if self.factory is None:
            encoder.architecture = self.card.encoder
            # The user's own network may call .view(), which this layout breaks.
            encoder.to(memory_format=torch.channels_last)
        return encoder

    def compile_in(self, module: nn.Module) -> None:
        """After any copy is made, since a copy of a compiled network is not compiled."""
        for encoder in module.modules() if self.running.compile != "off" else ():
            if isinstance(encoder, Encoder):
                encoder.backbone.compile(mode="reduce-overhead" if self.running.compile == "graphs" else None)

    @generators_kept()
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
