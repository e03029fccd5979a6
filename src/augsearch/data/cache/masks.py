"""Segmentation masks in the cache, as class indices that lie over their images."""

import itertools
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from augsearch.console import progress_bar
from augsearch.data import cache
from augsearch.data.cache.store import Stored, store
from augsearch.data.cache.writer import Addresses, Decoded
from augsearch.data.catalog import Catalog, Item, Mask, MaskFiles, Outlines, Tags, some
from augsearch.data.dataset import IGNORED, Skipped
from augsearch.data.decode.lossy_masks import count_other_shades, with_further_classes
from augsearch.data.decode.mask_classes import MOST_VALUES, mask_classes, spelt
from augsearch.data.decode.mask_values import read_masks
from augsearch.data.decode.resize import Form
from augsearch.data.labels import Labels
from augsearch.data.letterbox import centred, same_aspect
from augsearch.data.parallel import batches, run_jobs
from augsearch.errors import InputError
from augsearch.settings.data import DataSettings
from augsearch.sizes import Size
from augsearch.wording import counted

_BACKGROUND = "background"


class Masks(NamedTuple):
    stored: Stored
    class_names: tuple[str, ...]
    presence: Labels
    """The classes that occur in each image's mask."""


class _Scan(NamedTuple):
    counts: list[tuple[int, int]]
    size: list[int]
    other_shades: int | None
    """In a lossy file, the pixels that are neither black nor white."""


def load_masks(catalog: Catalog, images: Stored, image_form: Form, settings: DataSettings) -> Masks:
    """Each mask lies in the cache as its image does. Where the image is padded, the mask is ignored."""
    items, sizes = (
        catalog.items,
        [(height, width) for height, width in images.records["stored_size"].tolist()],
    )
    masks = {
        row: _sized(item.mask, sizes[row]) for row, item in enumerate(items) if item.mask and sizes[row][0]
    }
    numbers = _outline_numbers(catalog)
    addresses = [(mask, items[row].frame) for row, mask in masks.items()]
    signature = cache.digest("mask scans", catalog.signature, addresses, numbers)
    found = dict(zip(masks, cache.remembered(signature, lambda: _scan_all(addresses, numbers)), strict=True))
    bad = {_shown(items[row], catalog): why for row, why in found.items() if isinstance(why, str)}
    catalog.unreadable += itertools.starmap(Skipped, bad.items())
    scans = {row: _Scan(*fields) for row, fields in found.items() if not isinstance(fields, str)}
    if not scans:
        reasons = some((f"{name} {why}" for name, why in bad.items()), 3)
        raise InputError(f"No mask can be read: {reasons}. Save masks as PNG files of class numbers.")
    _refuse_misfits(catalog, scans, sizes)
    lossy = {
        _shown(items[row], catalog): s.other_shades for row, s in scans.items() if s.other_shades is not None
    }
    _refuse_lossy(with_further_classes(lossy))
    counts = {row: dict(scan.counts) for row, scan in scans.items()}
    seen = [mask for row, mask in counts.items() if items[row].split != "test"]
    classes, ignored = mask_classes(seen or list(counts.values()), settings, catalog)
    if classes.keys() - {0, 255}:
        _refuse_lossy(list(lossy))
    known = ignored.union(classes)
    if unknown := Counter(value for mask in counts.values() for value in mask if value not in known):
        listed = some((f"{spelt(value)} (in {counted(n, 'mask')})" for value, n in unknown.most_common()), 10)
        catalog.warnings.append(
            f"Masks hold unknown values, which are ignored: {listed}. Declare the classes with "
            "--set mask_values=0,1,2, and what to ignore with --set mask_ignore=255."
        )
    names = tuple(dict.fromkeys(classes.values()))
    shown = {
        row: Tags.of(classes[value] for value in mask if value in classes) for row, mask in counts.items()
    }
    placed = [
        ((masks[row], image_form.content_size(sizes[row])) if row in scans else None, item.frame)
        for row, item in enumerate(items)
    ]
    form = Form(image_form.size, 1, "uint8", (0, 255), fit=image_form.fit)
    decoder = _MaskDecoder({value: names.index(name) for value, name in classes.items()}, numbers)
    stored = store(cache.digest(signature, decoder), placed, form, settings.cache_limit_gb, decoder)
    return Masks(stored, names, Labels.named([shown.get(row) for row in range(len(items))], names))


def _sized(mask: Mask, size: Size) -> Mask:
    """With outlines in pixels."""
    if isinstance(mask, MaskFiles) or mask.size:
        return mask

    def in_pixels(text: str) -> str:
        return json.dumps(
            [(np.reshape(each, (-1, 2)) * size[::-1]).ravel().tolist() for each in json.loads(text)]
        )

    return Outlines(tuple((name, in_pixels(text)) for name, text in mask.shapes), size)


def _outline_numbers(catalog: Catalog) -> dict[str, int]:
    """Numbered only now, since the data and --test each bring their classes."""
    drawn = {
        name for item in catalog.items if isinstance(item.mask, Outlines) for name, _ in item.mask.shapes
    }
    names = [_BACKGROUND, *(name for name in catalog.class_names if name in drawn - {_BACKGROUND})]
    if drawn:
        catalog.mask_values = tuple(f"{number}={name}" for number, name in enumerate(names))
    return {name: number for number, name in enumerate(names)}


def _refuse_misfits(catalog: Catalog, scans: dict[int, _Scan], sizes: Sequence[Size]) -> None:
    misfits = {}
    for row, scan in scans.items():
        item, image, mask = catalog.items[row], sizes[row], (scan.size[0], scan.size[1])
        if not same_aspect(max(image, mask), min(image, mask)):
            misfits[item.path] = (
                f"{_shown(item, catalog)} is {mask[0]}x{mask[1]} and {item.name} is {image[0]}x{image[1]}"
            )
    if misfits:
        raise InputError(
            f"{counted(len(misfits), 'mask')} cannot be laid over the image, whose aspect differs: "
            f"{some(misfits.values(), 3)}. Sizes are height by width, after any orientation tag. Turn or crop each "
            "mask as its image was, or remove it."
        )


def _refuse_lossy(names: Sequence[str]) -> None:
    if names:
        raise InputError(
            f"Lossy compression, such as JPEG's, may have blurred the classes of {counted(len(names), 'mask')} "
            f"together: {some(names, 3)}. Only masks of 0 and 255 survive "
            "it. Export the masks again from their source as PNG; converting these files cannot restore them."
        )


def _shown(item: Item, catalog: Catalog) -> str:
    """The name of an image's mask."""
    if isinstance(item.mask, MaskFiles):
        return catalog.files[item.mask.paths[0]].name
    return f"the annotation of {item.name}"


def _runs(addresses: Addresses) -> list[tuple[Any, list[int | None]]]:
    """The frames of one volume are read in one go."""
    runs = itertools.groupby(addresses, key=lambda address: address[0])
    return [(mask, [frame for _, frame in run]) for mask, run in runs]


def _scan_all(addresses: Addresses, numbers: dict[str, int]) -> list[Any]:
    found: list[Any] = []
    with progress_bar("Reading masks", len(addresses)) as show:
        for scans in run_jobs(partial(_scan, numbers=numbers), batches(_runs(addresses))):
            found += scans
            show(len(found))
    return found


def _scan(runs: Sequence[tuple[Mask, list[int | None]]], numbers: dict[str, int]) -> list[_Scan | str]:
    """For each mask, what it holds, or the reason why it cannot be read."""
    found: list[_Scan | str] = []
    for mask in itertools.chain.from_iterable(read_masks(*run, numbers) for run in runs):
        if isinstance(mask, str):
            found.append(mask)
            continue
        values, pixels = np.unique(mask.values, return_counts=True)
        if len(values) > MOST_VALUES:
            found.append(f"holds {len(values):,} different values, so it is not a mask")
        else:
            counts = list(zip(values.tolist(), pixels.tolist(), strict=True))
            other_shades = None if mask.lossy is None else count_other_shades(mask.lossy)
            found.append(_Scan(counts, list(mask.values.shape), other_shades))
    return found


@dataclass(frozen=True)
class _MaskDecoder:
    indices: dict[int, int]
    numbers: dict[str, int]

    def __call__(self, addresses: Addresses, form: Form) -> Iterator[Decoded]:
        """An address holds a mask with the size that its image has in the cache, or None."""
        for placed, frames in _runs(addresses):
            if placed is None:
                yield from [Decoded(np.full(form.shape, IGNORED, np.uint8))] * len(frames)
                continue
            mask, size = placed
            for found in read_masks(mask, frames, self.numbers):
                if isinstance(found, str):
                    raise InputError(
                        f"A mask changed while it was read, and now {found}. Repeat the command."
                    )
                resized = np.asarray(
                    Image.fromarray(found.values).resize(size[::-1], Image.Resampling.NEAREST)
                )
                classes = np.full(form.shape, IGNORED, np.uint8)
                inside = classes[0][centred(size, form.size)]
                for value in self.indices.keys() & np.unique(resized).tolist():
                    inside[resized == value] = self.indices[value]
                yield Decoded(classes, found.values.shape[:2])
