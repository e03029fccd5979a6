"""Settings that decide what is read and how it is split."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from augsearch.settings.roles import Role
from augsearch.settings.section import Names, Section


def _split_pair(value: object) -> object:
    return value.strip("[]() ").split(",") if isinstance(value, str) else value


def _rising(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] >= pair[1]:
        raise ValueError("the first value must be below the second")
    return pair


IntensityRange = Annotated[tuple[float, float], BeforeValidator(_split_pair), AfterValidator(_rising)]


class DataSettings(Section):
    target: Names = ()
    """The table's label columns, a word that names one kind of mask, or `boxes` for labels in place of polygons."""
    tag_separator: str | None = None
    """What stands between several labels in one cell: `space`, `comma`, any text, or `none`. By default, inferred."""
    path_column: str | None = None
    """The label table's column of file names. By default, the one that names the files."""
    split_column: str | None = None
    """The table's column of train, val and test, or the folder of split lists to use. `none` ignores both."""
    uncertain: Literal["ignore", "positive", "negative"] = "ignore"
    """What -1 means in a column of 0 and 1, as in CheXpert."""
    folders: Literal["auto", "classes", "groups", "none"] = "auto"
    """What subfolders mean. `auto` takes those named like videos or patients as groups, others as classes."""
    split_seed: int = Field(default=0, ge=0)
    """Seeds the splits that the data does not give itself."""
    test_groups: Names = ()
    """The groups that make the test split, by name. They replace any test split that the data gives."""
    leaks: Literal["remove", "resplit", "keep"] = "remove"
    """`remove` drops training images that give a test image away. `resplit` ignores given splits. `keep` drops none."""
    sample: int | None = Field(default=None, ge=10)
    """Work on at most this many images outside the test split, and as many in it, drawn by `split_seed`."""
    fps: float = Field(default=1.0, gt=0)
    """Frames taken from each second of a video."""
    stacks: Literal["auto", "bands", "frames"] = "auto"
    """What the pages of a TIFF or npy file are, and files named like bands. `auto` goes by their number and depth."""
    intensity_range: IntensityRange | None = None
    """The stored values that training sees as 0 and as 1, such as `0,4095`. By default, from the data."""
    resize: Literal["pad", "stretch"] = "pad"
    """What happens to an image whose aspect is not that of `size`. `stretch` distorts its shapes."""
    mask_values: Names = ()
    """The masks' values or `#rrggbb` colours in class order, each as `VALUE` or `VALUE=NAME`. One name is one class."""
    merge_cholecseg8k: bool = False
    """Merge CholecSeg8k's 13 classes into the 8 of Zhou et al. (2024)."""
    mask_ignore: Names = ()
    """The mask values that mean "no class". By default 255, unless the masks hold only 0 and 255."""
    max_unreadable: float = Field(default=0.25, ge=0, le=1)
    """Stop when more than this share of the files, and more than three, cannot be read."""
    cache_limit_gb: Annotated[float | None, Role.UPKEEP] = Field(default=None, gt=0)
    """Above this size the cache holds compressed images. By default, when the disk lacks the room."""
