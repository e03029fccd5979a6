"""The portfolio: a few designs that between them do well on many kinds of images. Each is also a preset.

benchmarks/portfolio.py and benchmarks/supervised_portfolio.py choose them.
"""

from collections.abc import Mapping

from augsearch.policy.designs import SINGLE, WHOLE, Design

PORTFOLIO: Mapping[str, Design] = {
    "local-heads": Design("local", large_crop=0.08, colour="half", coloured="heads", orientation="upright"),
    "patches-strong": Design("patches", small_crop="tight", colour="full", orientation="upright"),
    "local-heads-turns": Design("local", colour="full", coloured="heads", orientation="turns"),
    "patches-heads": Design("patches", colour="half", coloured="heads", orientation="upright"),
    "local-colour": Design("local", colour="half"),
    "local": Design("local"),
    "patches": Design("patches"),
}
"""By their presets' names. The first is the best all-round one."""

SUPERVISED_PORTFOLIO: Mapping[str, Design] = {
    "gentle-erase": Design(SINGLE, 0.8, orientation="flips", extra="erasing"),
    "gentle-upright": Design(SINGLE, 0.8, colour="light", orientation="upright"),
    "crop-50": Design(SINGLE),
    "gentle-turns": Design(SINGLE, 0.8, orientation="turns", extra="warps"),
    "crop-25": Design(SINGLE, 0.25),
    "crop-50-turns": Design(SINGLE, colour="light", orientation="turns"),
}
"""The same for supervised training, from benchmarks/supervised_portfolio.py."""

PAIR_PRESETS = (Design(large_crop=0.08), Design(large_crop=0.08, colour="half"))
"""`crop` and `simclr-half` as designs."""
SUPERVISED_PRESETS = (
    Design(SINGLE, WHOLE, orientation="upright"),
    *(Design(SINGLE, 0.08, extra=extra) for extra in ("none", "randaugment", "trivial")),
)
"""`none`, `crop`, `randaugment` and `trivial` as designs."""
