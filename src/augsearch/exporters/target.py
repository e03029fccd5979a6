"""What a library must say for a policy to be written in it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from augsearch.exporters.code import Call, Code
from augsearch.sizes import Size

Range = tuple[float, float]

JITTER = ("brightness", "contrast", "saturation", "hue")
"""The operations of a `ColorJitter`."""


class Target(ABC):
    """Each method returns a transform, as a call. One that can take a probability is returned with `p=1.0`."""

    library: str
    takes: str
    """What `transform` accepts, with `{channels}` to fill in."""
    gives: str
    """What views are, with `{channels}`, `{height}` and `{width}` to fill in."""
    generator: str
    """Whose seed decides the draws."""
    remarks: Mapping[str, str] = {}
    """What the file's docstring must say if its pipeline holds the key."""

    @abstractmethod
    def definitions(self) -> str:
        """Source with every import, function and class that the calls below may name.

        `written_out/shared.py.txt` comes before it, and needs `as_floats(image, channels)` of it.
        """

    def check_channels(self, channels: int) -> None:  # noqa: B027
        """Refuse a number of channels that the library cannot take."""

    @abstractmethod
    def crop(self, size: Size, **limits: Range) -> Call:
        """`limits` are torchvision's `scale` and, unless it is the usual one, `ratio`."""

    @abstractmethod
    def resize(self, size: Size) -> Call: ...

    @abstractmethod
    def built_in(self, name: str, magnitudes: Range | None, channels: int) -> Call:
        """A built-in operation, which may name a definition that does not exist. Blur's sigma is in pixels."""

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

    @abstractmethod
    def views(self, names: list[Code]) -> Call:
        """From the input to the list of its views."""
