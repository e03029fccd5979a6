"""Two small convolutional networks that timm does not have."""

from collections.abc import Callable
from itertools import pairwise

from torch import nn

from augsearch.encoders.tiny_maps import TinyMapConv2d


def small(channels: int) -> nn.Module:
    """Four strided convolutions, 256 features: cheap enough for hundreds of trainings on a laptop."""
    layers: list[nn.Module] = []
    for before, after in pairwise((channels, 32, 64, 128, 256)):
        convolution = TinyMapConv2d(before, after, 3, stride=2, padding=1, bias=False)
        layers += [convolution, nn.BatchNorm2d(after), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten())


def six_conv(channels: int) -> nn.Module:
    """The evolutionary paper's backbone: three blocks of two convolutions, 4,096 features."""

    def block(before: int, middle: int, after: int, pool: nn.Module) -> list[nn.Module]:
        first, second = nn.Conv2d(before, middle, 3, padding=1), nn.Conv2d(middle, after, 3, padding=1)
        return [first, nn.ReLU(inplace=True), second, nn.ReLU(inplace=True), pool, nn.BatchNorm2d(after)]

    return nn.Sequential(
        *block(channels, 32, 64, nn.MaxPool2d(2)),
        *block(64, 128, 128, nn.MaxPool2d(2)),
        *block(128, 256, 256, nn.AdaptiveMaxPool2d(4)),
        nn.Flatten(),
    )


CONVNETS: dict[str, Callable[[int], nn.Module]] = {"small": small, "six-conv": six_conv}
