"""Decoding a run of images, where one bad file costs only itself."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from augsearch.data.catalog import Address
from augsearch.data.decode.format import MAX_VALUES, Picture, UnreadableError, format_of, reading
from augsearch.data.letterbox import same_aspect
from augsearch.sizes import Size


def read_pictures(addresses: Sequence[Address], size: Size | None = None) -> Iterator[Picture | str]:
    """For each address, its picture or the reason why there is none."""
    for paths, run in itertools.groupby(addresses, key=lambda address: address[0]):
        frames = [frame for _, frame in run]
        if isinstance(paths, str):
            yield from _frames(paths, frames, size)
        else:
            yield from map(_stacked, zip(*(_frames(path, frames, None) for path in paths), strict=True))


def _frames(path: str, frames: Sequence[int | None], size: Size | None) -> Iterator[Picture | str]:
    format = format_of(path)
    done, reason = 0, "ends early"
    try:
        if format is None:
            raise UnreadableError("is gone")
        with reading(path):
            pictures = format.decode(path, frames, size)
        while done < len(frames):
            # One picture at a time, since the bands' decoders take turns, and `reading` must nest.
            with reading(path):
                picture = next(pictures, None)
            if picture is None:
                break
            if not picture.values.size:
                raise UnreadableError("has no pixels")
            done += 1
            yield picture
    except UnreadableError as error:
        reason = str(error)
    yield from [reason] * (len(frames) - done)


def _stacked(bands: Sequence[Picture | str]) -> Picture | str:
    """At the size of the finest band. Satellites record some bands more coarsely than others."""
    planes = [band.values for band in bands if not isinstance(band, str)]
    if len(planes) < len(bands):
        return f"has a band that {next(band for band in bands if isinstance(band, str))}"
    height, width = max(plane.shape[:2] for plane in planes)
    if not all(same_aspect((height, width), plane.shape[:2]) for plane in planes):
        return "has bands of different aspects"
    if height * width * len(planes) > MAX_VALUES:
        return f"has more than the limit of {MAX_VALUES:,} values over all bands"
    return Picture(np.dstack([_enlarged(plane, height, width) for plane in planes]))


def _enlarged(values: NDArray[Any], height: int, width: int) -> NDArray[Any]:
    """By nearest neighbour, which invents no value and leaves "no data" where it is."""
    if values.shape[:2] == (height, width):
        return values
    rows, columns = (
        np.arange(new) * old // new for new, old in zip((height, width), values.shape, strict=False)
    )
    enlarged: NDArray[Any] = values[rows[:, None], columns]
    return enlarged
