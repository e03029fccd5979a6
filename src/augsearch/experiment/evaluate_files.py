"""What `evaluate` leaves in its folder."""

import io
import itertools
import json
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import nn

from augsearch.encoders.encoder import Encoder, EncoderPlan
from augsearch.encoders.weights import serialise
from augsearch.errors import InputError
from augsearch.experiment.naming import default_path
from augsearch.experiment.session import Session
from augsearch.files import write_atomically
from augsearch.paths import PathLike
from augsearch.report.mask_sheet import mask_sheet
from augsearch.runs.folder import PICTURES
from augsearch.scoring.finetune import Finetuning
from augsearch.scoring.protocols import Scoring
from augsearch.scoring.segmentation import Segmentation
from augsearch.settings.model import Settings


def check_free(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists. Give --out a new or empty folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Give --out another folder.") from None


def free_folder(data: PathLike, plan: EncoderPlan, settings: Settings) -> Path:
    first = default_path("evaluate", [plan.identity, settings.given()], data)
    later = (first.with_name(f"{first.name}-{number}") for number in itertools.count(2))
    return next(folder for folder in itertools.chain([first], later) if not folder.exists())


def network_files(
    session: Session,
    scoring: Scoring,
    plan: EncoderPlan,
    encoder: Encoder,
    network: nn.Module,
    device: torch.device,
) -> dict[str, bytes]:
    files = {"network.safetensors": serialise(network)}
    if isinstance(scoring.protocol, Finetuning | Segmentation):
        files["encoder.safetensors"] = serialise(encoder.backbone, plan.card)
    if scoring.metric == "miou":
        picture = io.BytesIO()
        mask_sheet(network, scoring.judged, session.dataset.class_names, session.size, device).savefig(
            picture, format="png"
        )
        files[f"{PICTURES}/predictions.png"] = picture.getvalue()
    return files


def save_files(folder: Path, result: Mapping[str, object], files: Mapping[str, bytes]) -> list[Path]:
    check_free(folder)
    contents = {**files, "result.json": json.dumps(result, indent=1).encode() + b"\n"}
    for name, content in contents.items():
        (folder / name).parent.mkdir(exist_ok=True)
        write_atomically(folder / name, content)
    return [folder / name for name in contents]
