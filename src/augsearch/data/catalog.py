"""The table between the steps of reading: a row for each image, and a role for each file."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from augsearch.data.dataset import Skipped, Task
from augsearch.sizes import Size
from augsearch.wording import counted

Split = Literal["train", "validation", "test"]
Role = Literal["image", "mask", "band", "label", "sidecar", "litter", "unknown"]
Address = tuple[str | tuple[str, ...], int | None]
"""A file, or a file for each band; and a frame in it."""

FRAMES_PER_SECOND = 25
"""Turns frame numbers into seconds, where nothing gives the rate."""
PATIENT = "\0"
"""Begins the name of a group that a file's header gives as its patient."""

SPLIT_WORDS: dict[str, Split] = {
    **dict.fromkeys(["train", "training", "trainval"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "validate", "dev"], "validation"),
    **dict.fromkeys(["test", "testing", "holdout", "eval", "evaluation"], "test"),
}


_NNUNET_FOLDERS: dict[str, Split] = {"imagesTr": "train", "imagesVal": "validation", "imagesTs": "test"}
UNLABELLED_FOLDERS = {"unlabeled", "unlabelled"}


class Tags(NamedTuple):
    """The label of an image in a multi-label task. It shows none of the classes that are not named here."""

    present: tuple[str, ...] = ()
    unknown: tuple[str, ...] = ()

    @staticmethod
    def of(present: Iterable[str], unknown: Iterable[str] = ()) -> "Tags":
        """Sorted, so that equal labels compare equal."""
        return Tags(tuple(sorted(set(present))), tuple(sorted(set(unknown))))


Label = str | Tags


@dataclass(frozen=True, slots=True)
class MaskFiles:
    """A mask in one file, or in a file for each of its objects. Their frames are those of the image's file."""

    paths: tuple[str, ...]
    image: str


@dataclass(frozen=True, slots=True)
class Outlines:
    """A mask as polygons or run lengths on a background."""

    shapes: tuple[tuple[str, str], ...] = ()
    """Each one's class, and its `segmentation` as COCO's JSON has it. Later ones are drawn over earlier ones."""
    size: Size | None = None
    """None if the coordinates are shares of the image's sides."""


Mask = MaskFiles | Outlines


@dataclass(slots=True)
class File:
    name: str
    """The path below the data's folder, with forward slashes."""
    path: str
    size: int = 0
    changed: int = 0
    role: Role = "unknown"
    passed_over: str | None = None
    """Why it is not used."""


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
    mask: Mask | None = None
    bands: tuple[str, ...] = ()
    """The paths of its bands, where each has a file. `path` is then the first."""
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
    def address(self) -> Address:
        return self.bands or self.path, self.frame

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
    files: dict[str, File] = field(default_factory=dict)
    """Every file, by its path."""
    is_archive: bool = False
    has_made_up_names: bool = False
    """Whether the images came without names, and were numbered."""
    lengths: dict[str, int] = field(default_factory=dict)
    """By path, the number of frames in each file that is sampled."""
    task: Task = "none"
    class_names: tuple[str, ...] = ()
    """In order, where the data declares its classes."""
    mask_values: tuple[str, ...] = ()
    """As the setting of that name, where the layout declares them."""
    mask_ignore: tuple[str, ...] = ()
    mask_names: dict[int, str] = field(default_factory=dict)
    """What the layout calls the values that may occur."""
    classes_are_folders: bool = False
    classes_are_columns: bool = False
    """Whether a multi-label task's classes are all that was asked about, so that nothing is known of others."""
    used_options: set[Literal["labels", "target"]] = field(default_factory=set)
    """Those that a layout has taken for its own files."""
    has_table: bool = False
    """Whether a label table has been applied."""
    table_columns: tuple[str, ...] = ()
    spare_columns: dict[str, dict[tuple[str, int | None], str]] = field(default_factory=dict)
    """The table's columns that have no role and repeat values, with each image's cell by its path and frame."""
    grouping: Grouping | None = None
    group_ids: dict[str, str] = field(default_factory=dict)
    """What each pseudonym stands for."""
    has_given_test: bool = False
    leaks_removed: int = 0
    removed: list[tuple[Item, str]] = field(default_factory=list)
    """The images that were left out, and why."""
    private: bool = False
    """Whether groups are patients, whose names must reach no run folder."""
    unreadable: list[Skipped] = field(default_factory=list)
    left_out: list[Skipped] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """Reports show these, so they leave the names of files and groups, which may be patients', to the lists above."""

    def unclaimed(self, *suffixes: str) -> list[File]:
        """The files with those suffixes that no layout has read."""
        files = (file for file in self.files.values() if file.role in ("sidecar", "unknown"))
        return [file for file in files if file.size and file.name.lower().endswith(suffixes)]

    def assign(self, path: str | Path, role: Role, passed_over: str | None = None) -> None:
        """A file that an option names may lie outside the data, and is counted all the same."""
        key = path if isinstance(path, str) else self.place_of(path)
        file = self.files.get(key) or self.files.setdefault(key, File(Path(key).name, key))
        file.role, file.passed_over = role, passed_over

    def place_of(self, path: Path) -> str:
        """As `files` has it."""
        given = path.as_posix()
        return given if given in self.files else (path.parent.resolve() / path.name).as_posix()

    def class_order(self, items: Sequence[Item]) -> tuple[str, ...]:
        """The declared classes, or else those that `items` show."""
        shown = {item.label for item in items if isinstance(item.label, str)}
        return (*self.class_names, *natural_order(shown.difference(self.class_names)))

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
    if name in _NNUNET_FOLDERS:
        return _NNUNET_FOLDERS[name]
    words = re.findall("([a-z]+?)(?:set|data|images)?(?![a-z])", name.casefold())
    splits = {SPLIT_WORDS[word] for word in words if word in SPLIT_WORDS}
    return splits.pop() if len(splits) == 1 else None


def without_suffix(name: str) -> str:
    """`a/b.png` and `a/b.nii.gz` are both `a/b`."""
    stem, dot, suffix = name.rpartition(".")
    if not dot or "/" in suffix:
        return name
    return without_suffix(stem) if suffix.lower() == "gz" else stem


def natural_order(names: Iterable[str]) -> list[str]:
    """Sorted with 2 before 10."""
    return sorted(names, key=lambda name: (re.sub("[0-9]+", lambda run: run[0].zfill(20), name), name))


def some(names: Iterable[object], limit: int = 5) -> str:
    """The first few names, for a message."""
    listed = [str(name) for name in names]
    more = f" and {len(listed) - limit:,} more" if len(listed) > limit else ""
    return ", ".join(listed[:limit]) + more
