"""Backbones that a name does not fix. Their weights' card holds the configuration that builds them again."""

import hashlib
import json
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from torch import nn

from augsearch.encoders import dinov2
from augsearch.encoders.architectures import create_backbone, is_architecture
from augsearch.encoders.model_folders import ModelFolder
from augsearch.encoders.transformers_models import transformers_backbone, vision_config
from augsearch.encoders.weights import WeightsCard
from augsearch.errors import InputError
from augsearch.sizes import Size

# The data sets the first two. The others would make timm read a file, or go online.
_DROPPED_BEGINNINGS = ("img_size", "dynamic_img", "pretrained", "checkpoint_path", "cache_dir")


def describe(folder: ModelFolder) -> tuple[str, dict[str, Any] | None]:
    """The encoder's name, and its configuration unless the name is timm's and enough."""
    config = dinov2.timm_description(folder.config) or folder.config
    if isinstance(kind := config.get("architecture"), str):
        config = {"architecture": kind, "model_args": _timm_arguments(config)}
        if not config["model_args"]:
            return _known(kind), None
    elif isinstance(kind := config.get("model_type"), str):
        config = vision_config(config)
    else:
        raise InputError(
            f"The config.json of {folder.name} is neither transformers' nor timm's. Name its weights file, and "
            "their architecture with --set encoder=NAME."
        )
    return f"{kind}-{hashlib.sha256(json.dumps(config, sort_keys=True).encode()).hexdigest()[:8]}", config


def factory_for(card: WeightsCard) -> Callable[[], nn.Module] | None:
    """What makes the backbone of a card that has a configuration."""
    return None if card.config is None else partial(_built, card.config, len(card.mean), card.size)


def _built(config: Mapping[str, Any], channels: int, size: Size) -> nn.Module:
    if "model_type" in config:
        return transformers_backbone(config, channels)
    return create_backbone(_known(str(config.get("architecture"))), channels, size, **_timm_arguments(config))


def _known(architecture: str) -> str:
    # timm would read a name with a colon as a place to fetch from.
    if ":" in architecture or not is_architecture(architecture):
        raise InputError(f"These weights are for {architecture!r}, which timm does not know. Upgrade timm.")
    return architecture


def _timm_arguments(config: Mapping[str, Any]) -> dict[str, Any]:
    given = config.get("model_args") or {}
    unused = ("num_classes", "in_chans")
    return {key: given[key] for key in given if key not in unused and not key.startswith(_DROPPED_BEGINNINGS)}
