"""What a run records of how its files' values became pixels from 0 to 1, so that an export can do the same."""

from typing import Literal

from pydantic import BaseModel, ConfigDict


class PixelArray(BaseModel):
    """What a DICOM file's stored values mean, with its rescale, window and inversion folded in."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    black: float
    white: float
    """Below `black` in an inverted file."""
    rescaled_from: Literal["signed", "unsigned"] | None = None
    """The kind of the stored values, where a rescale makes others of them."""


class StoredValues(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    is_eight_bit: bool
    scale_from: Literal["files", "values", "user"]
    has_dicom: bool = False
    pixel_array: PixelArray | None = None
    """None where the files differ in it, or pass their values through a table or a curve."""
