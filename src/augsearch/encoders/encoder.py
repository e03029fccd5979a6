"""An encoder, and the plan from which any process can build the same one."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _NormBase
from torch.utils.flop_counter import FlopCounterMode

from augsearch.encoders.architectures import create_backbone, size_refusal
from augsearch.encoders.class_token import finish_only_class_token
from augsearch.encoders.inner_layers import inner_layers, pooled_with_output
from augsearch.encoders.narrow_maps import guard_narrow_maps
from augsearch.encoders.packed_weights import PackedWeights, bears_bf16
from augsearch.encoders.recomputing import recompute_blocks
from augsearch.encoders.trainable import DELICATE_RATE_SHARE, PRETRAINED_RATE_SHARE, Blocks, Trainable
from augsearch.encoders.weights import StartingWeights, WeightsCard, adapter_from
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
    device: str = "cpu"
    """Where it is planned to run."""


class Encoder(nn.Module):
    """Maps images [B, C, H, W] in 0..1 to features [B, D].

    Args:
        backbone: The network, which gets standardised images.
        mean: For each channel, what is subtracted from the images.
        std: For each channel, what they are then divided by.
        running: The precision, compilation and recomputation.
        trainable: Which of the backbone's parameters and statistics a training moves.
    """

    mean: Tensor
    std: Tensor
    architecture: str | None = None
    """The name that builds the same backbone. The user's own has none."""
    layers: tuple[str, ...] = ()
    """Inner layers whose means stand before the backbone's output."""
    is_reproducible = False
    """Whether building it again is sure to give the same weights. A user's function may draw its own."""
    packed_weights: PackedWeights | None = None
    """With them, it runs in bf16 outside training too."""

    def __init__(
        self,
        backbone: nn.Module,
        mean: tuple[float, ...],
        std: tuple[float, ...],
        running: Running,
        trainable: Trainable,
    ) -> None:
        super().__init__()
        self.backbone, self.running = backbone, running
        self.adapter: nn.Module = nn.Identity()
        if running.precision == "bf16":
            guard_narrow_maps(backbone)
        self.register_buffer("mean", torch.tensor(mean).view(1, -1, 1, 1))
        self.register_buffer("std", torch.tensor(std).view(1, -1, 1, 1))
        self._restrict(trainable)

    def freeze(self) -> Self:
        """From now on nothing in it moves, and it stays in eval mode."""
        return self._restrict(replace(self.trainable, last_blocks=0))

    def _restrict(self, trainable: Trainable) -> Self:
        self.trainable = trainable
        # By name, since copying, dilating and synchronising across ranks each replace the layers.
        self.frozen_parameters = {f"backbone.{name}" for name in trainable.frozen_parameters(self.backbone)}
        self._frozen_layers = trainable.frozen_layers(self.backbone)
        for name in self.frozen_parameters:
            self.get_parameter(name).requires_grad_(False)
        return self.train()

    def train(self, mode: bool = True) -> Self:
        """The layers that `trainable` freezes stay in eval mode, and so keep their statistics."""
        super().train(mode and self.trainable.last_blocks != 0)
        for name, layer in self.backbone.named_modules():
            if name in self._frozen_layers:
                layer.eval()
        return self

    def unmoved(self) -> set[str]:
        """The keys of `state_dict` that a checkpoint can leave out, since a training leaves them as they were."""
        statistics = {
            key
            for name, layer in self.backbone.named_modules()
            if name in self._frozen_layers and isinstance(layer, _NormBase)
            for key, _ in layer.named_buffers(f"backbone.{name}")
        }
        return self.frozen_parameters | statistics if self.is_reproducible else set()

    def forward(self, images: Tensor) -> Tensor:
        """Features are always fp32, and so are the heads, losses and LID that follow."""
        standard = self.standardised(images)
        with self.mixed_precision(images):
            pooled = pooled_with_output(self.backbone, standard, self.layers)
        features: Tensor = self.adapter(pooled.to(images.dtype))
        return features

    def standardised(self, images: Tensor) -> Tensor:
        return (images - self.mean) / self.std

    def mixed_precision(self, images: Tensor) -> AbstractContextManager[object]:
        """As a rule in training alone: bf16's rounding is noise in every direction, which LID reads as dimensions."""
        if self.packed_weights is not None and not self.training:
            return self.packed_weights.autocast()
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
    """All that is needed to build an encoder, in a form that can be sent to a worker."""

    card: WeightsCard
    weights: StartingWeights | None = None
    """Without them, the seed draws them."""
    factory: Callable[[], nn.Module] | None = None
    """The user's own backbone. `card.encoder` then holds a digest of its structure."""
    running: Running = field(default_factory=Running)
    delicate: bool = False
    """Whether its weights are published ones that need an even lower learning rate than others."""
    fingerprint: str | None = None
    """Of the weights and the forward pass of what `factory` makes."""
    last_blocks: Blocks = None
    """Only this many blocks at the backbone's end are trained. None trains all."""
    adapter: StartingWeights | None = None
    """A linear layer after the pooled features."""

    @property
    def trainable(self) -> Trainable:
        """Published weights learn slowly, and keep the statistics that those of augmented views would replace."""
        if not self.card.published:
            return Trainable(self.last_blocks)
        share = DELICATE_RATE_SHARE if self.delicate else PRETRAINED_RATE_SHARE
        return Trainable(self.last_blocks, statistics=False, rate_share=share)

    @property
    def identity(self) -> dict[str, Any]:
        start = self.card.model_dump(include={"encoder", "size", "mean", "std"})
        start |= {"weights": self.weights and self.weights.digest, "precision": self.running.precision}
        optional: dict[str, object] = {"fingerprint": self.fingerprint, "last_blocks": self.last_blocks}
        optional |= {"layers": self.card.layers or None, "adapter": self.adapter and self.adapter.digest}
        return start | {name: value for name, value in optional.items() if value is not None}

    def starting_from(self, weights: bytes | None) -> "EncoderPlan":
        """The same plan with other starting weights, given as safetensors."""
        return replace(self, weights=None if weights is None else StartingWeights.of(weights))

    @generators_kept()
    def at_several_depths(self) -> "EncoderPlan":
        """The same plan, with inner layers pooled beside the output."""
        # At 64 px every stage of the usual networks still has a map.
        size = self.card.size if self.factory else tuple(max(side, 64) for side in self.card.size)
        layers = inner_layers(self.backbone(), torch.zeros(2, len(self.card.mean), *size))
        return replace(self, card=self.card.model_copy(update={"layers": layers}))

    def bare(self) -> "EncoderPlan":
        """The backbone alone, as a training takes it."""
        return replace(self, adapter=None, card=self.card.model_copy(update={"layers": {}}))

    @torch.no_grad()
    @generators_kept()
    def flops(self) -> int:
        """Of a pass of one image."""
        encoder = self.build(torch.device("cpu")).eval().requires_grad_(False)
        with FlopCounterMode(display=False) as counter:
            encoder(torch.zeros(1, len(self.card.mean), *self.card.size))
        return max(int(counter.get_total_flops()), 1)

    def without_weights(self) -> "EncoderPlan":
        return replace(
            self.bare(),
            weights=None,
            delicate=False,
            card=self.card.model_copy(update={"published": False, "layers": {}}),
        )

    def backbone(self) -> nn.Module:
        if self.factory is not None:
            return self.factory()
        return create_backbone(self.card.encoder, len(self.card.mean), self.card.size)

    def build(self, device: torch.device, weights: bytes | None = None) -> Encoder:
        """A new encoder in train mode. `weights`, as safetensors, take the place of the starting ones."""
        backbone = self.backbone()
        if start := weights or (self.weights and self.weights.content):
            backbone.load_state_dict(safetensors.torch.load(start))
        if self.running.recompute:
            recompute_blocks(backbone, self.card.encoder)
        encoder = Encoder(backbone, self.card.mean, self.card.std, self.running, self.trainable).to(device)
        encoder.layers = tuple(self.card.layers)
        if self.adapter is not None:
            encoder.adapter = adapter_from(self.adapter.content).to(device)
        encoder.is_reproducible = self.factory is None or bool(start)
        if self.factory is None:
            encoder.architecture = self.card.encoder
            # The user's own network may call .view(), which this layout breaks.
            encoder.to(memory_format=torch.channels_last)
        return encoder

    def for_inference(self, device: torch.device, trained: Encoder | None = None) -> Encoder:
        """An encoder in eval mode, for pooled features that LID never measures. Its weights must not change any more.

        On the CPU, a published network runs in bf16 where trainings do, if it bears that. The user's own may hold
        steps that bf16 would spoil, so it stays in fp32.

        Args:
            device: Where it runs.
            trained: One that this plan built earlier, in place of a new one.
        """
        encoder = (trained or self.build(device)).eval()
        is_own = self.factory is not None and self.card.config is None
        is_wanted = self.running.precision == "bf16" and device.type == "cpu" and self.card.published
        if is_wanted and not is_own and bears_bf16(encoder.backbone):
            encoder.packed_weights = PackedWeights()
            if not encoder.layers:
                finish_only_class_token(encoder.backbone)
        return encoder

    def compile_in(self, module: nn.Module) -> None:
        """After any copy is made, since a copy of a compiled network is not compiled."""
        for encoder in module.modules() if self.running.compile != "off" else ():
            if isinstance(encoder, Encoder):
                encoder.backbone.compile(mode="reduce-overhead" if self.running.compile == "graphs" else None)

    @generators_kept()
    def usable_sizes(self, sizes: Iterable[tuple[int, int]]) -> set[tuple[int, int]]:
        """Those at which the network runs, and gives as many features as at its own size."""
        encoder, usable = self.build(torch.device("cpu")), set()
        width = encoder.width(self.card.size)
        for size in sizes:
            # A user's network may refuse a size with any error.
            with suppress(Exception):
                usable |= {size} if encoder.width(size) == width else set()
        return usable

    @generators_kept()
    def check_sizes(self, sizes: Iterable[tuple[int, int]], built: Encoder | None = None) -> None:
        """Refuse, before any training, a view that the network cannot take. One already `built` saves building it."""
        encoder, widths = built or self.build(torch.device("cpu")), set()
        for height, width in sizes:
            try:
                widths.add(encoder.width((height, width)))
            except Exception as error:
                raise size_refusal(self.card.encoder, len(self.card.mean), (height, width), error) from None
        if len(widths) > 1:
            raise InputError(
                f"The encoder {self.card.encoder} gives {min(widths)} features for small views and {max(widths)} "
                "for large ones. End it with a global pool, or choose a method and a policy without small views."
            )
