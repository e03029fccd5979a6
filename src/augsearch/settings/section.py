"""What every group of settings shares."""

import re
from typing import Annotated, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


class Section(BaseModel):
    """Immutable, and an unknown key is an error. A field's docstring is its documentation."""

    prefix: ClassVar[str]
    """Of a strategy's section: what its keys begin with."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )


def split_commas(value: object) -> object:
    if isinstance(value, str):
        return [name.strip() for name in value.split(",") if name.strip()]
    return [value] if type(value) is int else value


Names = Annotated[
    tuple[Annotated[str, Field(coerce_numbers_to_str=True)], ...], BeforeValidator(split_commas)
]
"""A list of names, which the shell may also give as `a,b`."""


def _parse_size(value: object) -> object:
    if not isinstance(value, str):
        return value
    match = re.fullmatch(r"\s*(\d+)\s*(?:[x,\N{MULTIPLICATION SIGN}]\s*(\d+)\s*)?", value.lower())
    if match is None:
        raise ValueError("write the short side, such as 64, or height and width, such as 64x112")
    return int(match[1]) if match[2] is None else (int(match[1]), int(match[2]))


Side = Annotated[int, Field(ge=3, le=4096)]
SizeSetting = Annotated[Side | tuple[Side, Side], BeforeValidator(_parse_size)]
