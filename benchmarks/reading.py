"""How the time and memory of reading grow with the number of files, beside torchvision's ImageFolder.

    python benchmarks/reading.py SCRATCH [--counts 60000 200000 600000] [--workers 2]

The files are 32x32 JPEGs in ten class folders. 6,000 are different and the rest are hard links to those, so they
come from the system's file cache: this times listing and decoding, not the disk. Each measurement is a new
process. A start is all of `augsearch inspect`, imports included. The comparison leaves imports out:
ImageFolder lists and decodes once, and augsearch also splits, hashes and writes its cache. Linux only.
"""

import argparse
import contextlib
import io
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

DIFFERENT = 6_000
CLASSES = 10

OURS = """
import sys, time
import sklearn.model_selection
from augsearch import inspect
start = time.perf_counter()
print(inspect(sys.argv[1])["images"], time.perf_counter() - start)
"""
THEIRS = """
import sys, time
from torch.utils.data import DataLoader
from torchvision.datasets import ImageFolder
from torchvision.transforms.functional import pil_to_tensor
start = time.perf_counter()
loader = DataLoader(ImageFolder(sys.argv[1], pil_to_tensor), batch_size=500, num_workers=int(sys.argv[2]))
print(sum(len(images) for images, _ in loader), time.perf_counter() - start)
"""


def grow(folder: Path, start: int, count: int) -> None:
    def path(number: int) -> str:
        return f"{folder}/class{number % CLASSES}/{number:07}.jpg"

    rng = np.random.default_rng(start)
    for label in range(CLASSES):
        (folder / f"class{label}").mkdir(parents=True, exist_ok=True)
    for number in range(start, count):
        if number < DIFFERENT:
            content = io.BytesIO()
            Image.fromarray(rng.integers(0, 256, (8, 8, 3), np.uint8)).resize((32, 32)).save(content, "JPEG")
            Path(path(number)).write_bytes(content.getvalue())
        else:
            os.link(path(number % DIFFERENT), path(number))


def memory(pid: int) -> int:
    """Bytes that no file backs, in a process and its descendants."""
    total = 0
    with contextlib.suppress(OSError, IndexError):
        total += 1024 * int(Path(f"/proc/{pid}/status").read_text().split("RssAnon:")[1].split()[0])
        for task in Path(f"/proc/{pid}/task").iterdir():
            total += sum(memory(int(child)) for child in (task / "children").read_text().split())
    return total


def start(folder: Path) -> tuple[float, int]:
    """Seconds, and the peak of `memory`."""
    began, peak = time.perf_counter(), 0
    command = [sys.executable, "-m", "augsearch", "inspect", folder]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        while process.poll() is None:
            peak = max(peak, memory(process.pid))
            time.sleep(0.05)
        if process.returncode:
            sys.exit(process.stderr.read().decode())
    return time.perf_counter() - began, peak


def images_a_second(code: str, folder: Path, workers: int, count: int) -> float:
    command = [sys.executable, "-c", code, folder, str(workers)]
    images, seconds = subprocess.run(command, check=True, capture_output=True).stdout.split()
    assert int(images) == count
    return count / float(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scratch", type=Path, help="a folder with 4 kB free for each file")
    parser.add_argument("--counts", type=int, nargs="+", default=[60_000, 200_000, 600_000])
    parser.add_argument("--workers", type=int, default=2)
    arguments = parser.parse_args()
    counts = sorted(arguments.counts)
    with tempfile.TemporaryDirectory(dir=arguments.scratch) as scratch:
        folder, cache = Path(scratch, "images"), Path(scratch, "cache")
        os.environ.update(AUGSEARCH_CACHE=str(cache), LOKY_MAX_CPU_COUNT=str(arguments.workers))
        grow(folder, 0, counts[0])
        ours, theirs = (
            images_a_second(code, folder, arguments.workers, counts[0]) for code in (OURS, THEIRS)
        )
        print(f"Reading {counts[0]:,} files with {arguments.workers} workers, in images a second:")
        print(f"augsearch {ours:,.0f}, ImageFolder {theirs:,.0f} ({ours / theirs:.2f} times)\n")
        print("| files | first start | for each file | peak memory | second start |\n" + "| --- " * 5 + "|")
        for before, count in zip([counts[0], *counts], counts, strict=False):
            grow(folder, before, count)
            shutil.rmtree(cache)
            (first, peak), (second, _) = start(folder), start(folder)
            cells = (
                f"{first:.1f} s",
                f"{1e6 * first / count:.0f} µs",
                f"{peak / 1e9:.2f} GB",
                f"{second:.1f} s",
            )
            print(f"| {count:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
