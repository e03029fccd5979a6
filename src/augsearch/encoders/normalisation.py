"""The mean and spread that published weights expect their images to be standardised by."""

from collections.abc import Mapping

from torch import nn

from augsearch.encoders.weights import WeightsCard

Statistics = tuple[tuple[float, ...], tuple[float, ...]]
"""Each channel's mean, and each channel's standard deviation, for images in 0..1."""

IMAGENET: Statistics = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def recorded_statistics(backbone: nn.Module) -> Statistics | None:
    """Those in timm's `pretrained_cfg`, on the backbone or on any part of it."""
    for part in backbone.modules():
        config = getattr(part, "pretrained_cfg", None)
        if isinstance(config, Mapping) and config.keys() >= {"mean", "std"}:
            return tuple(config["mean"]), tuple(config["std"])
    return None


def with_statistics(card: WeightsCard, statistics: Statistics) -> WeightsCard:
    """Data with another number of channels than the statistics gets their average."""
    channels = len(card.mean)
    mean, std = (
        each if len(each) == channels else (sum(each) / len(each),) * channels for each in statistics
    )
    return card.model_copy(update={"mean": mean, "std": std})
