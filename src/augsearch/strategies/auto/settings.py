"""The settings under `auto.`."""

from typing import Annotated

from pydantic import Field

from augsearch.settings.roles import Role
from augsearch.settings.section import Section


class AutoSettings(Section):
    prefix = "auto"

    design_rounds: Annotated[int | None, Role.COUNT] = Field(default=None, ge=0, le=100)
    """Rounds of 6 short trials, each of which changes the views of a design that leads."""
    rounds: Annotated[int | None, Role.COUNT] = Field(default=None, ge=0, le=500)
    """Rounds of 8 short trials, each of which then changes a few operations of the best policy."""
    finalist_steps: Annotated[int | None, Role.COUNT] = Field(default=None, ge=1)
    """Length of the longest trials, which decide among the finalists."""
    continued_steps: Annotated[int | None, Role.COUNT] = Field(default=None, ge=0)
    """Of the pretraining that the closed form tries beside the frozen weights. By default 0, or 200 and more."""


SETTINGS = AutoSettings
