from typing import Annotated

from pydantic import Field

from augsearch.settings.roles import Role
from augsearch.settings.section import Section


class ToySettings(Section):
    prefix = "toy"

    among: tuple[str, ...] = ("crop", "simclr")
    """The presets to choose among."""
    repeats: Annotated[int | None, Role.COUNT] = Field(default=None, ge=1, le=10)
    """Seeds for each."""


SETTINGS = ToySettings
