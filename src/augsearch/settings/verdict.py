"""The settings under `verdict.`."""

from typing import Annotated

from pydantic import Field

from augsearch.settings.roles import Role
from augsearch.settings.section import Section, SizeSetting


class VerdictSettings(Section):
    seeds: Annotated[int | None, Role.COUNT] = Field(default=None, ge=3, le=100)
    """How many fresh seeds the found policy and each baseline are trained on. By default there are 3 to 5, and more
    if time is left."""
    encoder: str | None = None
    """The architecture of the verdict's trainings, so that a cheap search is judged on the one that you will train."""
    init: Annotated[str | None, Role.WEIGHTS] = None
    """The weights that the verdict's trainings start from."""
    size: SizeSetting | None = None
    """The size of a view in the verdict's trainings."""
    steps: Annotated[int | None, Role.COUNT] = Field(default=None, ge=1)
    """The length of the verdict's trainings."""
