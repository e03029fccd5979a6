"""SimCLR views a second on one core: augsearch beside albumentations, torchvision v2 and kornia.

    python benchmarks/augmentation.py

Every pipeline starts from uint8 images in memory, in its library's own layout, and makes two float32 views
of each: crop, flip, colour jitter, grey and blur, with the same probabilities and strengths. The libraries
take turns, and each figure is the median of the rounds, in CPU time.
"""

import argparse
import math
import os
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"  # or its import goes online
os.environ["OMP_NUM_THREADS"] = "1"

import albumentations
import cv2
import kornia.augmentation as kornia
import numpy as np
import torch
from torchvision.transforms import v2

from augsearch.augment.augmenter import Augmenter
from augsearch.policy.schema import Policy

Pipeline = Callable[[], object]
"""Makes two views of every image of a batch."""


@dataclass(frozen=True)
class Case:
    source: tuple[int, int]
    size: tuple[int, int]
    batch: int

    @property
    def ratio(self) -> tuple[float, float]:
        aspect = self.size[1] / self.size[0]
        return 3 / 4 * aspect, 4 / 3 * aspect

    @property
    def sigma(self) -> tuple[float, float]:
        return 0.1 * min(self.size) / 224, 2 * min(self.size) / 224

    @property
    def kernel(self) -> int:
        """The width that the largest sigma needs, for the libraries whose kernel is fixed."""
        return 2 * round(3 * self.sigma[1]) + 1


CASES = {
    "32x32": Case(source=(32, 32), size=(32, 32), batch=64),
    "224x224": Case(source=(256, 256), size=(224, 224), batch=32),
    "480x854": Case(source=(480, 854), size=(480, 854), batch=8),
}


def with_augsearch(case: Case, images: torch.Tensor) -> Pipeline:
    augment = Augmenter(Policy.load("simclr"), case.size)
    return lambda: augment(images)


def with_albumentations(case: Case, images: torch.Tensor) -> Pipeline:
    transform = albumentations.Compose(
        [
            albumentations.RandomResizedCrop(case.size, ratio=case.ratio),
            albumentations.HorizontalFlip(p=0.5),
            albumentations.ColorJitter(0.8, 0.8, 0.8, 0.2, p=0.8),
            albumentations.ToGray(p=0.2),
            albumentations.GaussianBlur(blur_limit=0, sigma_limit=case.sigma, p=0.5),
            albumentations.ToFloat(),
        ],
        seed=0,
    )
    arrays = images.permute(0, 2, 3, 1).contiguous().numpy()
    return lambda: [transform(image=image)["image"] for image in arrays for _ in range(2)]


def with_torchvision(case: Case, images: torch.Tensor) -> Pipeline:
    """An image at a time: on a batch it would make one draw for all."""
    transform = v2.Compose(
        [
            v2.RandomResizedCrop(case.size, ratio=case.ratio),
            v2.RandomHorizontalFlip(),
            v2.RandomApply([v2.ColorJitter(0.8, 0.8, 0.8, 0.2)], p=0.8),
            v2.RandomGrayscale(0.2),
            v2.RandomApply([v2.GaussianBlur(case.kernel, case.sigma)], p=0.5),
            v2.ToDtype(torch.float32, scale=True),
        ]
    )
    return lambda: [transform(image) for image in images for _ in range(2)]


def with_kornia(case: Case, images: torch.Tensor) -> Pipeline:
    transform = torch.nn.Sequential(
        kornia.RandomResizedCrop(case.size, ratio=case.ratio),
        kornia.RandomHorizontalFlip(),
        kornia.ColorJitter(0.8, 0.8, 0.8, 0.2, p=0.8),
        kornia.RandomGrayscale(p=0.2),
        kornia.RandomGaussianBlur(case.kernel, case.sigma, p=0.5),
    )

    def two_views() -> object:
        floats = images / 255
        return transform(floats), transform(floats)

    return two_views


LIBRARIES = {
    "augsearch": with_augsearch,
    "albumentations": with_albumentations,
    "torchvision v2": with_torchvision,
    "kornia": with_kornia,
}


def smooth_images(case: Case) -> torch.Tensor:
    """Patches of colour with some grain. Pure noise would slow a library that branches on each pixel."""
    rng = np.random.default_rng(0)
    patches = torch.from_numpy(rng.uniform(8, 247, (case.batch, 3, 8, 8)))
    grain = torch.from_numpy(rng.uniform(-4, 4, (case.batch, 3, *case.source)))
    return (torch.nn.functional.interpolate(patches, case.source, mode="bilinear") + grain).byte()


def calls_a_second(
    pipeline: Pipeline, seconds: float, clock: Callable[[], float] = time.process_time
) -> float:
    start, calls = clock(), 0
    while (spent := clock() - start) < seconds:
        pipeline()
        calls += 1
    return calls / spent


def measure(case: Case, libraries: list[str], rounds: int, seconds: float) -> dict[str, float]:
    images = smooth_images(case)
    pipelines = {name: LIBRARIES[name](case, images) for name in libraries}
    for pipeline in pipelines.values():
        pipeline()
    rates: dict[str, list[float]] = {name: [] for name in libraries}
    for _ in range(rounds):
        for name, pipeline in pipelines.items():
            rates[name].append(2 * case.batch * calls_a_second(pipeline, seconds))
    return {name: statistics.median(rate) for name, rate in rates.items()}


def gain_of_two_threads(case: Case, rounds: int, seconds: float) -> float:
    """In wall time, on a batch of at least 2 million values: a smaller one is not worth a second thread."""
    images = smooth_images(case)
    pipeline = with_augsearch(case, images.repeat(math.ceil(2e6 / images.numel()), 1, 1, 1))
    gains = []
    for _ in range(rounds):
        rates = []
        for threads in (2, 1):
            torch.set_num_threads(threads)
            rates.append(calls_a_second(pipeline, seconds, time.perf_counter))
        gains.append(rates[0] / rates[1])
    return statistics.median(gains)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.5, help="for each library in each round")
    parser.add_argument("--against", nargs="+", choices=list(LIBRARIES)[1:], default=list(LIBRARIES)[1:])
    options = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    cv2.setNumThreads(1)

    libraries = ["augsearch", *options.against]
    results = [measure(case, libraries, options.rounds, options.seconds) for case in CASES.values()]
    rows = {"views a second": list(CASES), "---": ["---:"] * len(CASES)}
    rows |= {name: [f"{rates[name]:,.0f}" for rates in results] for name in libraries}
    rows["over the fastest other"] = [
        f"{rates['augsearch'] / max(rates[name] for name in options.against):.1f}x" for rates in results
    ]
    gains = (gain_of_two_threads(case, options.rounds, options.seconds) for case in CASES.values())
    rows["two threads over one"] = [f"{gain:.2f}x" for gain in gains]
    for name, cells in rows.items():
        print(f"| {name:<22} | " + " | ".join(f"{cell:>8}" for cell in cells) + " |")


if __name__ == "__main__":
    main()
