"""SimCLR views a second on one core: augsearch beside albumentations, torchvision v2 and kornia.

    python benchmarks/augmentation.py

Every pipeline starts from uint8 images in memory, in its library's own layout, and makes two float32 views
of each: crop, flip, colour jitter, grey and blur, with the same probabilities and strengths. The libraries
take turns, and each figure is the median of the rounds, in CPU time.

Two physical limits are measured beside them. Memory: one core does nothing but read each source and write its
float32 views. Arithmetic: the blur's products and sums alone, at the rate of the core's matrix product.
"""

import argparse
import os

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"  # or its import goes online
os.environ["OMP_NUM_THREADS"] = "1"

import albumentations
import cv2
import kornia.augmentation as kornia
import numpy as np
import torch
from torchvision.transforms import v2
from view_timing import CASES, Case, Pipeline, in_turns, parser, print_table, smooth_images, timing

from augsearch.augment.augmenter import Augmenter
from augsearch.policy.schema import Policy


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
MEMORY, ARITHMETIC = "limit: memory", "limit: the blur's arithmetic"


def only_memory(case: Case, images: torch.Tensor) -> Pipeline:
    source, views = images.numpy(), np.empty((2 * case.batch, 3, *case.size), np.float32)
    return lambda: (source.max(), views.fill(0.5))


def blur_operations(case: Case) -> float:
    """For a mean view. Half are blurred, down and across, with two sums and a product for each pair of taps."""
    radii = np.floor(3 * np.linspace(*case.sigma, 1000) + 0.5)
    return 0.5 * 2 * 3 * radii.mean() * 3 * case.size[0] * case.size[1]


def measure(case: Case, libraries: list[str], options: argparse.Namespace) -> dict[str, float]:
    images, matrix = smooth_images(case), np.ones((512, 512), np.float32)
    timings = {name: timing(LIBRARIES[name](case, images)) for name in libraries}
    timings |= {MEMORY: timing(only_memory(case, images)), ARITHMETIC: timing(lambda: matrix @ matrix)}
    calls = in_turns(timings, options)
    rates = {name: 2 * case.batch * rate for name, rate in calls.items()}
    return rates | {ARITHMETIC: calls[ARITHMETIC] * 2 * len(matrix) ** 3 / blur_operations(case)}


def main() -> None:
    arguments = parser(__doc__, rounds=5, seconds=0.2)
    arguments.add_argument("--against", nargs="+", choices=list(LIBRARIES)[1:], default=list(LIBRARIES)[1:])
    options = arguments.parse_args()
    torch.manual_seed(0)
    cv2.setNumThreads(1)

    results = [measure(case, ["augsearch", *options.against], options) for case in CASES.values()]
    rows = {name: [f"{rates[name]:,.0f}" for rates in results] for name in results[0]}
    rows["over the fastest other"] = [
        f"{rates['augsearch'] / max(rates[name] for name in options.against):.1f}x" for rates in results
    ]
    print_table("views a second", list(CASES), rows)


if __name__ == "__main__":
    main()
