"""The settings under `verdict.`."""

from typing import Annotated

from pydantic import Field

from augsearch.settings.roles import Role
from augsearch.settings.section import Section, SizeSetting


class VerdictSettings(Section):
    seeds: Annotated[int, Role.COUNT] = Field(default=3, ge=3, le=100)
    """Fresh seeds for the found policy and each baseline. If you leave it, time left of the budget adds more."""
    encoder: str | None = None
    """The verdict's architecture, so that a cheap search is judged on the one that you will train."""
    init: Annotated[str | None, Role.WEIGHTS] = None
    """The verdict's starting weights."""
    size: SizeSetting | None = None
    """The verdict's size."""
    steps: Annotated[int | None, Role.COUNT] = Field(default=None, ge=1)
    """The verdict's length."""
