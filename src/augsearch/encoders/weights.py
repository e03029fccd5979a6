"""Weights files: a backbone's state dict as safetensors, with what is needed to use it.

In format 2 a linear adapter follows the backbone. Every key then has a prefix, so that code which expects a plain
backbone fails, and does not load it without the adapter.
"""

import hashlib
import json
import pickle
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import safetensors
import safetensors.torch
import torch
from pydantic import BaseModel, Field, ValidationError
from torch import Tensor, nn

from augsearch.errors import InputError, invalid_fields, refuse_newer_format
from augsearch.runs.records import WEIGHTS_FORMAT

_METADATA_KEY = "augsearch"
_BACKBONE, _ADAPTER = "backbone", "adapter"
_WRAPPER_KEYS = ("state_dict", "model", "teacher")


class WeightsCard(BaseModel):
    """Stored as JSON in the file's metadata."""

    format: int = 1
    encoder: str
    config: dict[str, Any] | None = None
    """What builds a published model that its name does not: transformers' configuration, or timm's arguments."""
    size: tuple[int, int]
    published: bool = False
    """Whether the weights are, or began as, ones that augsearch did not train. Training then spares them."""
    mean: tuple[float, ...]
    std: tuple[float, ...]
    scale: tuple[float, float] | None = None
    layers: dict[str, int] = {}
    """Inner layers of the backbone, with their widths. Their means stand before its output in the features."""
    trained_on: str | None = None
    """The key of the record, in the run's private file, of the images that were trained on."""
    groups: tuple[str, ...] = Field(default=(), exclude=True)
    """Weights without that key hold a digest of each group's name. It can be guessed back, so it is never written."""


@dataclass(frozen=True)
class StartingWeights:
    """A backbone's weights as safetensors, named by their digest. Trial keys and workers know them by that name."""

    digest: str
    content: bytes = field(repr=False, compare=False)

    @classmethod
    def of(cls, content: bytes) -> Self:
        return cls(hashlib.sha256(content).hexdigest(), content)


def serialise(
    backbone: nn.Module, card: WeightsCard | None = None, adapter: nn.Module | None = None
) -> bytes:
    if adapter is not None:
        backbone = nn.ModuleDict({_BACKBONE: backbone, _ADAPTER: adapter})
        card = card and card.model_copy(update={"format": 2})
    unused = {name for name in ("config", "layers") if not getattr(card, name, None)}
    tensors = {
        name: value.detach().cpu().contiguous().clone() for name, value in backbone.state_dict().items()
    }
    return safetensors.torch.save(
        tensors, None if card is None else {_METADATA_KEY: card.model_dump_json(exclude=unused)}
    )


def read_weights(path: Path) -> tuple[dict[str, Tensor], WeightsCard | None]:
    """The backbone in a safetensors file or a PyTorch checkpoint. Pickled code is never run."""
    if path.suffix.lower() != ".safetensors":
        return _read_checkpoint(path), None
    try:
        with safetensors.safe_open(path, framework="pt") as file:
            stored = (file.metadata() or {}).get(_METADATA_KEY)
        content = None if stored is None else json.loads(stored)
    except (safetensors.SafetensorError, json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not a whole safetensors file ({error}). Copy it again.") from None
    refuse_newer_format(path, content, WEIGHTS_FORMAT)
    try:
        card = None if stored is None else WeightsCard.model_validate(content)
    except ValidationError as error:
        raise invalid_fields(f"The metadata of {path}", error) from None
    state = safetensors.torch.load_file(path)
    return _part(state, _BACKBONE) if card and card.format > 1 else state, card


def read_adapter(path: Path, card: WeightsCard | None) -> bytes | None:
    """As safetensors, if the file has one."""
    if card is None or card.format == 1:
        return None
    state = _part(safetensors.torch.load_file(path), _ADAPTER)
    if state.keys() != {"weight", "bias"}:
        raise InputError(f"{path} is in format 2, but holds no adapter. Copy it again.")
    return safetensors.torch.save(state)


def adapter_from(content: bytes) -> nn.Linear:
    return linear_layer(**safetensors.torch.load(content))


def linear_layer(weight: Tensor, bias: Tensor) -> nn.Linear:
    """It draws no random numbers."""
    layer = nn.Linear(weight.shape[1], weight.shape[0], device="meta")
    layer.load_state_dict({"weight": weight, "bias": bias}, assign=True)
    return layer


def _part(state: Mapping[str, Tensor], name: str) -> dict[str, Tensor]:
    return {key.removeprefix(f"{name}."): value for key, value in state.items() if key.startswith(f"{name}.")}


def _read_checkpoint(path: Path) -> dict[str, Tensor]:
    try:
        stored = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, KeyError, IndexError, ValueError, OSError):
        stored = None
    if not isinstance(stored, Mapping):
        raise InputError(
            f"{path} is damaged, or holds more than tensors; pickled objects are never run. "
            "Save the model's state_dict() alone, best as .safetensors."
        )
    state = next((stored[key] for key in _WRAPPER_KEYS if isinstance(stored.get(key), Mapping)), stored)
    return {str(name): value for name, value in state.items() if isinstance(value, Tensor)}
