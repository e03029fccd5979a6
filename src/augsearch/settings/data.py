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
    """The columns of the label table that hold the labels. For masks, a word that names the kind to use; `boxes`
    turns polygons into labels."""
    tag_separator: str | None = None
    """What separates several labels in one cell: `space`, `comma`, any text, or `none`. By default it is inferred."""
    path_column: str | None = None
    """The column of the label table that holds the file names. By default it is inferred."""
    split_column: str | None = None
    """The table's column that says train, val or test, or the folder of split lists to use. `none` ignores both."""
    uncertain: Literal["ignore", "positive", "negative"] = "ignore"
    """What -1 means in a column of 0 and 1, as in CheXpert."""
    folders: Literal["auto", "classes", "groups", "none"] = "auto"
    """What subfolders mean. `auto` takes those named like videos or patients as groups, and others as classes."""
    split_seed: int = Field(default=0, ge=0)
    """The seed of any split that the data does not give itself."""
    test_groups: Names = ()
    """The groups that make the test split, by name. They replace any test split that the data gives."""
    leaks: Literal["remove", "resplit", "keep"] = "remove"
    """What happens if the data's own split leaks. `remove` drops the training images that give a test image away,
    `resplit` makes a new split, and `keep` changes nothing."""
    sample: int | None = Field(default=None, ge=10)
    """Use at most this many images outside the test split, and as many in it. They are drawn by `split_seed`."""
    fps: float = Field(default=1.0, gt=0)
    """How many frames are taken from each second of a video."""
    stacks: Literal["auto", "bands", "frames"] = "auto"
    """Whether the pages of a TIFF or npy file, and files named like bands, are the bands of one image or separate
    frames. `auto` goes by their number and bit depth."""
    intensity_range: IntensityRange | None = None
    """The stored values that become black and white, such as `0,4095`. By default they come from the data."""
    resize: Literal["pad", "stretch"] = "pad"
    """What happens to an image whose aspect is not that of `size`. `stretch` distorts its shapes."""
    mask_values: Names = ()
    """The values or `#rrggbb` colours of the masks in class order, each as `VALUE` or `VALUE=NAME`. Values with the
    same name form one class."""
    merge_cholecseg8k: bool = False
    """Merge CholecSeg8k's 13 classes into the 8 of Zhou et al. (2024)."""
    mask_ignore: Names = ()
    """The mask values that mean "no class". By default that is 255, unless the masks hold only 0 and 255."""
    max_unreadable: float = Field(default=0.25, ge=0, le=1)
    """Stop when more than this share of the files, and more than three, cannot be read."""
    cache_limit_gb: Annotated[float | None, Role.UPKEEP] = Field(default=None, gt=0)
    """The cache holds compressed images if it would be larger than this. By default it does so when the disk lacks
    the room."""
