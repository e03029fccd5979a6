"""Separate random streams from one seed, so that two policies' trainings differ in nothing else."""

from enum import IntEnum

import numpy as np
import torch

from augsearch.generators import seed_generators

_CPU = torch.device("cpu")


class Stream(IntEnum):
    WEIGHTS = 0
    ORDER = 1
    VIEWS = 2
    DROPOUT = 3
    CHOICES = 4
    ALTERNATIVES = 5


def seed_torch(seed: int, stream: Stream, step: int = 0, device: torch.device = _CPU) -> None:
    seed_generators(int(np.random.SeedSequence([seed, stream, step]).generate_state(1)[0]), device)
