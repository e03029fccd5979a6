"""Which rank of a distributed training this process is, for `Augmenter` and for exports alike.

Exports hold a copy of `Rank`. It therefore imports nothing of this package, and keeps to an export's 100 columns.
"""

import os
import sys


class Rank:
    """The rank of this process in distributed training, or None."""

    def __init__(self, known: int | None = None) -> None:
        self.known = known

    def __reduce__(self) -> tuple[type, tuple[int | None]]:
        # A spawned loader worker is outside the process group, so its copy carries the rank along.
        return Rank, (self.in_group(),)

    def in_group(self) -> int | None:
        group = sys.modules.get("torch.distributed")
        if group and group.is_available() and group.is_initialized():
            return int(group.get_rank())
        return self.known

    def __call__(self) -> int | None:
        if (rank := self.in_group()) is not None:
            return rank
        # What torchrun, Open MPI, MPICH and Slurm set, for ranks that form no torch process group.
        names = ("RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID")
        ranks = (int(os.environ[name]) for name in names if os.environ.get(name, "").isdecimal())
        return next(ranks, 0) or None
