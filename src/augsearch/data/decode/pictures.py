"""Decoding a run of images, where one bad file costs only itself."""

import itertools
from collections.abc import Iterator, Sequence

from augsearch.data.decode.format import Picture, UnreadableError, format_of, reading
from augsearch.sizes import Size

Address = tuple[str, int | None]
"""A file, and a frame in it."""


def read_pictures(addresses: Sequence[Address], size: Size | None = None) -> Iterator[Picture | str]:
    """For each address, its picture or the reason why there is none."""
    for path, run in itertools.groupby(addresses, key=lambda address: address[0]):
        frames = [frame for _, frame in run]
        format = format_of(path)
        done, reason = 0, "ends early"
        try:
            if format is None:
                raise UnreadableError("is gone")
            with reading(path):
                for picture in format.decode(path, frames, size):
                    if not picture.values.size:
                        raise UnreadableError("has no pixels")
                    done += 1
                    yield picture
        except UnreadableError as error:
            reason = str(error)
        yield from [reason] * (len(frames) - done)
