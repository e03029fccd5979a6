"""Segmentation masks: the values that they hold, the class that each stands for, and their cache."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from augsearch.console import progress_bar
from augsearch.data import cache
from augsearch.data.cache.store import Stored, store
from augsearch.data.cache.writer import Decoded
from augsearch.data.catalog import Catalog, counted, some
from augsearch.data.dataset import IGNORED, UNKNOWN, Skipped
from augsearch.data.decode.format import UnreadableError, format_of, reading
from augsearch.data.decode.formats import npy, tiff
from augsearch.data.decode.formats.photo import open_image
from augsearch.data.decode.lossy_masks import count_other_shades, is_lossy, with_further_classes
from augsearch.data.decode.pictures import Address
from augsearch.data.decode.resize import Form
from augsearch.data.letterbox import centred, same_aspect
from augsearch.data.parallel import batches, run_jobs
from augsearch.errors import InputError
from augsearch.settings.data import DataSettings
from augsearch.sizes import Size

_COLOUR = 1 << 24
"""Added to 0xRRGGBB, to tell a colour from a grey value or an index."""
_MOST_VALUES = 1_000
_STRAY_SHARE = 0.2

Counts = dict[int, int]
"""A mask's pixels of each value."""


class Masks(NamedTuple):
    stored: Stored
    class_names: tuple[str, ...]
    presence: NDArray[np.int8]
    """[images, classes]: whether each class occurs in each image's mask."""


class _Scan(NamedTuple):
    counts: list[tuple[int, int]]
    size: list[int]
    other_shades: int | None
    """In a lossy file, the pixels that are neither black nor white."""


def load_masks(catalog: Catalog, images: Stored, image_form: Form, settings: DataSettings) -> Masks:
    """Each mask lies in the cache as its image does. Where the image is padded, the mask is ignored."""
    paths = [item.mask for item in catalog.items if item.mask]
    signature = cache.digest("mask scans", catalog.signature, paths)
    found = dict(zip(paths, cache.remembered(signature, lambda: _scan_all(paths)), strict=True))
    catalog.unreadable += [
        Skipped(_shown(path, catalog), why) for path, why in found.items() if isinstance(why, str)
    ]
    scans = {path: _Scan(*fields) for path, fields in found.items() if not isinstance(fields, str)}
    counts = {path: dict(scan.counts) for path, scan in scans.items()}
    if not counts:
        reasons = some((f"{_shown(path, catalog)} {why}" for path, why in found.items()), 3)
        raise InputError(f"No mask can be read: {reasons}. Save masks as PNG files of class numbers.")
    content_sizes = _matched_sizes(catalog, scans, images, image_form)
    lossy = {path: scan.other_shades for path, scan in scans.items() if scan.other_shades is not None}
    _refuse_lossy(with_further_classes(lossy), catalog)
    seen = [counts[item.mask] for item in catalog.items if item.mask in counts and item.split != "test"]
    classes, ignored = _classes(seen or list(counts.values()), settings, catalog)
    if classes.keys() - {0, 255}:
        _refuse_lossy(list(lossy), catalog)
    names = tuple(dict.fromkeys(classes.values()))
    indices = {value: names.index(name) for value, name in classes.items()}
    known = ignored.union(classes)
    unknown = Counter(value for mask in counts.values() for value in mask if value not in known)
    if unknown:
        listed = some(
            (f"{_spelt(value)} (in {counted(n, 'mask')})" for value, n in unknown.most_common()), 10
        )
        catalog.warnings.append(
            f"Masks hold unknown values, which are ignored: {listed}. Declare the classes with "
            "--set mask_values=0,1,2, and what to ignore with --set mask_ignore=255."
        )
    presence = np.full((len(catalog.items), len(names)), UNKNOWN, np.int8)
    for row, item in enumerate(catalog.items):
        if item.mask in counts:
            presence[row] = 0
            presence[row, [indices[value] for value in counts[item.mask] if value in indices]] = 1
    addresses = [(item.mask if item.mask in counts else "", None) for item in catalog.items]
    form = Form(image_form.size, 1, "uint8", (0, 255), fit=image_form.fit)
    decoder = _MaskDecoder(indices, content_sizes)
    stored = store(cache.digest(signature, decoder), addresses, form, settings.cache_limit_gb, decoder)
    return Masks(stored, names, presence)


def _matched_sizes(catalog: Catalog, scans: dict[str, _Scan], images: Stored, form: Form) -> dict[str, Size]:
    """Refuses masks of another aspect. Gives the image's size in the cache where rounding gives its mask another."""
    sizes, misfits = {}, []
    for item, (height, width) in zip(catalog.items, images.records["stored_size"].tolist(), strict=True):
        if item.mask not in scans or not height:
            continue
        down, across = scans[item.mask].size
        image, mask = (height, width), (down, across)
        if not same_aspect(max(image, mask), min(image, mask)):
            misfits.append(
                f"{_shown(item.mask, catalog)} is {down}x{across} and {item.name} is {height}x{width}"
            )
        elif form.content_size(mask) != form.content_size(image):
            sizes[item.mask] = form.content_size(image)
    if misfits:
        raise InputError(
            f"{counted(len(misfits), 'mask')} cannot be laid over the image, whose aspect differs: "
            f"{some(misfits, 3)}. Sizes are height by width, after any orientation tag. Turn or crop each mask "
            "as its image was, or remove it."
        )
    return sizes


def _refuse_lossy(paths: Sequence[str], catalog: Catalog) -> None:
    if paths:
        raise InputError(
            f"Lossy compression, such as JPEG's, may have blurred the classes of {counted(len(paths), 'mask')} "
            f"together: {some((_shown(path, catalog) for path in paths), 3)}. Only masks of 0 and 255 survive "
            "it. Export the masks again from their source as PNG; converting these files cannot restore them."
        )


def _read(path: str) -> tuple[NDArray[np.int32], Image.Image | None]:
    """[H, W] of palette indices, grey values or colours; and, from a lossy file, the picture before it was cut."""
    with reading(path):
        stored = _stored_values(path)
        if isinstance(stored, Image.Image):
            return (np.asarray(stored.convert("L")) > 127) * np.int32(255), stored
        return _as_numbers(np.atleast_3d(stored).astype(np.int32)), None


def _as_numbers(values: NDArray[np.int32]) -> NDArray[np.int32]:
    drawn_in_alpha = values.shape[2] in (2, 4) and not np.ptp(values[..., :-1]) and np.ptp(values[..., -1])
    if drawn_in_alpha:
        return values[..., -1]
    if values.shape[2] < 3:
        return values[..., 0]
    red, green, blue = values[..., 0], values[..., 1], values[..., 2]
    return np.where((red == green) & (green == blue), red, _COLOUR | red << 16 | green << 8 | blue)


def _stored_values(path: str) -> NDArray[Any] | Image.Image:
    """A lossy file has no exact values, and gives its picture."""
    if format_of(path) is npy.FORMAT:
        return next(npy.decode(path, [None], None)).values
    if format_of(path) is tiff.FORMAT:
        # Pillow cannot open the 64-bit integers that NumPy saves by default.
        values = next(tiff.decode(path, [None], None)).values
        if values.dtype.itemsize == 8:
            return values
    with open_image(path) as image:
        if is_lossy(image, path):
            return ImageOps.exif_transpose(image)
        ImageOps.exif_transpose(image, in_place=True)
        return np.asarray(image.convert("L") if image.mode == "1" else image)


def _scan_all(paths: Sequence[str]) -> list[Any]:
    found: list[Any] = []
    with progress_bar("Reading masks", len(paths)) as show:
        for scans in run_jobs(_scan, batches(paths)):
            found += scans
            show(len(found))
    return found


def _scan(paths: Sequence[str]) -> list[Any]:
    """For each mask, its `_Scan`, or the reason why it cannot be read."""
    found: list[Any] = []
    for path in paths:
        try:
            mask, lossy = _read(path)
            values, pixels = np.unique(mask, return_counts=True)
            if len(values) > _MOST_VALUES:
                raise UnreadableError(f"holds {len(values):,} different values, so it is not a mask")
            counts = list(zip(values.tolist(), pixels.tolist(), strict=True))
            other_shades = None if lossy is None else count_other_shades(lossy)
            found.append(_Scan(counts, list(mask.shape), other_shades))
        except UnreadableError as error:
            found.append(str(error))
    return found


def _classes(
    masks: Sequence[Counts], settings: DataSettings, catalog: Catalog
) -> tuple[dict[int, str], set[int]]:
    """Each class's value and name, in order; and the values that are ignored on purpose."""
    ignored = {_parsed(value, "mask_ignore") for value in settings.mask_ignore or catalog.mask_ignore}
    negative = {value for mask in masks for value in mask if value < 0}
    masks = [{value: pixels for value, pixels in mask.items() if value >= 0} for mask in masks]
    if declared := settings.mask_values or catalog.mask_values:
        entries = [entry.partition("=") for entry in declared]
        classes = {_parsed(value, "mask_values"): name.strip() or value.strip() for value, _, name in entries}
        ignored = ignored or {IGNORED}
    else:
        values = sorted({value for mask in masks for value in mask} - ignored)
        if not ignored and _is_binary(masks):
            classes = {0: "background", 255: "foreground"}
        elif indices := _indices([value for value in values if value != IGNORED], masks):
            classes = {value: str(value) for value in range(indices[-1] + 1) if value not in ignored}
            ignored |= {IGNORED}
        else:
            classes = {value: _spelt(value) for value in values}
    if not 0 < len(classes) <= IGNORED:
        raise InputError(
            f"The masks hold {len(classes):,} classes, and from 1 to {IGNORED} are possible. "
            "Check that they are masks, or declare the classes with --set mask_values=0,1,2."
        )
    return classes, ignored | negative


def _is_binary(masks: Sequence[Counts]) -> bool:
    """0 and 255, give or take a stray value or smoothed edges."""
    marked = [mask for mask in masks if set(mask) - {0}]
    plain = sum(set(mask) <= {0, 255} for mask in marked)
    smoothed = sum(
        len(mask) > 16 and mask.get(0, 0) + mask.get(255, 0) > sum(mask.values()) / 2 for mask in marked
    )
    return 2 * (plain + smoothed) > len(marked)


def _indices(values: list[int], masks: Sequence[Counts]) -> list[int]:
    """The rising `values` as class numbers, without rare strays far above the rest. Empty if they are none."""
    holders = Counter(value for mask in masks for value in mask)
    for end in range(len(values), 0, -1):
        if _are_indices(values[:end]):
            return values[:end] if end > 1 or end == len(values) else []
        if holders[values[end - 1]] > max(1, _STRAY_SHARE * len(masks)):
            break
    return []


def _are_indices(values: Sequence[int]) -> bool:
    """Unlike grey levels such as 0, 128 and 255, which are spread out to be seen."""
    return values[0] >= 0 and values[-1] < min(IGNORED, max(40, 2 * len(values)))


def _parsed(text: str, setting: str) -> int:
    text = text.strip()
    if re.fullmatch("#[0-9a-fA-F]{6}", text):
        red, green, blue = bytes.fromhex(text[1:])
        return red if red == green == blue else _COLOUR | int(text[1:], 16)
    if not re.fullmatch("-?[0-9]{1,7}", text):
        raise InputError(f"{setting} holds {text!r}. Give whole numbers, or colours such as #ff8000.")
    return int(text)


def _spelt(value: int) -> str:
    return f"#{value - _COLOUR:06x}" if value >= _COLOUR else str(value)


def _shown(path: str, catalog: Catalog) -> str:
    return (
        Path(path).relative_to(catalog.root).as_posix() if Path(path).is_relative_to(catalog.root) else path
    )


@dataclass(frozen=True)
class _MaskDecoder:
    indices: dict[int, int]
    content_sizes: dict[str, Size]

    def __call__(self, addresses: Sequence[Address], form: Form) -> Iterator[Decoded]:
        for path, _ in addresses:
            classes = np.full(form.shape, IGNORED, np.uint8)
            try:
                values = _read(path)[0] if path else None
            except UnreadableError as error:
                raise InputError(
                    f"{path} changed while it was read, and now {error}. Repeat the command."
                ) from None
            if values is not None:
                size = self.content_sizes.get(path) or form.content_size(values.shape[:2])
                resized = np.asarray(Image.fromarray(values).resize(size[::-1], Image.Resampling.NEAREST))
                inside = classes[0][centred(size, form.size)]
                for value, index in self.indices.items():
                    inside[resized == value] = index
            yield Decoded(classes, (0, 0) if values is None else values.shape[:2])
