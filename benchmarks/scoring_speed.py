"""Processor time of the probes, LID and the verdict's interval on random data.

OMP_NUM_THREADS=1 python benchmarks/scoring_speed.py
"""

import time

import numpy as np
import torch

from augsearch.scoring.intervals import estimate_gain
from augsearch.scoring.lid import lid
from augsearch.scoring.probes import predict

random = np.random.default_rng(0)


def report(name, function, *arguments, **options):
    start = time.process_time()
    function(*arguments, **options)
    print(f"| {name} | {time.process_time() - start:.2f} |", flush=True)


def normal(*shape):
    return random.standard_normal(shape, dtype=np.float32)


def labels(count):
    return np.eye(10, dtype=np.int8)[random.integers(10, size=count)]


def main():
    print("| job | seconds |\n| --- | --- |")
    for count, width in [(8000, 256), (500, 2048), (8000, 2048), (400_000, 256)]:
        data = normal(count, width), labels(count), normal(2000, width)
        report(f"linear probe, {count:,} x {width:,}", predict, "linear", *data)
    data = normal(8000, 256), labels(8000), normal(2000, 256)
    report("linear probe, 8,000 x 256 in groups", predict, "linear", *data, groups=np.arange(8000) // 500)
    report("k-NN probe, 8,000 x 256", predict, "knn", *data)
    features = torch.from_numpy(normal(256, 256)).requires_grad_()
    report("LID and its gradient, 256 x 256", lambda: lid(features).log().mean().backward())
    for metric in ("accuracy", "map"):
        scores = labels(10_000), None, normal(3, 10_000, 10), normal(3, 10_000, 10)
        report(f"gain in {metric}, 10,000 images, 3 seeds", estimate_gain, metric, *scores)


if __name__ == "__main__":
    main()
