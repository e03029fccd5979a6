"""How an export for supervised training fits an image of any aspect to its views."""

from typing import Literal, NamedTuple

from augsearch.exporters.code import Call, call
from augsearch.exporters.trained import TrainedInput
from augsearch.sizes import Size

_WORDS = {
    "pad": "is padded with the median colour of its edges",
    "trim": "loses its blank margins, and is padded with the median colour of its edges",
    "stretch": "is stretched",
}


class Framing(NamedTuple):
    fit: Literal["pad", "trim", "stretch"] = "pad"
    typical: Size | None = None
    """The size of the run's images. Without it, each image is taken to be typical."""

    def code(self, size: Size) -> Call:
        typical = {"typical": self.typical} if self.typical else {}
        return call("Letterbox", view=size, fit=f'"{self.fit}"', **typical)

    @property
    def words(self) -> str:
        """For the docstring."""
        return f"Its size may be any. One of another aspect than the output's {_WORDS[self.fit]}."


def framing(size: Size, run: TrainedInput, resize: str | None) -> Framing:
    """As a run with views of `size` reads its images. The user's `resize` beats the run's."""
    # Whoever exports beyond the size of the run's images has larger ones, which must keep their detail.
    typical = run.native_size
    if typical is not None and (0 in typical or (min(size) > min(typical) and size != run.size)):
        typical = None
    if (resize or run.resize) == "stretch":
        return Framing("stretch", typical)
    # A mask may give a blank margin a class, and without a run it is unknown whether there are masks.
    return Framing("pad" if run.task in (None, "segmentation") else "trim", typical)
