"""What a run does, with nothing left open. `Settings` holds only what the user gave."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from augsearch.settings.model import Precision, Settings, other_unit
from augsearch.sizes import Size


class Hardware(NamedTuple):
    device: str = "cpu"
    precision: Precision = "fp32"
    threads: int = 1
    """For each trial."""

    @property
    def is_cuda(self) -> bool:
        return self.device.startswith("cuda")


CPU = Hardware()


@dataclass(frozen=True)
class Plan:
    encoder: str
    size: Size
    hardware: Hardware
    counts: Mapping[str, int]
    """Steps, seeds and rounds, by the keys of their settings. `plan["steps"]` reads one."""

    def __getitem__(self, key: str) -> int:
        return self.counts[key]

    def filled(self, counts: Mapping[str, int]) -> "Plan":
        """With `counts` where it has none yet, so that those which the user gave always win."""
        return replace(self, counts={**counts, **self.counts})

    def as_settings(self, given: Settings) -> Settings:
        """Settings that lead to this plan on any machine, as run.json keeps them."""
        in_epochs = dict.fromkeys(filter(None, map(other_unit, self.counts)))
        own = {"encoder": self.encoder, "size": self.size, **self.hardware._asdict()}
        return given.updated(own | in_epochs | dict(self.counts))
