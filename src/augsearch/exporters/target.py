"""What a library must say for a policy to be written in it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar

from augsearch.exporters.code import Call, Code, call
from augsearch.sizes import Size

Range = tuple[float, float]

JITTER = ("brightness", "contrast", "saturation", "hue")
"""The operations of a `ColorJitter`."""


class Target(ABC):
    """Each method returns a transform, as a call. One that can take a probability is returned with `p=1.0`."""

    library: str
    templates: tuple[str, ...]
    """The files in `templates/` that import or define all that the calls name, and `View` and `MultiView`."""
    supervised_templates: tuple[str, ...]
    """Those that follow for supervised training. They define `Letterbox`, which takes the keywords of `letterbox`."""
    supervised_usage: str
    """For the docstring: how a classifier's data goes through both transforms. An indented line is code."""
    mask_usage = ""
    """The lines that follow it, for an image and its mask, if the library's export takes one."""
    masks_of_views = "No masks."
    """What the docstring says of masks in an export of a list of views."""
    takes = "an array [H, W, {channels}] or a tensor [{channels}, H, W]"
    """What `transform` accepts."""
    gives = "float32 tensor [{channels}, {height}, {width}]"
    """What views are."""
    channels_last = False
    """Whether views are [H, W, C]."""
    generator = "torch's generator"
    """Whose seed decides the draws."""
    remarks: ClassVar[Mapping[str, str]] = {}
    """What the file's docstring must say if its pipeline holds the key."""
    transforms: ClassVar[Mapping[str, str]] = {}
    """For an operation without a magnitude, the class that stands in for a template's function. It takes `p`."""

    def check_channels(self, channels: int) -> None:  # noqa: B027
        """Refuse a number of channels that the library cannot take."""

    def crop(self, size: Size, **limits: Range) -> Call:
        """`limits` are torchvision's `scale` and, unless it is the usual one, `ratio`."""
        return call("RandomResizedCrop", size, **limits)

    def with_mask(self, transform: Call, *, geometric: bool) -> Call:
        """The crop, the resize or an operation, as supervised training needs it: a mask may come along."""
        return transform

    @abstractmethod
    def resize(self, size: Size) -> Call: ...

    @abstractmethod
    def without_magnitude(self, function: str) -> Call:
        """A template's function of the image alone."""

    @abstractmethod
    def with_magnitude(self, name: str, magnitudes: Range, channels: int) -> Call:
        """A built-in operation: a transform of the library's, or else the template's function of that name."""

    @abstractmethod
    def own(self, function: str, magnitudes: Range) -> Call:
        """A user's torch function of a batch and its magnitudes."""

    @abstractmethod
    def jitter(self, ranges: Mapping[str, Range], channels: int) -> Call | None:
        """Some of `JITTER` in a random order, if the library has one transform that does just that."""

    @abstractmethod
    def in_order(self, transforms: list[Code]) -> Call: ...

    @abstractmethod
    def in_random_order(self, transforms: list[Code]) -> Call: ...

    @abstractmethod
    def one_of(self, choices: Sequence[tuple[float, Call]]) -> Call:
        """At most one of the transforms, each with its probability."""

    @abstractmethod
    def normalise(self, mean: Code, std: Code) -> Call: ...
