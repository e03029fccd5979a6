"""The two scales. The paper's also fixes what the papers leave open."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Data:
    path: str
    """Under the folder of data sets, or else a name that augsearch downloads."""
    minutes: float
    """About what one training on it takes, with its scoring."""
    settings: dict = field(default_factory=dict)
    labels: str | None = None
    group_by: str | None = None

    def arguments(self, root: Path) -> dict:
        data = root / self.path if (root / self.path).exists() or "/" in self.path else self.path
        return {"data": data, "labels": self.labels and root / self.labels, "group_by": self.group_by}


@dataclass(frozen=True)
class Scale:
    hardware: str
    dda: dict
    """Settings over the recipe `dda-paper`."""
    dda_data: dict[str, Data]
    evolve: dict
    """Settings over the recipe `evolve-paper`."""
    evolve_data: dict[str, Data]
    evolve_seeds: int
    longer: list[dict]


# CholecSeg8k's test videos are among Cholec80's, so that no encoder is pretrained on them.
_SEGMENTATION_TEST = ["video12", "video20", "video48", "video55"]
_TOOL_TEST = [*_SEGMENTATION_TEST, *(f"video{number}" for number in range(75, 81))]
_FINDINGS = ["Atelectasis", "Cardiomegaly", "Consolidation", "Edema", "Pleural Effusion"]

SCALES = {
    "paper": Scale(
        hardware="four A100s for DDA and one for the evolutionary search, extrapolated and not measured",
        dda={"dda.batch_size": 128},
        dda_data={
            "tools": Data("cholec80/", 1800, {"test_groups": _TOOL_TEST}),
            "masks": Data("CholecSeg8k/", 120, {"test_groups": _SEGMENTATION_TEST}),
            "x-rays": Data(
                "CheXpert-v1.0-small/",
                150,
                {"target": _FINDINGS, "metric": "auroc", "size": "224x224", "probe.size": "224x224"},
            ),
            "cifar10": Data("cifar10", 20, {"size": 32, "probe.size": 32}),
        },
        evolve={},
        evolve_data={"cifar10": Data("cifar10", 3), "svhn": Data("svhn", 4)},
        evolve_seeds=3,
        longer=[{"epochs": epochs, "finetune.epochs": 50} for epochs in (50, 100, 1000)],
    ),
    "small": Scale(
        hardware="one core",
        dda={
            "encoder": "small",
            "size": 32,
            "normalise": True,
            "recompute": False,
            "steps": 300,
            "batch_size": 64,
            "optimiser": "adamw",
            "weight_decay": 0.01,
            "temperature": 0.2,
            "hidden_width": 256,
            "projection_width": 64,
            "per_method.moco.teacher_momentum": 0.95,
            "per_method.moco.queue": 512,
            "dda.steps": 200,
            "probe.trained": False,
            "segment.steps": 120,
            "segment.batch_size": 16,
        },
        dda_data={
            "tools": Data("m2cai16_tool/", 0.35, labels="m2cai16_tool/tools.csv", group_by="video"),
            "masks": Data("kvasir_seg/", 0.1),
            "x-rays": Data(
                "pneumoniamnist/pneumoniamnist_balanced.npz", 0.2, {"metric": "auroc", "size": 28}
            ),
            "cifar10": Data("cifar10/cifar10_12k.npz", 0.25),
        },
        evolve={
            "encoder": "small",
            "epochs": 1,
            "trial_epochs": 0.5,
            "evolve.population": 6,
            "evolve.generations": 2,
            "evolve.finalists": 1,
            "evolve.finalist_seeds": 1,
            "finetune.steps": 150,
        },
        evolve_data={
            "cifar10": Data("cifar10/cifar10_12k.npz", 0.12),
            "svhn": Data("svhn_small/svhn_small.npz", 0.05),
        },
        evolve_seeds=1,
        longer=[{"epochs": 4, "finetune.steps": 600}],
    ),
}
