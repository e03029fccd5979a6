"""How a run's encoder saw its images, read from the run's folder without torch."""

import json
from pathlib import Path

from pydantic import BaseModel, PositiveInt

from augsearch.errors import InputError, refuse_newer_format
from augsearch.runs.records import WEIGHTS_FORMAT

_LARGEST_HEADER = 100_000_000


class TrainedInput(BaseModel):
    """The fields of a weights file's card that concern images. Without weights, only run.json's are known."""

    channels: int
    scale: tuple[float, float] | None = None
    size: tuple[PositiveInt, PositiveInt] | None = None
    mean: tuple[float, ...] | None = None
    std: tuple[float, ...] | None = None

    @property
    def normalisation(self) -> tuple[tuple[float, ...], tuple[float, ...]] | None:
        return None if self.mean is None or self.std is None else (self.mean, self.std)


def read_trained(path: Path) -> TrainedInput | None:
    """None if the folder is no run."""
    from augsearch.runs.folder import RunFolder  # its lock imports asyncio, which a preset's export is spared

    folder = RunFolder(path)
    if folder.weights_path.exists():
        return _read_card(folder.weights_path)
    if not folder.record_path.exists():
        return None
    record = folder.record()
    verdict = record.result and record.result.verdict
    size = verdict.trained.size if verdict else None
    return TrainedInput(channels=record.data.channels, scale=record.data.scale, size=size)


def _read_card(path: Path) -> TrainedInput:
    """A safetensors file opens with the length of its JSON header, in eight bytes."""
    try:
        with path.open("rb") as file:
            header = file.read(min(int.from_bytes(file.read(8), "little"), _LARGEST_HEADER))
        card = json.loads(json.loads(header)["__metadata__"]["augsearch"])
        refuse_newer_format(path, card, WEIGHTS_FORMAT)
        return TrainedInput.model_validate(card | {"channels": len(card["mean"])})
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(
            f"Cannot read the run's normalisation from {path}: the file is damaged, or is not the run's own. "
            f"Copy it again, or export {path.with_name('policy.json')}, which has no normalisation."
        ) from None
