"""Weights files: a backbone's plain state dict as safetensors, with what is needed to use it."""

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
_WRAPPER_KEYS = ("state_dict", "model", "teacher")


class WeightsCard(BaseModel):
    """Stored as JSON in the file's metadata."""

    format: int = WEIGHTS_FORMAT
    encoder: str
    config: dict[str, Any] | None = None
    """What builds a published model that its name does not: transformers' configuration, or timm's arguments."""
    size: tuple[int, int]
    published: bool = False
    """Whether the weights are, or began as, ones that augsearch did not train. Training then spares them."""
    mean: tuple[float, ...]
    std: tuple[float, ...]
    scale: tuple[float, float] | None = None
    layers: tuple[str, ...] = ()
    """Inner layers of the backbone, whose means over positions stand before its output in the features."""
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


def serialise(backbone: nn.Module, card: WeightsCard | None = None) -> bytes:
    tensors = {
        name: value.detach().cpu().contiguous().clone() for name, value in backbone.state_dict().items()
    }
    return safetensors.torch.save(tensors, None if card is None else {_METADATA_KEY: card.model_dump_json()})


def read_weights(path: Path) -> tuple[dict[str, Tensor], WeightsCard | None]:
    """A safetensors file or a PyTorch checkpoint. Pickled code is never run."""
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
    return safetensors.torch.load_file(path), card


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
