"""How many images a second a compressed cache gives, on one thread and on all cores. It needs no GPU.

    python benchmarks/feeding.py DATA_SETS

The images are those of encoding.py, cached as for views of 224 px. The files come from the system's file cache.
"""

import argparse
import os
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
from encoding import CORES, write_folder
from harness import print_head, print_row

from augsearch.data.load import load_dataset
from augsearch.data.source import Source
from augsearch.settings.data import DataSettings
from augsearch.training.feeding import Threaded

BATCH, CACHED_SIZE, ROUNDS = 128, (448, 448), 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    with tempfile.TemporaryDirectory() as scratch:
        folder, os.environ["AUGSEARCH_CACHE"] = Path(scratch, "images"), scratch
        write_folder(parser.parse_args().data, folder, BATCH)
        settings = DataSettings(cache_limit_gb=1e-6)
        pixels = load_dataset(Source(folder), settings, lambda native: CACHED_SIZE).development.pixels
        feeds, seconds = {}, {}
        for threads in sorted({1, CORES}):
            os.environ["LOKY_MAX_CPU_COUNT"] = str(threads)
            feeds[threads], seconds[threads] = Threaded(pixels), []
        for _ in range(ROUNDS):
            for threads, feed in feeds.items():
                start = time.perf_counter()
                feed.take(np.arange(BATCH))
                seconds[threads].append(time.perf_counter() - start)
        print(
            f"Batches of {BATCH} images of {CACHED_SIZE[0]} px, at {pixels.stored_bytes / BATCH / 1e3:.0f} kB each:\n"
        )
    print_head("threads", "images a second", "for each thread")
    for threads, times in seconds.items():
        rate = BATCH / statistics.median(times)
        print_row(threads, f"{rate:,.0f}", f"{rate / threads:,.0f}")


if __name__ == "__main__":
    main()
