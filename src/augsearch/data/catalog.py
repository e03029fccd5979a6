"""What is known of every image before any is decoded."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from augsearch.data.dataset import Skipped, Task

Split = Literal["train", "validation", "test"]
Label = str | Sequence[int]
"""A class's name, or 1, 0 or UNKNOWN for each of a multi-label task's classes."""

SPLIT_WORDS: dict[str, Split] = {
    **dict.fromkeys(["train", "training", "trainval"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "validate", "dev"], "validation"),
    **dict.fromkeys(["test", "testing", "holdout", "eval", "evaluation"], "test"),
}


UNLABELLED_FOLDERS = {"unlabeled", "unlabelled"}


@dataclass(slots=True)
class Item:
    """One image: a file, or one of the frames in a file."""

    name: str
    """The file's path below the data's folder, with forward slashes."""
    path: str
    frame: int | None = None
    """The image's place in a file that holds several."""
    time: float | None = None
    group: str | None = None
    split: Split | None = None
    label: Label | None = None
    mask: str | None = None
    """The path of the mask's file."""
    changed: int = 0
    """Differs after any change to the file."""
    copy_of: int | None = None
    """The same for images whose pixels show them to be copies; None for an image without any."""
    kin: int | None = None
    """Likewise, with the suspected copies: doubtful pairs, and those that only their names declare."""
    was_trained_on: bool = False
    """By the encoder that the command was given."""
    has_guessed_group: bool = False
    """Only resemblance suggests its group: the user, the files and the names declare none."""
    may_be_trained_on: bool = False
    """The encoder was trained on a group that bears the name of its guessed one."""
    origin: str = ""
    """The name of the test data and a slash, for an image of --test. Its own name may recur in the other data."""

    @property
    def is_labelled(self) -> bool:
        return self.label is not None or self.mask is not None

    @property
    def image_name(self) -> str:
        """Tells the frames of one file apart."""
        return self.name if self.frame is None else f"{self.name}#{self.frame}"

    @property
    def file_group(self) -> str:
        """The name of a group that holds this file alone."""
        return self.origin + self.name

    @property
    def lone_group(self) -> str:
        """The name of a group that holds this image alone."""
        return self.origin + self.image_name


class Grouping(NamedTuple):
    origin: str
    """Where the groups come from, in words that name none of them."""
    noun: str = "groups"


@dataclass
class Catalog:
    name: str
    root: Path
    items: list[Item]
    signature: str
    """Changes when any image or mask does, and not with the tables and notes beside them."""
    other_files: list[str] = field(default_factory=list)
    """The files that hold no image, by their path below `root`."""
    lengths: dict[str, int] = field(default_factory=dict)
    """By path, the number of frames in each file that is sampled."""
    task: Task = "none"
    class_names: tuple[str, ...] = ()
    """In order, where the data declares its classes."""
    mask_values: tuple[str, ...] = ()
    """As the setting of that name, where the layout declares them."""
    mask_ignore: tuple[str, ...] = ()
    classes_are_folders: bool = False
    has_table: bool = False
    """Whether a label table has been applied."""
    table_columns: tuple[str, ...] = ()
    spare_columns: dict[str, dict[tuple[str, int | None], str]] = field(default_factory=dict)
    """The table's columns that have no role and repeat values, with each image's cell by its path and frame."""
    grouping: Grouping | None = None
    group_ids: dict[str, str] = field(default_factory=dict)
    """What each pseudonym stands for."""
    leaks_removed: int = 0
    removed: list[tuple[Item, str]] = field(default_factory=list)
    """The images that were left out, and why."""
    private: bool = False
    """Whether groups are patients, whose names must reach no run folder."""
    unreadable: list[Skipped] = field(default_factory=list)
    left_out: list[Skipped] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """Reports show these, so they leave the names of files and groups, which may be patients', to the lists above."""

    def inside(self, split: Split) -> list[Item]:
        return [item for item in self.items if item.split == split]

    def outside(self, split: Split) -> list[Item]:
        return [item for item in self.items if item.split != split]

    def leave_out(self, items: Sequence[Item], reason: str) -> None:
        if items:
            dropped = {id(item) for item in items}
            self.items = [item for item in self.items if id(item) not in dropped]
            names = list(dict.fromkeys(item.name for item in items))
            self.left_out += [Skipped(name, reason) for name in names]
            self.removed += [(item, reason) for item in items]
            self.warnings.append(f"Left out {counted(len(items), 'image')}: {reason}.")


def split_named(name: str) -> Split | None:
    """The split that a folder, file or cell is named after: `train`, `Validation`, `TestSet`, `seg_train`."""
    words = re.findall("([a-z]+?)(?:set|data|images)?(?![a-z])", name.casefold())
    splits = {SPLIT_WORDS[word] for word in words if word in SPLIT_WORDS}
    return splits.pop() if len(splits) == 1 else None


def natural_order(names: Iterable[str]) -> list[str]:
    """Sorted with 2 before 10."""
    return sorted(names, key=lambda name: (re.sub("[0-9]+", lambda run: run[0].zfill(20), name), name))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def some(names: Iterable[object], limit: int = 5) -> str:
    """The first few names, for a message."""
    listed = [str(name) for name in names]
    more = f" and {len(listed) - limit:,} more" if len(listed) > limit else ""
    return ", ".join(listed[:limit]) + more
