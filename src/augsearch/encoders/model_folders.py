"""A model as `save_pretrained` writes it, in a folder or on the Hugging Face hub."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, PositiveFloat, ValidationError
from torch import Tensor

from augsearch.encoders.hub import Repository
from augsearch.encoders.normalisation import Statistics
from augsearch.encoders.timm_tags import is_tag, without_scheme
from augsearch.encoders.weights import read_weights
from augsearch.errors import InputError, UnavailableError, invalid_fields
from augsearch.paths import expanded

_CONFIG, _PROCESSOR = "config.json", "preprocessor_config.json"
_WEIGHTS = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*(@[\w./-]+)?", re.ASCII)
_FILE_SUFFIXES = (".safetensors", ".pt", ".pth", ".ckpt", ".bin", ".tar")


class _Processor(BaseModel):
    do_normalize: bool = True
    do_rescale: bool = True
    rescale_factor: PositiveFloat = 1 / 255
    image_mean: tuple[float, ...] | float | None = None
    image_std: tuple[PositiveFloat, ...] | PositiveFloat | None = None


@dataclass(frozen=True)
class ModelFolder:
    name: str
    """As the user gave it."""
    path: Path
    config: dict[str, Any]
    repository: Repository | None = None

    def statistics(self) -> Statistics | None:
        """The normalisation that the model records, if it does."""
        if "architecture" not in self.config:
            return _statistics_in(self.path, self.repository)
        recorded = self.config.get("pretrained_cfg", self.config)
        given = {"image_mean": recorded.get("mean"), "image_std": recorded.get("std")}
        return _statistics_of(given, self.path / _CONFIG)

    def weights_files(self) -> list[Path]:
        """Downloaded, if need be."""
        first = self._file(*_WEIGHTS)
        if first.suffix != ".json":
            return [first]
        return [self._file(shard) for shard in sorted(set(_read(first).get("weight_map", {}).values()))]

    def state(self) -> dict[str, Tensor]:
        return {name: value for path in self.weights_files() for name, value in read_weights(path)[0].items()}

    def _file(self, *names: str) -> Path:
        if self.repository is not None:
            return self.repository.file(*names)
        for name in names:
            if (self.path / name).is_file():
                return self.path / name
        raise InputError(
            f"{self.name} holds no {names[0]}. Copy the whole folder that save_pretrained wrote."
        )


def is_model_folder(path: Path) -> bool:
    return (path / _CONFIG).is_file()


def model_folder(name: str) -> ModelFolder | None:
    """The model that `name` means, if it is such a folder or a hub id. Only its configuration is fetched."""
    if is_model_folder(path := expanded(name)):
        return ModelFolder(name, path, _read(path / _CONFIG))
    if not _is_hub_id(name) or is_tag(name):
        return None
    repository = Repository(without_scheme(name))
    config = repository.file(_CONFIG)
    return ModelFolder(name, config.parent, _read(config), repository)


def processor_statistics(name: str) -> Statistics | None:
    """The normalisation of the image processor in a folder or on the hub."""
    path = expanded(name)
    return _statistics_in(path, Repository(name) if not path.exists() and _is_hub_id(name) else None)


def _is_hub_id(name: str) -> bool:
    """A mistyped path has the same form, and is not for the hub to see."""
    bare = without_scheme(name)
    is_path = bare == name and (name.endswith(_FILE_SUFFIXES) or Path(name).parent.is_dir())
    return not is_path and _HUB_ID.fullmatch(bare) is not None


def _statistics_in(folder: Path, repository: Repository | None) -> Statistics | None:
    path = folder / _PROCESSOR if repository is None else None
    # Another program may have cached the weights without this file. They still load offline.
    with suppress(UnavailableError):
        path = path if repository is None else repository.optional_file(_PROCESSOR)
    return _statistics_of(_read(path), path) if path is not None and path.is_file() else None


def _statistics_of(content: dict[str, Any], path: Path) -> Statistics | None:
    try:
        processor = _Processor.model_validate(content)
    except ValidationError as error:
        raise invalid_fields(str(path), error) from None
    given = (processor.image_mean, processor.image_std) if processor.do_normalize else (0.0, 1.0)
    if not given[1] or given[0] in (None, ()):
        return None
    # A processor starts from 0..255, and our images are in 0..1.
    white = 255 * (processor.rescale_factor if processor.do_rescale else 1)
    mean, std = (
        tuple(round(value / white, 9) for value in (each if isinstance(each, tuple) else (each or 0.0,)))
        for each in given
    )
    return mean, std


def _read(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        content = None
    if not isinstance(content, dict):
        raise InputError(f"{path} is not a JSON object. Copy or save the model again.")
    return content
