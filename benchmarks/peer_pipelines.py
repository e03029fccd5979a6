"""The peers' side of peers.py, which runs this file in their own Python. It imports nothing of augsearch.

Each line of input asks for one timing, and gets the calls a second. A pipeline makes every view of a batch of
uint8 images, and ends in float32.
"""

import collections
import functools
import json
import os
import random
import sys
import time
from collections.abc import Callable
from importlib.metadata import version

os.environ["ALBUMENTATIONS_NO_TELEMETRY"] = os.environ["ALBUMENTATIONS_OFFLINE"] = "1"

import albumentations
import augrs
import cv2
import numpy as np
import variopinta

Views = Callable[[list[np.ndarray]], list[np.ndarray]]
FACTOR, HUE = (0.2, 1.8), (-0.2, 0.2)


def with_albumentationsx(size: tuple, scale: tuple, ratio: tuple, sigma: tuple, early: bool = False) -> Views:
    """With `early`, it turns to floats before the blur, which OpenCV can do faster on them."""
    last = [albumentations.GaussianBlur(sigma_range=sigma, p=0.5), albumentations.ToFloat()]
    steps = [
        albumentations.RandomResizedCrop(size, scale, ratio),
        albumentations.HorizontalFlip(p=0.5),
        albumentations.ColorJitter(FACTOR, FACTOR, FACTOR, HUE, p=0.8),
        albumentations.ToGray(p=0.2),
        *(last[::-1] if early else last),
    ]
    transform = albumentations.Compose(steps, is_check_shapes=False, seed=0, telemetry=False)
    return lambda images: [transform(image=image)["image"] for image in images]


def with_augrs(size: tuple, scale: tuple, ratio: tuple, sigma: tuple, batched: bool = False) -> Views:
    steps = [
        augrs.RandomResizedCrop(size=size, scale=scale, ratio=ratio),
        augrs.HorizontalFlip(p=0.5),
        augrs.ColorJitter(FACTOR, FACTOR, FACTOR, HUE, p=0.8),
        augrs.ToGray(p=0.2),
        augrs.GaussianBlur(sigma_limit=sigma, p=0.5),
        augrs.Normalize(mean=0, std=1),
    ]
    transform = augrs.Compose(steps, seed=0)
    if batched:
        return lambda images: [each["image"] for each in transform.augment_batch(images, num_threads=1)]
    return lambda images: [transform(image=image)["image"] for image in images]


def with_variopinta(size: tuple, scale: tuple, ratio: tuple, sigma: tuple, lighter: bool = False) -> Views:
    """Its blur has a fixed width, so each radius gets a pipeline, and no view pays for a wider one than it needs.

    Hue, and blurs of any width but 5, are by far its slowest parts. `lighter` does without them.
    """
    hue = (0.0, 0.0) if lighter else HUE
    by_radius = collections.defaultdict(list)
    for each in np.linspace(*sigma, 200).tolist():
        radius = round(3 * each)
        by_radius[2 if radius and (lighter or radius == 1) else radius].append(each)
    pipelines = []
    for radius, sigmas in by_radius.items():
        blur = variopinta.GaussianBlur(kernel_size=2 * radius + 1, sigma_range=(sigmas[0], sigmas[-1]), p=0.5)
        steps = [
            variopinta.RandomResizedCrop(*size, area_range=scale, aspect_ratio_range=ratio),
            variopinta.HorizontalFlip(p=0.5),
            variopinta.ColorJitter(
                brightness_range=FACTOR, contrast_range=FACTOR, saturation_range=FACTOR, hue_range=hue, p=0.8
            ),
            variopinta.Grayscale(p=0.2),
            *[blur] * (radius > 0),
            variopinta.Normalize(mean=0.0, std=1.0),
        ]
        pipelines += [variopinta.Pipeline(steps, seed=radius).compile()] * len(sigmas)
    return lambda images: [
        pipeline(image)
        for pipeline, image in zip(random.choices(pipelines, k=len(images)), images, strict=True)
    ]


PEERS = {
    f"AlbumentationsX {version('albumentationsx')}": with_albumentationsx,
    f"AlbumentationsX {version('albumentationsx')}, float blur": functools.partial(
        with_albumentationsx, early=True
    ),
    f"augrs-py {version('augrs-py')}": with_augrs,
    f"augrs-py {version('augrs-py')}, by batch": functools.partial(with_augrs, batched=True),
    f"variopinta {version('variopinta')}": with_variopinta,
    "variopinta, no hue, blur of 5 px": functools.partial(with_variopinta, lighter=True),
}


@functools.lru_cache(maxsize=len(PEERS))
def prepared(request: str) -> Callable[[], list]:
    peer, file, entries, _ = json.loads(request)
    images = list(np.load(file))
    makers = [(count, PEERS[peer](*map(tuple, facts))) for count, *facts in entries]

    def pipeline() -> list:
        return [make(images) for count, make in makers for _ in range(count)]

    last = pipeline()[-1][0]
    assert last.dtype == np.float32
    assert last.shape == (*entries[-1][1], 3)
    assert 0 < last.max() < 1.001
    return pipeline


def main() -> None:
    cv2.setNumThreads(1)
    print(json.dumps(list(PEERS)), flush=True)
    for request in sys.stdin:
        pipeline, seconds = prepared(request), json.loads(request)[-1]
        start, calls = time.process_time(), 0
        while (spent := time.process_time() - start) < seconds:
            pipeline()
            calls += 1
        print(calls / spent, flush=True)


if __name__ == "__main__":
    main()
