"""What part each setting plays, for the code that resumes, compares, shares or suggests runs."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

OF_THE_HARDWARE = ("device", "inline", "compile", "recompute", "trials_per_gpu")
"""A resumed run may be on other hardware, so it takes these from its new command alone."""
OF_THE_MACHINE = (*OF_THE_HARDWARE, "tensorboard", "checkpoint_every", "hang_timeout", "cache_limit_gb")
"""They may change on resuming. A cache that turns lossy changes the data's fingerprint, which is checked."""
OF_PICTURES = ("explain.*", "landscape.*", "preview.*")
CHANGE_NO_RESULT = (*OF_THE_MACHINE, *OF_PICTURES)

PATHS = ("init", "verdict.init", "dda.encoder", "baseline", "operation_modules")
"""They may name files, which may move: a run checks their content, and keeps their folders private."""

PRETRAINING_LENGTHS = (("steps", "epochs"), ("trial_steps", "trial_epochs"), ("dda.steps", "dda.epochs"))
"""Pairs that say the same thing in two units. A run turns the second into the first."""
LENGTHS = (
    *PRETRAINING_LENGTHS,
    *((f"{name}.steps", f"{name}.epochs") for name in ("finetune", "probe", "segment")),
)

COUNTS = (
    *(key for pair in PRETRAINING_LENGTHS for key in pair),
    *("seeds", "verdict.seeds", "verdict.steps", "dda.encoder_steps", "auto.rounds", "auto.finalist_steps"),
    *("evolve.generations", "evolve.finalists", "evolve.finalist_seeds", "evolve.finalist_steps"),
)
"""Raising one extends a run."""

OF_ONE_RUN = (*COUNTS, "strategy", "methods", "baseline", "parts", "auto.*", "dda.*", "evolve.*", "verdict.*")
"""A next command on the same data has no use for them."""


def is_among(key: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(key, pattern) for pattern in patterns)
