"""The side of a named ViT's patches, without building the network."""

import re
from collections.abc import Mapping
from typing import Any

from augsearch.encoders.model_folders import model_folder
from augsearch.encoders.planning import weights_path
from augsearch.encoders.weights import read_weights

_IN_A_NAME = re.compile(r"_p(?:atch)?(\d+)(?:_|\.|-|$)")


def named_patch_side(encoder: str | None, init: str | None) -> int:
    """What should divide a view's sides, for the settings of the same names. It is 1 for a network without patches."""
    config: Mapping[str, Any] = {}
    if init is not None and (path := weights_path(init)) is not None:
        if encoder is None and (card := read_weights(path)[1]) is not None:
            encoder, config = card.encoder, card.config or {}
    elif init is not None and (folder := model_folder(init)) is not None:
        encoder, config = folder.config.get("architecture"), folder.config
    parts = (config.get(key) for key in ("vision_config", "encoder", "model_args"))
    for part in (*parts, config):
        if isinstance(part, Mapping) and isinstance(side := part.get("patch_size"), int):
            return max(side, 1)
    match = _IN_A_NAME.search(encoder or ("" if config else init or ""))
    return int(match[1]) if match else 1
