"""A kilobyte of each image, which depends on that image alone, and by which it is recognised."""

import zlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from augsearch.data import cache
from augsearch.data.cache.store import store
from augsearch.data.cache.writer import Decoded
from augsearch.data.catalog import Address, Catalog
from augsearch.data.decode.format import Picture
from augsearch.data.decode.formats.photo import without_alpha
from augsearch.data.decode.pictures import read_pictures
from augsearch.data.decode.resize import Form, depth_range, fitting_range, own_range
from augsearch.settings.data import DataSettings

SIDE = 32
THUMBNAIL = np.dtype(
    [
        ("checksum", "<u4"),  # CRC-32 of the decoded values
        ("size", "<u4", (2,)),  # height and width in the file, or 0 for an image that cannot be read
        ("grey", "u1", (SIDE, SIDE)),  # the whole image, stretched to a square and to the range 0..255
        ("range", "<f4", (2,)),  # the brightness of grey's 0 and 255, where black is 0 and white is 1
        ("colour", "u1", (4, 4, 3)),  # RGB; more bands are averaged in three runs
    ]
)
"""Runs store this, so a change to it, or to what fills it, needs a migration."""

Thumbnails = NDArray[np.void]
"""Of type `THUMBNAIL`."""

_FORM = Form((1, THUMBNAIL.itemsize), 1, "uint8", (0, 255))
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_LARGEST_MEASURED = 1e38
_BLOCK = 4096


def load_thumbnails(catalog: Catalog, settings: DataSettings) -> Thumbnails:
    """One for each of the catalog's items."""
    addresses = [item.address for item in catalog.items]
    if not addresses:
        return np.zeros(0, THUMBNAIL)
    signature = cache.digest("thumbnails", catalog.signature)
    stored = store(signature, addresses, _FORM, settings.cache_limit_gb, _decode, catalog, "thumbnails")
    return stored.pixels.take(np.arange(len(addresses))).reshape(-1).view(THUMBNAIL)


def _decode(addresses: Sequence[Address], form: Form) -> Iterator[Decoded]:
    for picture in read_pictures(addresses, (SIDE, SIDE)):
        if isinstance(picture, str):
            yield Decoded(np.zeros(form.shape, np.uint8), problem=picture)
        else:
            yield Decoded(thumbnail(picture).view(np.uint8).reshape(form.shape))


def thumbnail(picture: Picture) -> Thumbnails:
    """An array of one."""
    small = _shrunk(picture)
    grey = small @ _LUMA if small.shape[2] == 3 else small[..., 0]
    low, high = float(grey.min()), float(grey.max())
    row = np.zeros(1, THUMBNAIL)
    row["checksum"] = zlib.crc32(np.ascontiguousarray(picture.values).data)
    row["size"] = picture.stored_size or picture.values.shape[:2]
    row["range"] = low, high
    if high - low > 1e-6:
        row["grey"] = np.rint((grey - low) * (255 / (high - low)))
    cells = small.reshape(4, SIDE // 4, -1).sum(axis=1).reshape(4, 4, SIDE // 4, -1).sum(axis=2)
    row["colour"] = np.rint(cells * (255 / (SIDE // 4) ** 2)).clip(0, 255)
    return row


def _shrunk(picture: Picture) -> NDArray[np.float32]:
    """[SIDE, SIDE, 1 or 3], where black is 0 and white is 1."""
    values = without_alpha(picture.values) if picture.has_alpha else picture.values
    shown = own_range(picture)
    if values.dtype == np.uint8 and shown == (0, 255) and values.shape[2] in (1, 3):
        small = np.atleast_3d(_resized(values[..., 0] if values.shape[2] == 1 else values)) / np.float32(255)
    else:
        step = min(values.shape[:2]) // 256 + 1
        low, high = shown or depth_range(picture) or fitting_range(values[::step, ::step].astype(np.float64))
        runs = np.array_split(range(values.shape[2]), 3) if values.shape[2] > 2 else [range(values.shape[2])]
        means = (sum(_unit(values[..., band], low, high) for band in run) / len(run) for run in runs)
        small = np.stack([_resized(np.asarray(mean)) for mean in means], axis=-1).clip(0, 1)
    return np.asarray(1 - small if picture.inverted else small, np.float32)


def _unit(band: NDArray[Any], low: float, high: float) -> NDArray[np.float32]:
    band = band.astype(np.float64)
    present = np.where(np.abs(band) < _LARGEST_MEASURED, band, low)
    return ((present - low) / (high - low or 1)).clip(0, 1).astype(np.float32)


def _resized(values: NDArray[Any]) -> NDArray[Any]:
    if values.shape[:2] == (SIDE, SIDE):
        return values
    return np.asarray(Image.fromarray(values).resize((SIDE, SIDE), Image.Resampling.BICUBIC, reducing_gap=3))


def appearance(thumbnails: Thumbnails) -> NDArray[np.float32]:
    """[n, d], for Euclidean distances among these images: colour, coarse layout and texture."""
    blocks = np.array_split(thumbnails, len(thumbnails) // _BLOCK + 1)
    parts = [np.concatenate(part) for part in zip(*map(_looks, blocks), strict=True)]
    if not len(thumbnails):
        return np.hstack(parts)
    # The floor keeps what hardly varies, such as the tint of grey images, from being blown up.
    standard = [(part - part.mean(axis=0)) / (part.std(axis=0) + 0.002) for part in parts]
    palette, layout, texture = (part / np.sqrt(part.shape[1]) for part in standard)
    return np.hstack([palette, layout / 2, texture]).astype(np.float32)


def _looks(thumbnails: Thumbnails) -> tuple[NDArray[np.float32], ...]:
    colour = thumbnails["colour"].reshape(-1, 16, 3) / np.float32(255)
    light = colour @ _LUMA
    tint = colour[..., ::2] - colour[..., 1:2]
    palette = [light.mean(axis=1), *tint.mean(axis=1).T, *tint.std(axis=1).T, *thumbnails["range"].T]
    grey = thumbnails["grey"] * (np.diff(thumbnails["range"])[..., None] / 255)
    texture = []
    while (side := grey.shape[1]) > 4:
        texture += [np.sqrt(np.abs(np.diff(grey, axis=axis)).mean(axis=(1, 2))) for axis in (1, 2)]
        grey = grey.reshape(-1, side // 2, 2, side // 2, 2).mean(axis=(2, 4))
    return np.stack(palette, axis=1), light - light.mean(axis=1, keepdims=True), np.stack(texture, axis=1)
