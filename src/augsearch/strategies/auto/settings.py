"""The settings under `auto.`."""

from typing import Annotated

from pydantic import Field

from augsearch.settings.roles import Role
from augsearch.settings.section import Section


class AutoSettings(Section):
    prefix = "auto"

    rounds: Annotated[int | None, Role.COUNT] = Field(default=None, ge=0, le=500)
    """Rounds of 8 short trials, each of which changes a few operations. The later half are twice as long."""
    finalist_steps: Annotated[int | None, Role.COUNT] = Field(default=None, ge=1)
    """Length of the longest trials, which decide among the finalists."""


SETTINGS = AutoSettings
