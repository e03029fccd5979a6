"""One NumPy array: an image with any number of bands, or a stack of images."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from augsearch.data.decode.arrays import as_picture, holds_frames
from augsearch.data.decode.format import Contents, Format, Frame, Picture, UnreadableError, check_size
from augsearch.data.decode.formats.npz import count_images, read_header, read_images
from augsearch.settings.data import DataSettings
from augsearch.sizes import Size


def index(path: str, settings: DataSettings) -> Contents:
    with Path(path).open("rb") as file:
        shape, _, dtype = read_header(file, path)
        if len(shape) not in (2, 3, 4) or dtype.kind not in "buif":
            raise UnreadableError(f"is {dtype} {shape}, which is not an image")
        stacked = (
            holds_frames(shape)
            if settings.stacks == "auto" and len(shape) == 3
            else settings.stacks == "frames"
        )
        if len(shape) == 2 or (len(shape) == 3 and not stacked):
            check_size(path, *sorted(shape, reverse=True))
            return Contents([Frame()])
        file.seek(0)
        return Contents(
            [Frame(number) for number in range(count_images(file, Path(path).stat().st_size, path))]
        )


def decode(path: str, frames: Sequence[int | None], size: Size | None) -> Iterator[Picture]:
    if frames[0] is None:
        yield as_picture(np.load(path, allow_pickle=False))
    else:
        with Path(path).open("rb") as file:
            yield from read_images(file, [frame or 0 for frame in frames], path)


FORMAT = Format((".npy",), decode, index)
