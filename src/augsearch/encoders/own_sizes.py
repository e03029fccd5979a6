"""What a user's network says of the image sizes that it takes."""

from torch import nn

from augsearch.encoders.loading import LoadedEncoder
from augsearch.sizes import Size


def only_size(network: nn.Module) -> tuple[int, int] | None:
    """Of a timm transformer that refuses any other, or of a module from `load_encoder`, which resizes to it."""
    for part in network.modules():
        if isinstance(part, LoadedEncoder):
            return part.size
        size: Size | None = getattr(part, "img_size", None)
        if size is not None and getattr(part, "strict_img_size", False):
            return size
    return None


def patch_side(network: nn.Module) -> int:
    """What should divide an image's sides. A transformer refuses, pads or drops what is left over."""
    for part in network.modules():
        side = getattr(part, "patch_size", None)
        side = side[0] if isinstance(side, tuple | list) and side else side
        if isinstance(side, int):
            return side
    return 1
