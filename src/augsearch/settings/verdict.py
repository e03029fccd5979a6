"""The settings under `verdict.`."""

from typing import Annotated

from pydantic import Field

from augsearch.settings.roles import Role
from augsearch.settings.section import Section, SizeSetting


class VerdictSettings(Section):
    seeds: Annotated[int | None, Role.COUNT] = Field(default=None, ge=3, le=100)
    """Fresh seeds for the found policy and each baseline: by default 3 to 5, and more if time is left."""
    encoder: str | None = None
    """The verdict's architecture, so that a cheap search is judged on the one that you will train."""
    init: Annotated[str | None, Role.WEIGHTS] = None
    """The verdict's starting weights."""
    size: SizeSetting | None = None
    """The verdict's size."""
    steps: Annotated[int | None, Role.COUNT] = Field(default=None, ge=1)
    """The verdict's length."""
