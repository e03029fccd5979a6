"""DINOv2 as transformers stores it, in timm's ViT. It then needs no extra, and gets all that timm's networks do."""

import re
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

# Width, depth and heads.
_SIZES = {"small": (384, 12, 6), "base": (768, 12, 12), "large": (1024, 24, 16), "giant": (1536, 40, 24)}
_FIXED = {"hidden_act": "gelu", "layer_norm_eps": 1e-6, "mlp_ratio": 4, "qkv_bias": True}
_RENAMINGS = (
    (r"^dinov2(_with_registers)?\.", ""),
    (r"^embeddings\.patch_embeddings\.projection", "patch_embed.proj"),
    (r"^embeddings\.position_embeddings", "pos_embed"),
    (r"^embeddings\.", ""),
    (r"^encoder\.layer\.", "blocks."),
    (r"attention\.output\.dense", "attn.proj"),
    (r"layer_scale(\d)\.lambda1", r"ls\1.gamma"),
    (r"mlp\.weights_in", "mlp.fc1"),
    (r"mlp\.weights_out", "mlp.fc2"),
    (r"^layernorm", "norm"),
)
_QUERY = "attention.attention.query"


def has_registers(config: Mapping[str, Any]) -> bool:
    return config.get("model_type") == "dinov2_with_registers"


def timm_description(config: Mapping[str, Any]) -> dict[str, Any] | None:
    """timm's `architecture` and `model_args` for a transformers configuration, if it is a DINOv2 that timm can be."""
    is_dinov2 = config.get("model_type") == "dinov2" or has_registers(config)
    if not is_dinov2 or any(config.get(key, value) != value for key, value in _FIXED.items()):
        return None
    keys = ("hidden_size", "num_hidden_layers", "num_attention_heads")
    shape = tuple(config.get(key, default) for key, default in zip(keys, _SIZES["base"], strict=True))
    size = next((name for name, usual in _SIZES.items() if usual == shape), "small")
    if config.get("use_swiglu_ffn", False) != (size == "giant"):
        return None
    given = dict(zip(("embed_dim", "depth", "num_heads"), shape, strict=True))
    arguments = {} if shape == _SIZES[size] else given
    if config.get("patch_size", 14) != 14:
        arguments["patch_size"] = config["patch_size"]
    if has_registers(config) and config.get("num_register_tokens", 4) != 4:
        arguments["reg_tokens"] = config["num_register_tokens"]
    registers = "_reg4" if has_registers(config) else ""
    return {"architecture": f"vit_{size}_patch14{registers}_dinov2", "model_args": arguments}


def as_timm_names(state: Mapping[str, Tensor]) -> dict[str, Tensor]:
    renamed = {}
    for name, value in state.items():
        for pattern, replacement in _RENAMINGS:
            name = re.sub(pattern, replacement, name)
        renamed[name] = value
    for name in [name for name in renamed if _QUERY in name]:
        parts = [name.replace("query", part) for part in ("query", "key", "value")]
        if all(part in renamed for part in parts):
            renamed[name.replace(_QUERY, "attn.qkv")] = torch.cat([renamed.pop(part) for part in parts])
    return with_timm_registers(renamed)


def with_timm_registers(state: dict[str, Tensor]) -> dict[str, Tensor]:
    """Beside registers, timm gives the class token no position, so its own is added to it beforehand."""
    if not state.keys() >= {"register_tokens", "cls_token", "pos_embed"}:
        return state
    return state | {
        "reg_token": state["register_tokens"],
        "cls_token": state["cls_token"] + state["pos_embed"][:, :1],
        "pos_embed": state["pos_embed"][:, 1:],
    }
