"""The portfolio: a few designs that between them do well on many kinds of images. Each is also a preset.

benchmarks/portfolio.py chooses them, and docs/auto.md says how.
"""

from collections.abc import Mapping

from augsearch.policy.designs import Design

PORTFOLIO: Mapping[str, Design] = {
    "local-heads": Design("local", colour="half", coloured="heads"),
    "local-turns": Design("local", orientation="turns"),
    "local-colour": Design("local", colour="half"),
    "patches": Design("patches"),
}
"""By their presets' names. The first is the best all-round one."""
