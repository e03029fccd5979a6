"""Backbones by name: our two, and everything in timm."""

import difflib
from typing import Any

from torch import nn

from augsearch.encoders.convnets import CONVNETS
from augsearch.errors import InputError
from augsearch.sizes import Size


def is_architecture(name: str) -> bool:
    if name in CONVNETS:
        return True

    import timm

    return timm.is_model(name)


def create_backbone(name: str, channels: int, size: Size, **changes: Any) -> nn.Module:
    """The network without a classifier. `changes` are further arguments of `timm.create_model`."""
    if name in CONVNETS:
        return CONVNETS[name](channels)

    import timm

    if not timm.is_model(name):
        nearest = difflib.get_close_matches(name, [*CONVNETS, *timm.list_models()], n=3)
        hint = f" Did you mean {' or '.join(nearest)}?" if nearest else ""
        raise InputError(
            f"Unknown encoder {name!r}.{hint} Use {', '.join(CONVNETS)} or a name in timm.list_models()."
        )
    options: dict[str, Any] = {**changes, "num_classes": 0, "in_chans": channels}
    try:
        config = timm.get_pretrained_cfg(name)
    except RuntimeError as error:
        raise InputError(f"Unknown encoder {name!r}. {error} Drop the part from the dot.") from None
    if config is None or not config.fixed_input_size:
        return timm.create_model(name, **options)
    try:
        return timm.create_model(name, img_size=size, dynamic_img_size=True, dynamic_img_pad=True, **options)
    except TypeError:
        # Not a plain ViT: it takes one size, and the check of view sizes says so.
        pass
    try:
        return timm.create_model(name, img_size=size, **options)
    except (ArithmeticError, AssertionError, ValueError) as error:
        raise size_refusal(name, channels, size, error) from None


def size_refusal(name: str, channels: int, size: Size, error: Exception) -> InputError:
    import timm

    config = timm.get_pretrained_cfg(name) if timm.is_model(name) else None
    native = None if config is None else "x".join(map(str, config.input_size[1:]))
    fits = f"It was made for {native}: use --set size={native}" if native else "Change --set size"
    return InputError(
        f"The encoder {name} cannot take {channels}-channel views of {size[0]}x{size[1]} ({error}). {fits}; "
        "if it takes one size only, avoid the small views of swav and dino."
    )
