"""A ViT whose output is its class token need not finish the other tokens in its last block."""

import sys
from typing import Any

from torch import Tensor, nn


def finish_only_class_token(backbone: Any) -> None:
    """For timm's ViT. Its output stays the same, but the last block's tokens for the patches lose their meaning."""
    # Whoever has made such a network has imported timm, which is slow to import.
    vit = sys.modules.get("timm.models.vision_transformer")
    if vit is None or type(backbone) is not vit.VisionTransformer:
        return
    last = backbone.blocks[-1]
    if backbone.global_pool == "token" and type(last) is vit.Block and type(last.attn) is vit.Attention:
        # Each branch then gives one token, which the residual sum adds to all.
        for layer in (last.attn.proj, last.norm2):
            layer.register_forward_pre_hook(_first_token)


def _first_token(layer: nn.Module, inputs: tuple[Tensor]) -> Tensor:
    return inputs[0][:, :1]
