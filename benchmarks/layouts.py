"""What ten times the images, or the classes, costs to read in each layout.

    python benchmarks/layouts.py SCRATCH [--images 1000] [--layouts folders coco]

The images are different 32x32 JPEGs. Each measurement is a new process with one worker and an empty cache. It gives
the CPU seconds and the growth of peak memory for `augsearch.inspect`, without imports. Linux only.
"""

import argparse
import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow.parquet
import tifffile
from PIL import Image

MEASURE = """
import sys, time
import scipy.sparse.csgraph
from augsearch import inspect
peak = lambda: int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1024
start, before = time.process_time(), peak()
print(inspect(sys.argv[1])["images"], time.process_time() - start, peak() - before)
"""
Files = Iterator[tuple[str, bytes]]


def encoded(values: np.ndarray, kind: str) -> bytes:
    Image.fromarray(values).resize((32, 32), Image.Resampling.NEAREST).save(file := io.BytesIO(), kind)
    return file.getvalue()


def picture(number: int) -> bytes:
    return encoded(np.random.default_rng(number).integers(0, 256, (8, 8, 3), np.uint8), "JPEG")


def folders(images: int, classes: int) -> Files:
    for n in range(images):
        yield f"class{n % classes}/{n}.jpg", picture(n)


def tags(images: int, classes: int) -> Files:
    yield from ((f"{n}.jpg", picture(n)) for n in range(images))
    rows = (f"{n}.jpg,t{n % classes}|t{n // 3 % classes}\n" for n in range(images))
    yield "metadata.csv", ("file_name,labels\n" + "".join(rows)).encode()


def masks(images: int, classes: int) -> Files:
    for n in range(images):
        yield f"images/town{n // 50}/{n}_left.jpg", picture(n)
        yield f"gt/town{n // 50}/{n}_ids.png", encoded(np.eye(4, dtype=np.uint8) * (1 + n % classes), "PNG")


def coco(images: int, classes: int) -> Files:
    yield from ((f"images/{n}.jpg", picture(n)) for n in range(images))
    triangle = [[2, 2, 20, 4, 9, 25]]
    content = {
        "images": [{"id": n, "file_name": f"{n}.jpg", "height": 32, "width": 32} for n in range(images)],
        "annotations": [
            {"image_id": n, "category_id": n % classes, "segmentation": triangle} for n in range(images)
        ],
        "categories": [{"id": n, "name": f"class{n}"} for n in range(classes)],
    }
    yield "instances.json", json.dumps(content).encode()


def yolo(images: int, classes: int) -> Files:
    for n in range(images):
        yield f"images/{n}.jpg", picture(n)
        yield f"labels/{n}.txt", f"{n % classes} 0.5 0.5 0.2 0.2\n".encode()


def webdataset(images: int, classes: int) -> Files:
    for first in range(0, images, 100):
        with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
            for n in range(first, min(images, first + 100)):
                for name, content in ((f"{n}.jpg", picture(n)), (f"{n}.cls", b"%d" % (n % classes))):
                    member = tarfile.TarInfo(name)
                    member.size = len(content)
                    archive.addfile(member, io.BytesIO(content))
        yield f"shard-{first:06}.tar", file.getvalue()


def parquet(images: int, classes: int) -> Files:
    for first in range(0, images, 100):
        rows = [{"image": picture(n), "label": n % classes} for n in range(first, min(images, first + 100))]
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), file := io.BytesIO())
        yield f"shard-{first:06}.parquet", file.getvalue()


def bands(images: int, classes: int) -> Files:
    for n in range(images):
        for band, values in enumerate(np.random.default_rng(n).integers(0, 4096, (2, 32, 32), np.uint16)):
            tifffile.imwrite(file := io.BytesIO(), values)
            yield f"class{n % classes}/{n}_B0{band + 1}.tif", file.getvalue()


LAYOUTS = {each.__name__: each for each in (folders, tags, masks, coco, yolo, webdataset, parquet, bands)}


def measure(scratch: Path, layout: str, images: int, classes: int) -> str:
    for name, content in LAYOUTS[layout](images, classes):
        (scratch / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch / "data" / name).write_bytes(content)
    variables = {"AUGSEARCH_CACHE": str(scratch / "cache"), "LOKY_MAX_CPU_COUNT": "1", "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-c", MEASURE, scratch / "data"]
    found, seconds, megabytes = subprocess.check_output(command, env=os.environ | variables).split()
    assert int(found) == images
    for folder in ("data", "cache"):
        shutil.rmtree(scratch / folder)
    return f"{float(seconds):.1f} s, {float(megabytes):.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--images", type=int, default=1000)
    parser.add_argument("--layouts", nargs="+", choices=LAYOUTS, default=list(LAYOUTS))
    arguments = parser.parse_args()
    few, many = arguments.images, 10 * arguments.images
    print(f"| layout | {few:,} images | {many:,} images | and ten times the classes |\n" + "| --- " * 4 + "|")
    with tempfile.TemporaryDirectory(dir=arguments.scratch) as scratch:
        for layout in arguments.layouts:
            # Masks have at most 255 classes.
            classes = 20 if layout in ("masks", "coco") else 100
            sizes = ((few, classes), (many, classes), (many, 10 * classes))
            cells = (measure(Path(scratch), layout, *size) for size in sizes)
            print(f"| {layout} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
