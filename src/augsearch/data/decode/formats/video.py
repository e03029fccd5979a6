"""Recordings, sampled by their own timestamps at the `fps` setting. Each is a group."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from augsearch.data.decode.format import (
    OWN_FILE,
    Contents,
    Format,
    Frame,
    Picture,
    UnreadableError,
    check_size,
    require_extra,
)
from augsearch.settings.data import DataSettings
from augsearch.sizes import Size

_SUFFIXES = (
    ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".wmv", ".flv", ".3gp",
    ".ogv", ".mxf", ".asf", ".vob", ".m2v", ".f4v", ".3g2", ".divx",
)  # fmt: skip
# By content, whatever the suffix. FFmpeg's other readers include playlists, which open further files and addresses.
_CONTAINERS = "mov,matroska,avi,mpeg,mpegvideo,mpegts,asf,flv,ogg,mxf"


@contextmanager
def _open(path: str) -> Iterator[Any]:
    require_extra("av", "video", path)
    import av

    options = {"format_whitelist": _CONTAINERS}
    with av.open(path, metadata_errors="replace", container_options=options) as container:
        stream: Any = container.streams.best("video")
        if stream is None:
            raise UnreadableError("holds no frames")
        check_size(path, stream.height, stream.width)
        yield stream


def _from_first_keyframe(stream: Any) -> Iterator[Any]:
    """A capture of a broadcast starts anywhere, and no frame can be decoded that is shown before a keyframe."""
    packets = stream.container.demux(stream)
    if "mpeg" not in stream.container.format.name:
        yield from packets
    elif first := next((packet for packet in packets if packet.is_keyframe), None):
        yield first
        yield from (each for each in packets if None in (each.pts, first.pts) or each.pts >= first.pts)


def index(path: str, settings: DataSettings) -> Contents:
    """Reads the packets' timestamps, and decodes nothing."""
    with _open(path) as stream:
        packets = [
            (packet.pts, packet.is_discard, packet.is_corrupt, packet.duration or 0)
            for packet in _from_first_keyframe(stream)
            if packet.size
        ]
        stamps = [stamp for stamp, discard, _, _ in packets if not discard]
        if not stamps:
            raise UnreadableError("holds no frames")
        if None in stamps:
            times = np.arange(len(stamps)) / float(stream.guessed_rate or stream.average_rate)
        else:
            times = (np.sort(stamps) - min(stamps)) * float(stream.time_base)
        last_lasts = max(duration for *_, duration in packets) * float(stream.time_base)
        if packets[-1][2] or _ends_early(stream, len(packets), times[-1] + last_lasts):
            raise UnreadableError(f"is cut off after {times[-1]:.1f} s")
    # The first frame of each interval. Containers round timestamps to a millisecond.
    _, numbers = np.unique(np.floor((times + 0.001) * settings.fps), return_index=True)
    frames = [Frame(number, float(times[number]), OWN_FILE) for number in numbers.tolist()]
    return Contents(frames, length=len(times))


def _ends_early(stream: Any, packets: int, seconds: float) -> bool:
    container = stream.container
    if "mov" in container.format.name:
        return any(entry.pos + entry.size > container.size for entry in stream.index_entries[-8:])
    if "avi" in container.format.name:
        with Path(container.name).open("rb") as file:
            return bool(
                int.from_bytes(file.read(8)[4:], "little") > container.size and packets < stream.frames
            )
    # Matroska states each track's length. Other containers measure theirs from what is there.
    stated = stream.metadata.get("DURATION", "0")
    length = sum(float(part) * 60.0**power for power, part in enumerate(stated.split(":")[::-1]))
    return bool(length - float((stream.start_time or 0) * stream.time_base) > seconds + 0.5)


def decode(path: str, frames: Sequence[int | None], size: Size | None) -> Iterator[Picture]:
    wanted = set(frames)
    with _open(path) as stream:
        stream.thread_type = "AUTO"
        try:
            decoded = (frame for packet in _from_first_keyframe(stream) for frame in packet.decode())
            for number, frame in enumerate(decoded):
                if number in wanted:
                    yield _picture(frame, float(stream.sample_aspect_ratio or 1), size)
                if number == frames[-1]:
                    return
        finally:
            # Before 18.1.1, av holds the GIL while it frees a decoder, whose threads may be waiting for it to log.
            stream.codec_context.flush_buffers()


def _picture(frame: Any, pixel_aspect: float, size: Size | None) -> Picture:
    height, width = frame.height, round(frame.width * pixel_aspect)
    shrink = max(1, min(height, width) // (2 * max(size))) if size else 1
    deep = frame.format.components[0].bits > 8
    values = frame.reformat(
        math.ceil(width / shrink),
        math.ceil(height / shrink),
        "rgb48le" if deep else "rgb24",
        interpolation="AREA",
    ).to_ndarray()
    turns = round(frame.rotation / 90) % 4
    stored_size = (width, height) if turns % 2 else (height, width)
    return Picture(np.rot90(values, turns), (0, 65535) if deep else None, stored_size=stored_size)


FORMAT = Format(_SUFFIXES, decode, index, frames_alike=True)
