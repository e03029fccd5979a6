"""Backbones by name: our two, and everything in timm."""

import difflib
from typing import Any

from torch import nn

from augsearch.encoders.convnets import CONVNETS
from augsearch.errors import InputError


def create_backbone(
    name: str, channels: int, size: tuple[int, int], *, pretrained: bool = False
) -> nn.Module:
    """The network without a classifier. Only `pretrained`, with a timm tag, goes online."""
    if name in CONVNETS:
        return CONVNETS[name](channels)

    import timm

    if not timm.is_model(name):
        nearest = difflib.get_close_matches(name, [*CONVNETS, *timm.list_models()], n=3)
        hint = f" Did you mean {' or '.join(nearest)}?" if nearest else ""
        raise InputError(
            f"Unknown encoder {name!r}.{hint} Use {', '.join(CONVNETS)} or a name in timm.list_models()."
        )
    options: dict[str, Any] = {"pretrained": pretrained, "num_classes": 0, "in_chans": channels}
    config = timm.get_pretrained_cfg(name)
    if config is None or not config.fixed_input_size:
        return timm.create_model(name, **options)
    try:
        return timm.create_model(name, img_size=size, dynamic_img_size=True, dynamic_img_pad=True, **options)
    except TypeError:
        # Not a plain ViT: it takes one size, and the check of view sizes says so.
        return timm.create_model(name, img_size=size, **options)
