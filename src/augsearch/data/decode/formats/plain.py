"""A short cut for JPEG and PNG files that hold 8-bit pixels and nothing else.

Pillow parses headers in Python, which for a small image takes several times as long as decoding it.
"""

import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from augsearch.sizes import Size

_HEAD_BYTES = 2048
# Above this the header no longer matters, and Pillow can decode a JPEG at a fraction of its size.
_MOST_SIDE = 512
_JPEG_START, _JPEG_END = b"\xff\xd8", b"\xff\xd9"
_FRAME_MARKERS, _SCAN_MARKER = (0xFFC0, 0xFFC2), 0xFFDA
# JFIF, quantisation and Huffman tables, restarts, comments. Exif, colour profiles and the like need Pillow.
_HARMLESS_MARKERS = (0xFFE0, 0xFFDB, 0xFFC4, 0xFFDD, 0xFFFE)
_PNG_START, _PNG_END = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", b"IEND\xaeB`\x82"
_PNG_GREY, _PNG_RGB = 0, 2


def decode_plain(path: str) -> NDArray[Any] | None:
    """[H, W, 1 or 3]. None for every other file, damaged ones included."""
    import imagecodecs

    with open(path, "rb", buffering=0) as file:  # noqa: PTH123 - making a Path would add a tenth to the time
        head = file.read(_HEAD_BYTES)
        is_jpeg = head.startswith(_JPEG_START)
        size = _jpeg_size(head) if is_jpeg else _png_size(head)
        if size is None or max(size) > _MOST_SIDE:
            return None
        content = head + file.read()
    # libjpeg would fill a missing tail with grey.
    if not content.endswith(_JPEG_END if is_jpeg else _PNG_END):
        return None
    try:
        return np.atleast_3d(
            imagecodecs.jpeg8_decode(content) if is_jpeg else imagecodecs.png_decode(content)
        )
    except (imagecodecs.Jpeg8Error, imagecodecs.PngError):
        return None


def _jpeg_size(head: bytes) -> Size | None:
    at, size = len(_JPEG_START), None
    while at + 10 <= len(head):
        marker, length = struct.unpack_from(">HH", head, at)
        if marker == _SCAN_MARKER:
            return size
        if marker in _FRAME_MARKERS:
            bits, height, width, channels = struct.unpack_from(">BHHB", head, at + 4)
            size = (height, width) if bits == 8 and channels in (1, 3) else None
        elif marker not in _HARMLESS_MARKERS:
            return None
        at += 2 + length
    return None


def _png_size(head: bytes) -> Size | None:
    # Whatever changes how the pixels look stands between the header and the first IDAT.
    if not head.startswith(_PNG_START) or head[37:41] != b"IDAT":
        return None
    width, height, bits, colours, interlaced = struct.unpack_from(">IIBB2xB", head, len(_PNG_START))
    return (height, width) if bits == 8 and colours in (_PNG_GREY, _PNG_RGB) and not interlaced else None
