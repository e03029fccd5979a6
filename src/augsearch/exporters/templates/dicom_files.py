"""Input from pydicom, for exports from a run on DICOM files."""

from typing import Any

import numpy as np

from augsearch.dicom import as_shown, black_and_white
from augsearch.exporters.templates.arrays import ONE_IMAGE, Window, as_floats


class PixelArray(Window):
    """pydicom's `pixel_array`. `black` and `white` hold the rescale, window and inversion."""

    advice = "Or give its pixel_array as it is."

    def __init__(
        self, channels: int, black: float, white: float, rescaled_from: str | None = None
    ) -> None:
        super().__init__(channels, black, white)
        self.rescaled_from = rescaled_from

    def wrong_type(self, dtype: str, low: float) -> str | None:
        if {"unsigned": low < 0, "signed": "float" in dtype}.get(self.rescaled_from or ""):
            return "it seems to have been rescaled already"
        if dtype == "uint8" and max(self.black, self.white) > 511:
            return "it has been cut to 8 bits already"
        return None


class Dicom:
    """A pydicom Dataset, or (Dataset, frame number), as floats in 0..1 by its own tags."""

    def __init__(
        self, channels: int, scale: tuple[float, float], scale_from: str, arrays: Any
    ) -> None:
        self.channels, self.scale, self.scale_from = channels, scale, scale_from
        self.arrays = arrays
        if isinstance(arrays, Window):
            arrays.advice = f"For a DICOM file, give the pydicom Dataset. {arrays.advice}"

    def __call__(self, image: Any) -> Any:
        file, number = image if isinstance(image, tuple) and len(image) == 2 else (image, None)
        if not hasattr(type(file), "pixel_array"):
            if self.arrays is not None:
                return self.arrays(image)
            values, _ = as_floats(image, self.channels)
            raise ValueError(
                f"This image runs from {values.min():g} to {values.max():g}, but what that means "
                "depends on its DICOM file's rescale, window and inversion. Give the pydicom "
                "Dataset, or apply them and export again with --set intensity_range=BLACK,WHITE."
            )
        if not isinstance(number, int | np.integer | None):
            raise ValueError(f"Expected a frame number, got {type(number).__name__}. {ONE_IMAGE}")
        stored = file.pixel_array
        if int(file.get("NumberOfFrames") or 1) > 1:
            if number is None:
                raise ValueError(f"The file has {len(stored)} frames. Give (dataset, number).")
            number = range(len(stored))[number]
            stored = stored[number]
        shown = as_shown(stored, file, int(number or 0))
        black, white = black_and_white(shown, self.scale, self.scale_from)
        scaled = (shown.values.astype(np.float64) - black) / (white - black)
        return as_floats(np.nan_to_num(scaled, posinf=0).clip(0, 1), self.channels)[0]
