"""The two scales. The paper's also fixes what the papers leave open.

The recipe `dda-paper` and the library settle the rest:
- LARS gives biases and norm layers neither decay nor a trust ratio.
- The trained probe has the paper's rate of 0.1, where its authors' code has 0.2, and median-frequency class weights.
- Segmentation trains on flipped crops of at least half the image, under a cosine schedule.
- CholecSeg8k's grasper and hook are one class, and so are connective tissue, blood, cystic duct,
  hepatic vein and ligament.
- With batch_size=8, its three phases run on a CPU with ResNet-50 at 480x854 and a search batch of 32, in 9.9 GB.

The evolutionary paper's Table 7 repeats CIFAR-10's supervised score, 83.24. Its Table 6 has SVHN's, 91.28.
"""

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
    dda_search: float
    """What a search of five stages costs under a given encoder, in trainings."""
    dda_stages: tuple[int, ...]
    """The numbers of stages in Figure 2."""
    dda_claim_seeds: dict[str, int]
    """By row. They were fixed before the run, so that no result decided when to stop."""
    evolve: dict
    """Settings over the recipe `evolve-paper`."""
    evolve_data: dict[str, Data]
    evolve_seeds: int
    """Searches in each row."""
    steadier: dict
    """Further settings of the searches that `evolve-claim` and the figures share."""
    longer: list[dict]
    """The retrainings of Figure 2."""
    landscapes: dict


# CholecSeg8k's test videos are among Cholec80's, so that no encoder is pretrained on them.
_SEGMENTATION_TEST = ["video12", "video20", "video48", "video55"]
_TOOL_TEST = [*_SEGMENTATION_TEST, *(f"video{number}" for number in range(75, 81))]
# CheXpert's competition findings. Uncertain labels are ignored, and its training patients are split, since its
# test labels are not in the download.
_FINDINGS = ["Atelectasis", "Cardiomegaly", "Consolidation", "Edema", "Pleural Effusion"]

SCALES = {
    "paper": Scale(
        hardware="four A100s for DDA and one for the evolutionary search, extrapolated and not measured",
        # The authors searched with 32 images on each of four GPUs.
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
        dda_search=1,
        dda_stages=(2, 4, 5, 6, 8),
        dda_claim_seeds={"SimCLR": 3, "DDA": 3},
        evolve={},
        evolve_data={"cifar10": Data("cifar10", 3), "svhn": Data("svhn", 4)},
        # The paper's Table 3 lists up to ten.
        evolve_seeds=3,
        steadier={},
        longer=[{"epochs": epochs, "finetune.epochs": 50} for epochs in (50, 100, 1000)],
        landscapes={
            "landscape.points": 50,
            "landscape.images": 5000,
            "finetune.epochs": 10,
            "budget": "100h",
        },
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
            "tools": Data("m2cai16_tool/", 0.3, labels="m2cai16_tool/tools.csv", group_by="video"),
            "masks": Data("kvasir_seg/", 0.1),
            "x-rays": Data(
                "pneumoniamnist/pneumoniamnist_balanced.npz", 0.2, {"metric": "auroc", "size": 28}
            ),
            "cifar10": Data("cifar10/cifar10_12k.npz", 0.25),
        },
        dda_search=1.6,
        dda_stages=(2, 5, 8),
        # DDA's score varies about four times as much as the preset's, since each seed finds another policy.
        dda_claim_seeds={"SimCLR": 10, "DDA": 30},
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
            "cifar10": Data("cifar10/cifar10_12k.npz", 0.17),
            # 554 training images can show only that the tables run, so their searches are as short as can be.
            "svhn": Data(
                "svhn_small/svhn_small.npz",
                0.03,
                {"evolve.population": 4, "evolve.generations": 1, "finetune.steps": 35},
            ),
        },
        evolve_seeds=1,
        # The noise of so short a fine-tuning hides the pretraining. A frozen, closed-form probe has none.
        steadier={"protocol": "linear", "verdict.seeds": 4},
        longer=[{"epochs": 3}],
        landscapes={"landscape.points": 11, "landscape.images": 128, "finetune.steps": 150},
    ),
}
