"""How a run's encoder saw its images, read from the run's folder without torch."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, PositiveInt

from augsearch.errors import InputError, refuse_newer_format
from augsearch.runs.records import WEIGHTS_FORMAT
from augsearch.runs.stored_values import StoredValues

EIGHT_BIT = (0, 255)
USUAL_SIDE = 224
TWO_VIEWS_FILE = "two-views.json"
_LARGEST_HEADER = 100_000_000


class TrainedInput(BaseModel):
    """What a weights file's card says of images, and below that, what only run.json does."""

    channels: int
    scale: tuple[float, float] | None = None
    size: tuple[PositiveInt, PositiveInt] | None = None
    """Where there is a verdict, the size of its trainings."""
    mean: tuple[float, ...] | None = None
    std: tuple[float, ...] | None = None

    stored: StoredValues | None = None
    native_size: tuple[int, int] | None = None
    is_judged: bool = False
    has_given_size: bool = False
    has_given_scale: bool = False
    task: str | None = None
    resize: str | None = None
    method: str | None = None
    hyperparameters: dict[str, dict[str, Any]] = {}
    """By method."""

    @property
    def normalisation(self) -> tuple[tuple[float, ...], tuple[float, ...]] | None:
        return None if self.mean is None or self.std is None else (self.mean, self.std)

    @property
    def may_be_dicom(self) -> bool:
        """A run that did not record how its values were stored."""
        return self.stored is None and self.scale not in (None, EIGHT_BIT) and self.channels in (1, 3)

    @property
    def training_size(self) -> tuple[int, int]:
        """The size that the user chose, or else the images' own up to 224 px: a run shrinks them to save time."""
        if self.native_size is None or 0 in self.native_size or (self.has_given_size and self.size):
            return self.size or (USUAL_SIDE, USUAL_SIDE)
        factor = min(1, USUAL_SIDE / min(self.native_size))
        height, width = (round(side * factor) for side in self.native_size)
        return self.size if self.size and min(self.size) >= min(height, width) else (height, width)


def read_trained(path: Path) -> TrainedInput | None:
    """None if the folder is no run."""
    from augsearch.runs.folder import RunFolder  # its lock imports asyncio, which a preset's export is spared

    folder = RunFolder(path)
    card = _read_card(folder.weights_path) if folder.weights_path.exists() else None
    if not folder.record_path.exists():
        return card
    record = folder.record()
    data, verdict = record.data, record.result and record.result.verdict
    trained = card or TrainedInput(channels=data.channels, scale=data.scale)
    return trained.model_copy(
        update={
            "size": verdict.trained.size if verdict else trained.size,
            "stored": data.stored_values,
            "native_size": data.native_size,
            "is_judged": verdict is not None,
            "has_given_size": any(record.given.get(key) for key in ("size", "verdict.size")),
            "has_given_scale": bool(record.given.get("intensity_range")),
            "task": data.task,
            # Runs stretched their images before there was such a setting.
            "resize": record.settings.get("resize", "stretch"),
            "method": record.result and record.result.method,
            "hyperparameters": record.hyperparameters,
        }
    )


def _read_card(path: Path) -> TrainedInput:
    """A safetensors file opens with the length of its JSON header. The library's reader would import NumPy."""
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
