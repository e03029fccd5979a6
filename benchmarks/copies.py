"""How many planted copies are found, how many strangers are joined, and at what cost.

python benchmarks/copies.py DATA merges|recall|families|cost [SET ...] > benchmarks/results/copies-TABLE.csv
"""

import argparse
import csv
import io
import itertools
import sys
import tarfile
import time
import tracemalloc
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps
from sklearn.datasets import load_digits

from augsearch.data.cache.thumbnails import Thumbnails, thumbnail
from augsearch.data.copies.components import components
from augsearch.data.copies.finding import find_copies
from augsearch.data.decode.format import Picture

Random = np.random.Generator
ARRAYS = {
    "blood_cells": "blood_cells/blood_32.npz",
    "cifar10_12k": "cifar10/cifar10_12k.npz",
    "pneumoniamnist": "pneumoniamnist/pneumoniamnist_balanced.npz",
    "svhn_small": "svhn_small/svhn_small.npz",
}
FOLDERS = {"kvasir_seg": "kvasir_seg/images", "m2cai16_tool": "m2cai16_tool/frames"}
DOMAINS = ["elpv", "flowers", "gtsrb", "ham10000", "pcam", "plankton", "ucmerced"]
REAL = [*ARRAYS, *FOLDERS, *DOMAINS, "digits"]


def picture(values: np.ndarray) -> Image.Image:
    return Image.fromarray(values.clip(0, 255).astype(np.uint8))


def smooth(rng: Random, cells: int, side: int) -> Image.Image:
    return picture(rng.integers(0, 256, (cells, cells, 3))).resize((side, side), Image.Resampling.BICUBIC)


def ellipse(rng: Random, is_round: bool = False) -> Image.Image:
    a, b = rng.uniform(8, 28, 2)
    y, x = np.mgrid[-32:32, -32:32] + 0.5
    return picture(255 * (0.5 + a * (1 - np.hypot(y / a, x / (a if is_round else b)))))


def polygon(rng: Random) -> Image.Image:
    image = Image.new("L", (64, 64))
    circle = (*rng.uniform(26, 38, 2), rng.uniform(12, 24))
    ImageDraw.Draw(image).regular_polygon(circle, int(rng.integers(3, 6)), rng.uniform(0, 360), fill=255)
    return image


def framed(rng: Random, side: int) -> Image.Image:
    image = smooth(np.random.default_rng(0), 24, 64)
    image.paste(smooth(rng, 6, side), (32 - side // 2,) * 2)
    return image


def vignetted(rng: Random) -> Image.Image:
    inside = np.hypot(*np.mgrid[-32:32, -32:32])[..., None] < 28
    return picture((np.asarray(smooth(rng, 5, 64)) * 0.1 + 150) * inside)


def tinted(rng: Random) -> Image.Image:
    texture = np.asarray(smooth(np.random.default_rng(0), 16, 32).convert("L"))[..., None]
    return picture(
        texture * (np.roll([0.9, 0.4, 0.4], rng.integers(3)) + rng.normal(0, 0.05, 3))
        + rng.normal(0, 4, (32, 32, 3))
    )


def stripes(rng: Random) -> Image.Image:
    y, x = np.mgrid[:32, :32] * rng.uniform(0.5, 1)
    waves = np.sin(x + rng.uniform(0, 7)) + rng.integers(2) * np.sin(y + rng.uniform(0, 7))
    return picture(128 + 50 * waves + rng.normal(0, 8, (32, 32)))


LOOK_ALIKES: dict[str, Callable[[Random], Image.Image]] = {
    "ellipses": ellipse,
    "circles": lambda rng: ellipse(rng, is_round=True),
    "polygons": polygon,
    "flat tints": lambda rng: Image.new("RGB", (32, 32), tuple(rng.integers(100, 200, 3))),
    "blobs": lambda rng: smooth(rng, 4, 16),
    "noise": lambda rng: smooth(rng, 24, 24),
    "one texture, tinted": tinted,
    "stripes and checks": stripes,
    "thin frame": lambda rng: framed(rng, 48),
    "thick frame": lambda rng: framed(rng, 16),
    "vignette": vignetted,
}


def images_of(root: Path, name: str) -> Iterator[Image.Image]:
    if name in ARRAYS:
        with np.load(root / ARRAYS[name]) as arrays:
            yield from (picture(each) for key in arrays if key.endswith("images") for each in arrays[key])
    elif name in FOLDERS:
        yield from map(Image.open, sorted((root / FOLDERS[name]).rglob("*.jpg")))
    elif name in DOMAINS:
        with zipfile.ZipFile(root / "domains" / f"{name}.zip") as archive:
            files = sorted(file for file in archive.namelist() if file.endswith(".jpg"))
            yield from (Image.open(io.BytesIO(archive.read(file))) for file in files)
    elif name == "cifar10":
        with tarfile.open(root / "cifar10/cifar10_full_jpeg.tar.gz") as tar:
            files = (tar.extractfile(member) for member in tar if member.name.endswith(".jpg"))
            yield from (Image.open(io.BytesIO(file.read())) for file in files)
    elif name == "digits":
        yield from map(picture, load_digits().images * 16)
    else:
        rng = np.random.default_rng(0)
        yield from (LOOK_ALIKES[name](rng) for _ in range(2000))


def resaved(image: Image.Image, quality: int) -> Image.Image:
    image.save(file := io.BytesIO(), "JPEG", quality=quality)
    return Image.open(file)


def scaled(image: Image.Image, across: float, down: float) -> Image.Image:
    return image.resize((round(image.width * across), round(image.height * down)), Image.Resampling.BILINEAR)


def cropped(image: Image.Image, rng: Random, most: float) -> Image.Image:
    kept = 1 - rng.uniform(most / 2, most)
    corner = rng.uniform(0, 1 - kept, 2)
    box = np.concatenate([corner, corner + kept]) * (image.size * 2)
    return image.resize(image.size, Image.Resampling.BILINEAR, tuple(box))


def turned(image: Image.Image, angle: float, shift: tuple[float, ...] = (0, 0)) -> Image.Image:
    return image.rotate(angle, Image.Resampling.BILINEAR, translate=shift)


def noisy(image: Image.Image, rng: Random) -> Image.Image:
    return picture(rng.normal(np.asarray(image), 8))


def recoloured(image: Image.Image, rng: Random) -> Image.Image:
    for enhancer in (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color):
        image = enhancer(image).enhance(rng.uniform(0.8, 1.2))
    return image


def cut_out(image: Image.Image, rng: Random) -> Image.Image:
    corner, image = rng.uniform(0, 0.75, 2), image.copy()
    ImageDraw.Draw(image).rectangle(tuple(np.concatenate([corner, corner + 0.25]) * (image.size * 2)), fill=0)
    return image


CHANGES: dict[str, Callable[[Image.Image, Random], Image.Image]] = {
    "JPEG 90": lambda image, rng: resaved(image, 90),
    "JPEG 50": lambda image, rng: resaved(image, 50),
    "resized": lambda image, rng: scaled(image, *rng.uniform(0.6, 1.5, 2)),
    "mirrored or turned": lambda image, rng: image.transpose(Image.Transpose(rng.integers(7))),
    "recoloured 20%": recoloured,
    "noise": noisy,
    "blur": lambda image, rng: image.filter(ImageFilter.GaussianBlur(image.width / 50)),
    "rotated 15°": lambda image, rng: turned(image, rng.uniform(-15, 15)),
    "any angle": lambda image, rng: turned(image, rng.uniform(0, 360)),
    "shifted 10%": lambda image, rng: turned(image, 0, tuple(rng.uniform(-0.1, 0.1, 2) * image.size)),
    "cropped 10%": lambda image, rng: cropped(image, rng, 0.1),
    "cropped 20%": lambda image, rng: cropped(image, rng, 0.2),
    "cutout": cut_out,
    "mixed": lambda image, rng: resaved(
        recoloured(turned(cropped(ImageOps.mirror(image), rng, 0.15), rng.uniform(-15, 15)), rng), 75
    ),
}


def thumbnails_of(images: Iterator[Image.Image] | list[Image.Image]) -> Thumbnails:
    return np.concatenate([thumbnail(Picture(np.atleast_3d(np.asarray(image)))) for image in images])


def groups_of(thumbnails: Thumbnails, names: list[str] | None = None) -> np.ndarray:
    """[2, images]: by confirmed pairs, and by suspected ones too."""
    found = find_copies(thumbnails, names or [""] * len(thumbnails))
    return np.stack([components(len(thumbnails), pairs) for pairs in (found.confirmed, np.vstack(found))])


def merges(root: Path, sets: list[str], sheets: Path | None) -> Iterator[tuple[object, ...]]:
    yield "set", "images", "identical to another", "confirmed", "confirmed or suspected", "largest group"
    for name in sets or [*REAL, *LOOK_ALIKES]:
        thumbnails = thumbnails_of(images_of(root, name))
        groups = groups_of(thumbnails)
        sizes = [np.unique(each, return_counts=True)[1] for each in (thumbnails["checksum"], *groups)]
        yield name, len(thumbnails), *(each[each > 1].sum() for each in sizes), sizes[-1].max()
        if sheets:
            sheet(images_of(root, name), groups[0]).save(sheets / f"{name}.png")


def sheet(images: Iterator[Image.Image], groups: np.ndarray) -> Image.Image:
    """The first and last image of up to 40 confirmed groups, drawn at random."""
    drawn = np.random.default_rng(0).permutation(np.flatnonzero(np.bincount(groups) > 1))[:40]
    corners = {
        row: (place % 8 * 170 + side * 80, place // 8 * 86)
        for place, group in enumerate(drawn)
        for side, row in enumerate(np.flatnonzero(groups == group)[[0, -1]])
    }
    page = Image.new("RGB", (8 * 170, (len(drawn) + 7) // 8 * 86 + 1), "navy")
    for row, image in enumerate(images):
        if row in corners:
            page.paste(image.resize((80, 80)), corners[row])
    return page


def recall(root: Path, sets: list[str], sheets: Path | None) -> Iterator[tuple[object, ...]]:
    """The percentage of 50 copies of each kind, planted among 2,000 images, that join their source."""
    yield "set", "names", "as", *CHANGES
    for name in sets or REAL:
        rng, images = np.random.default_rng(1), list(images_of(root, name))
        images = [images[row] for row in rng.permutation(len(images))[:2000]]
        copies = [change(image, rng) for image, change in zip(images, [*CHANGES.values()] * 50, strict=False)]
        thumbnails = thumbnails_of(images + copies)
        for mark in ("x", "aug"):
            names = [f"{row}.jpg" for row in range(len(images))]
            groups = groups_of(thumbnails, names + [f"{row}_{mark}.jpg" for row in range(len(copies))])
            found = 2 * (groups[:, : len(copies)] == groups[:, len(images) :]).reshape(2, 50, -1).sum(axis=1)
            yield name, "declare" if mark == "aug" else "hide", "confirmed", *found[0]
            if mark != "aug":
                yield name, "hide", "confirmed or suspected", *found[1]


def families(root: Path, sets: list[str], sheets: Path | None) -> Iterator[tuple[object, ...]]:
    """Data that is nothing but mixed augmentations, with no source and no telling name."""
    yield "set", "copies of each", "percent of pairs together", "groups with two sources"
    for name, count in itertools.product(sets or ["flowers", "ham10000", "blood_cells"], (3, 10, 30)):
        rng, images = np.random.default_rng(1), list(images_of(root, name))
        sources = rng.permutation(len(images))[: 900 // count].repeat(count)
        groups = groups_of(thumbnails_of([CHANGES["mixed"](images[row], rng) for row in sources]))[1]
        together, related = groups[:, None] == groups, sources[:, None] == sources
        share = ((together & related).sum() - len(groups)) / (related.sum() - len(groups))
        yield name, count, round(100 * share), len(set(groups[(together & ~related).any(axis=1)]))


def cost(root: Path, sets: list[str], sheets: Path | None) -> Iterator[tuple[object, ...]]:
    yield "images", "CPU seconds for thumbnails", "CPU seconds to find copies", "peak MB to find copies"
    for count in (2_000, 5_000, 50_000):
        start = time.process_time()
        thumbnails = thumbnails_of(itertools.islice(images_of(root, "cifar10"), count))
        decoded = time.process_time()
        groups_of(thumbnails)
        found = time.process_time()
        tracemalloc.start()
        groups_of(thumbnails)
        yield (
            count,
            round(decoded - start, 1),
            round(found - decoded, 1),
            tracemalloc.get_traced_memory()[1] // 10**6,
        )
        tracemalloc.stop()


def main() -> None:
    tables = {table.__name__: table for table in (merges, recall, families, cost)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    parser.add_argument("table", choices=tables)
    parser.add_argument("sets", nargs="*")
    parser.add_argument("--sheets", type=Path, help="a folder for pictures of the groups that merges finds")
    arguments = parser.parse_args()
    for row in tables[arguments.table](arguments.data, arguments.sets, arguments.sheets):
        csv.writer(sys.stdout, lineterminator="\n").writerow(row)
        sys.stdout.flush()


if __name__ == "__main__":
    main()
