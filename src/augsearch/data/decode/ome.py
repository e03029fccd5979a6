"""OME-TIFF series that are spread over several files.

Every file describes all of them, and tifffile answers for any one by opening them all. Here each image
belongs to the file with its first channel, so that each plane is read once.
"""

import functools
import itertools
import math
import re
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from augsearch.data.cache import digest
from augsearch.data.catalog import FRAMES_PER_SECOND
from augsearch.data.decode.format import MAX_MEMBERS, Contents, Frame, UnreadableError, check_size


class Plane(NamedTuple):
    uuid: str
    file_name: str
    page: int


class SpreadImage(NamedTuple):
    channels: list[Plane]
    group: str | None
    """Of its position, if that has several planes in depth or time."""
    place: int
    """Among those planes."""


def spread_images(file: Any, path: str) -> list[SpreadImage] | None:
    """The images that belong to the open tifffile.TiffFile. None unless its metadata names several files."""
    root = re.search(r"<(\w+:)?OME\b[^>]*>", (file.is_ome and file.ome_metadata) or "")
    if root is None or "FileName" not in root.string:
        return None
    # Without the file's own UUID, the text is the same in every file of a series.
    own = re.search(r"""\sUUID=["']([^"']*)["']""", root[0])
    by_uuid, by_name = _images(re.sub(r"""\sUUID=["'][^"']*["']""", "", root.string[root.start() :], count=1))
    if not by_name:
        return None
    return (by_uuid.get(own[1]) if own else None) or by_name.get(Path(path).name, [])


@functools.lru_cache(maxsize=2)
def _images(xml: str) -> tuple[dict[str, list[SpreadImage]], dict[str, list[SpreadImage]]]:
    """By the UUID and by the name of their file. Both are empty if one file holds everything."""
    by_uuid, by_name, files = defaultdict(list), defaultdict(list), set()
    for pixels in ElementTree.fromstring(xml).iterfind("{*}Image/{*}Pixels"):
        stack = _stack(pixels)
        files |= {plane[:2] for channels in stack for plane in channels}
        for place, channels in enumerate(stack):
            group = f"position {digest(stack[0][0])[:8]}" if len(stack) > 1 else None
            by_uuid[channels[0].uuid].append(image := SpreadImage(channels, group, place))
            by_name[channels[0].file_name].append(image)
    return (by_uuid, by_name) if len(files) > 1 else ({}, {})


def _stack(pixels: ElementTree.Element) -> list[list[Plane]]:
    """For each time and depth of a position, the planes of its channels."""
    axes = pixels.attrib["DimensionOrder"][:1:-1]
    sizes = {axis: int(pixels.attrib[f"Size{axis}"]) for axis in axes}
    # The three samples of an RGB channel share a plane.
    sizes["C"] //= max(
        (int(each.get("SamplesPerPixel", 1)) for each in pixels.iterfind("{*}Channel")), default=1
    )
    shape = tuple(sizes.values())
    if math.prod(shape) > MAX_MEMBERS:
        raise UnreadableError(f"claims more than {MAX_MEMBERS:,} planes")
    planes: dict[tuple[int, ...], Plane] = {}
    for data in pixels.iterfind("{*}TiffData"):
        if (uuid := data.find("{*}UUID")) is not None:
            first = int(np.ravel_multi_index([int(data.get(f"First{axis}", 0)) for axis in axes], shape))
            count = int(data.get("PlaneCount", 1 if "IFD" in data.attrib else math.prod(shape) - first))
            for step in range(count):
                place = dict(zip(axes, map(int, np.unravel_index(first + step, shape)), strict=True))
                name, page = Path(uuid.get("FileName", "")).name, int(data.get("IFD", 0)) + step
                planes[place["T"], place["Z"], place["C"]] = Plane((uuid.text or "").strip(), name, page)
    images = itertools.groupby(sorted(planes), key=lambda place: place[:2])
    return [[planes[place] for place in places] for _, places in images]


def contents(images: list[SpreadImage]) -> Contents:
    frames = [
        Frame(number if len(images) > 1 else None, place / FRAMES_PER_SECOND if group else None, group)
        for number, (_, group, place) in enumerate(images)
    ]
    parts = sorted({plane.file_name for image in images for plane in image.channels})
    return Contents(frames, role="image" if frames else "band", parts=parts)


def read(image: SpreadImage, file: Any, path: str) -> NDArray[Any]:
    """[H, W, C]"""
    import tifffile

    def values(page: Any) -> NDArray[Any]:
        check_size(path, page.imagelength, page.imagewidth, page.samplesperpixel * len(image.channels))
        return np.moveaxis(page.asarray(), 0, -1) if page.axes == "SYX" else np.asarray(page.asarray())

    bands = []
    for plane in image.channels:
        if plane[:2] == image.channels[0][:2]:
            bands.append(values(file.pages.get(plane.page, aspage=True)))
        elif (other := Path(path).with_name(plane.file_name)).is_file():
            with tifffile.TiffFile(other) as opened:
                bands.append(values(opened.pages.get(plane.page, aspage=True)))
        else:
            raise UnreadableError(f"has a channel in {plane.file_name}, which is missing")
    return np.dstack(bands)
