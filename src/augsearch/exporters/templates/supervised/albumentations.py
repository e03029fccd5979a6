"""The letterbox for albumentations, whose other transforms move masks in every export."""

from collections.abc import Callable
from typing import Any

import albumentations as A
import numpy as np

from augsearch.exporters.templates.albumentations import resize
from augsearch.exporters.templates.supervised.letterbox import letterbox

ONE_IMAGE = "Call transform(image=image), or transform(image=image, mask=mask)."


def as_grey(to_unit: Callable[..., np.ndarray], image: Any) -> np.ndarray:
    """An RGB image, such as OpenCV makes of any file, gets the run's one channel."""
    values = to_unit(image)
    return values if values.shape[2] == 1 else values @ [[0.299], [0.587], [0.114]]


class Letterbox(A.DualTransform):
    def __init__(self, **frame: Any) -> None:
        super().__init__(p=1.0)
        self.frame = frame

    def apply_with_params(self, params: Any, image: np.ndarray, mask: Any = None) -> dict[str, Any]:
        bands = None if mask is None else np.atleast_3d(mask)
        image, bands = letterbox(image, bands, resize, **self.frame)
        if mask is None:
            return {"image": image}
        return {"image": image, "mask": bands.reshape(*image.shape[:2], *mask.shape[2:])}
