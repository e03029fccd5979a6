"""An encoder's feature maps, for tasks that label pixels."""

from contextlib import ExitStack

import torch
from torch import Tensor, nn

from augsearch.encoders.convnets import CONVNETS
from augsearch.encoders.encoder import Encoder
from augsearch.encoders.narrow_maps import guard_narrow_maps
from augsearch.encoders.recomputing import recompute_blocks
from augsearch.errors import InputError

_FINEST_STRIDE = 4


def feature_maps(encoder: Encoder, images: Tensor) -> list[Tensor]:
    """The last [B, C, h, w] at each resolution, from a quarter of the images' (or the finest) to the coarsest."""
    standard = encoder.standardised(images)
    with encoder.mixed_precision(images):
        if hasattr(encoder.backbone, "forward_intermediates"):
            maps = encoder.backbone.forward_intermediates(standard, intermediates_only=True)  # type: ignore[operator]
        else:
            maps = _outputs_of_layers(encoder.backbone, standard)
    by_area = {each.shape[2] * each.shape[3]: each for each in maps}
    if not by_area:
        raise InputError(
            "Masks need an encoder with [B, C, H, W] feature maps. Choose a convolutional or timm one."
        )
    ordered = [by_area[area] for area in sorted(by_area, reverse=True) if area > 1 or len(by_area) == 1]
    coarse = [each for each in ordered if (each.shape[2] - 1) * _FINEST_STRIDE < images.shape[2]]
    return coarse or ordered[-1:]


def _outputs_of_layers(network: nn.Module, images: Tensor) -> list[Tensor]:
    outputs: list[object] = []
    with ExitStack() as hooks:
        for layer in network.modules():
            hooks.enter_context(layer.register_forward_hook(lambda _, __, output: outputs.append(output)))
        network(images)
    return [output for output in outputs if isinstance(output, Tensor) and output.ndim == 4]


def dilate(encoder: Encoder) -> None:
    """Trade a timm network's last stride for dilation, as DeepLab does. The weights stay as they are."""
    if encoder.architecture is None or encoder.architecture in CONVNETS:
        return
    import timm

    try:
        dilated = timm.create_model(
            encoder.architecture, num_classes=0, in_chans=encoder.mean.shape[1], output_stride=16
        )
        dilated.load_state_dict(encoder.backbone.state_dict())
    except (TypeError, AssertionError, RuntimeError):
        # Transformers and some others have one stride only, which the decoder can also take.
        return
    for old, new in zip(encoder.backbone.parameters(), dilated.parameters(), strict=True):
        new.requires_grad_(old.requires_grad)
    if encoder.running.recompute:
        recompute_blocks(dilated, encoder.architecture)
    guard_narrow_maps(dilated)
    encoder.backbone = dilated.to(encoder.mean.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
