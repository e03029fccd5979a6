"""JPEG, PNG and the other containers of one picture, as a viewer shows them."""

from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image, ImageOps

from augsearch.data.format import Format, Picture, Size, check_size, too_large


def decode(path: str, frames: Sequence[int], size: Size | None) -> Iterator[Picture]:
    try:
        image = Image.open(path)
    except Image.DecompressionBombError:
        raise too_large(path) from None
    with image:
        check_size(path, image.height, image.width)
        if size and min(image.size) >= 4 * max(size):
            # JPEG decodes at a fraction of its size for a fraction of the work.
            image.draft(None, (2 * max(size), 2 * max(size)))
        ImageOps.exif_transpose(image, in_place=True)
        yield Picture(
            np.atleast_3d(np.asarray(image if image.mode in ("L", "RGB", "I;16") else image.convert("RGB")))
        )


FORMAT = Format((".jpg", ".jpeg", ".png", ".bmp", ".webp", ".gif"), decode)
