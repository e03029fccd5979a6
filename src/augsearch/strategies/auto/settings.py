"""The settings under `auto.`."""

from typing import Annotated

from pydantic import Field

from augsearch.settings.roles import Role
from augsearch.settings.section import Section


class AutoSettings(Section):
    prefix = "auto"

    design_rounds: Annotated[int | None, Role.COUNT] = Field(default=None, ge=0, le=100)
    """The number of rounds that try new views near the leading ones. Each has 6 short trials."""
    rounds: Annotated[int | None, Role.COUNT] = Field(default=None, ge=0, le=500)
    """The number of later rounds that change a few operations of the best policy. Each has 8 short trials."""
    finalist_steps: Annotated[int | None, Role.COUNT] = Field(default=None, ge=1)
    """The length of the longest trials, which decide among the finalists."""
    continued_steps: Annotated[int | None, Role.COUNT] = Field(default=None, ge=0)
    """The length of a pretraining that the closed form tries beside the frozen weights. By default there is none,
    unless the budget allows 200 steps or more."""


SETTINGS = AutoSettings
