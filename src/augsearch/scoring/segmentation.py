"""Segmentation with DeepLabV3+ (Chen et al., 2018): the encoder and a new decoder learn the masks together."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, interpolate

from augsearch.data.dataset import IGNORED, Samples
from augsearch.encoders.encoder import Encoder
from augsearch.encoders.feature_maps import dilate, feature_maps
from augsearch.errors import InputError
from augsearch.policy.schema import Crop, Policy, View
from augsearch.scoring.finetune import FLIP
from augsearch.scoring.supervised import Loss, Supervised
from augsearch.sizes import Size
from augsearch.training.batches import Batches

MILD_CROP_AND_FLIP = Policy(views=(View(crop=Crop(scale=(0.5, 1), relative_ratio=True), stages=(FLIP,)),))

_WIDTH = 256
# DeepLab's rates of 6, 12 and 18 are for maps of about 30 places a side. On a smaller one they would read only padding.
_FIRST_RATE, _PLACES_TO_A_RATE = 6, 5


def decoder_class() -> Any:
    try:
        from segmentation_models_pytorch.decoders.deeplabv3.decoder import DeepLabV3PlusDecoder
    except ModuleNotFoundError:
        raise InputError("The protocol segment needs an extra: pip install 'augsearch[segment]'") from None
    return DeepLabV3PlusDecoder


class DeepLab(nn.Module):
    def __init__(self, encoder: Encoder, size: Size, classes: int) -> None:
        super().__init__()
        dilate(encoder)
        self.encoder = encoder
        with torch.no_grad():
            maps = feature_maps(encoder.eval(), encoder.mean.expand(2, -1, *size))
        rate = max(1, min(_FIRST_RATE, round(min(maps[-1].shape[2:]) / _PLACES_TO_A_RATE)))
        self.decoder = decoder_class()(
            encoder_channels=[0, 0, maps[0].shape[1], maps[-1].shape[1]],
            encoder_depth=5,
            out_channels=_WIDTH,
            atrous_rates=(rate, 2 * rate, 3 * rate),
            output_stride=16,
            aspp_separable=True,
            aspp_dropout=0.5,
        ).to(memory_format=torch.channels_last)
        self.classifier = nn.Conv2d(_WIDTH, classes, 1)

    def forward(self, images: Tensor) -> Tensor:
        # The decoder's own forward pass enlarges by a fixed factor, and so refuses sizes such as 480x854.
        maps = feature_maps(self.encoder, images)
        with self.encoder.mixed_precision(images):
            fine = self.decoder.block1(maps[0])
            context = interpolate(self.decoder.aspp(maps[-1]), fine.shape[2:], mode="bilinear")
            logits = self.classifier(self.decoder.block2(torch.cat([context, fine], dim=1)))
        return interpolate(logits.float(), images.shape[2:], mode="bilinear")


@dataclass(frozen=True)
class Segmentation(Supervised):
    kind = "Segmentation"
    optimiser = "adamw"
    weight_decay = 0.05

    def network(self, encoder: Encoder, size: Size, classes: int) -> nn.Module:
        return DeepLab(encoder, size, classes)

    def loss(self, samples: Samples, device: torch.device) -> Loss:
        return _pixel_loss


def _pixel_loss(logits: Tensor, batches: Batches, step: int) -> Tensor:
    masks = batches.masks(step).long()
    total = cross_entropy(logits, masks, ignore_index=IGNORED, reduction="sum")
    return total / (masks != IGNORED).sum().clamp_min(1)
