"""What the user points at."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from augsearch.data.trained_on import TrainedOn


@dataclass(frozen=True)
class Source:
    data: str | Path
    """A folder, a file, or a data set's name. An existing path wins over a name."""
    labels: Path | None = None
    no_labels: bool = False
    """Drop the labels last, so that groups and splits stay as they are with them."""
    masks: Path | None = None
    group_by: str | None = None
    """A column of `labels`, `folder`, a word that names begin with, or a regular expression on the path."""
    test: str | Path | None = None
    keeps_unlabelled_test: bool = False
    is_scored: bool = False
    """Whether the command reports a score, and so must refuse data that allows no honest one."""
    trained_on: "TrainedOn | None" = None
    """By the weights that the command was given. None of it is tested on."""
    scale_of_weights: tuple[float, float] | None = None
    """The stored values that the starting weights know as 0 and as 1."""
    as_format_1: bool = False
    """Split as a run of that format did, leaks included, to find its images again."""
