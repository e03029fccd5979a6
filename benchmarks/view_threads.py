"""SimCLR views a second on two cores: two threads of one process, beside two independent processes.

    python benchmarks/view_threads.py

In wall time, so the machine must be idle. The threads share one batch, and each process has one of that size.
Python's part of a batch runs on one thread, so larger batches come closer.
"""

import functools
import multiprocessing
import time
from dataclasses import replace
from multiprocessing.connection import Connection

import torch
from view_timing import CASES, Case, Timing, in_turns, parser, print_table, smooth_images, timing

from augsearch.augment.augmenter import Augmenter
from augsearch.policy.schema import Policy


@functools.cache
def timing_of(case: Case) -> Timing:
    augment = Augmenter(Policy.load("simclr"), case.size)
    return timing(functools.partial(augment, smooth_images(case)), time.perf_counter)


def in_threads(threads: int, case: Case, seconds: float) -> float:
    torch.set_num_threads(threads)
    return 2 * case.batch * timing_of(case)(seconds)


def serve(connection: Connection) -> None:
    while request := connection.recv():
        connection.send(in_threads(1, *request))


def in_processes(other: Connection, case: Case, seconds: float) -> float:
    other.send((case, seconds))
    return in_threads(1, case, seconds) + other.recv()


def main() -> None:
    arguments = parser(__doc__, rounds=9, seconds=0.2)
    arguments.add_argument("--batches", type=int, nargs=3, default=[704, 32, 8], help="images, for each size")
    options = arguments.parse_args()
    cases = [replace(case, batch=batch) for case, batch in zip(CASES.values(), options.batches, strict=True)]
    other, theirs = multiprocessing.Pipe()
    multiprocessing.get_context("spawn").Process(target=serve, args=(theirs,), daemon=True).start()
    results = []
    for case in cases:
        timings = {
            "one thread": functools.partial(in_threads, 1, case),
            "two threads": functools.partial(in_threads, 2, case),
            "two processes": functools.partial(in_processes, other, case),
        }
        timings["two processes"](0.01)  # both make their images
        results.append(in_turns(timings, options))
    other.send(None)
    rows = {"images in a batch": [str(case.batch) for case in cases]}
    rows |= {name: [f"{rates[name]:,.0f}" for rates in results] for name in results[0]}
    rows["threads over processes"] = [
        f"{rates['two threads'] / rates['two processes']:.0%}" for rates in results
    ]
    print_table("views a second", list(CASES), rows)


if __name__ == "__main__":
    main()
