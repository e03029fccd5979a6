"""Calling each library's transform alike, and comparing distributions of views."""

import random

import numpy as np
import torch

from augsearch import Augmenter
from augsearch.policy.operations import operations
from augsearch.policy.schema import Choice, Policy, Step, View

# lightly's views are torchvision's, which test_distributions.py shows draw for draw.
DISTINCT_TARGETS = ("torchvision", "albumentations", "kornia")
TARGETS = (*DISTINCT_TARGETS, "lightly")
_ROUNDING = 1e-3


def picture(channels=3, size=(20, 28)):
    """A uint8 image with colour, detail, and no symmetry."""
    generator = torch.Generator().manual_seed(0)
    coarse = torch.rand(1, channels, 3, 4, generator=generator)
    smooth = torch.nn.functional.interpolate(coarse, size, mode="bilinear")[0]
    return (20 + 150 * smooth + 60 * torch.rand(channels, *size, generator=generator)).to(torch.uint8)


def one_step(name, magnitudes=None, **fields):
    step = Step(op=name, range=magnitudes, **fields)
    return Policy(views=[View(stages=[[Choice(p=1, ops=[step])]])])


def every_operation():
    """One view for each built-in operation, over the range that a search gives it, and SimCLR's."""
    built_in = (record for record in operations() if not record.is_own)
    steps = (one_step(r.name, r.search_range if r.has_magnitude else None) for r in built_in)
    return Policy(views=[*(policy.views[0] for policy in steps), Policy.load("simclr").views[0]])


def seed_all(seed):
    random.seed(seed)
    torch.manual_seed(seed)


def views_of(transform, target, image):
    """Tensors [C, H, W] from one such tensor, whichever layout the library uses."""
    if target != "albumentations":
        return transform(image)
    return [torch.from_numpy(view).permute(2, 0, 1) for view in transform(image.permute(1, 2, 0).numpy())]


def draw(transform, target, image, count):
    """Each view as [count, C, H, W]."""
    seed_all(0)
    if target == "kornia":
        # Small batches, since its colour jitter has one order for each.
        batches = [transform(image.expand(10, -1, -1, -1)) for _ in range(count // 10)]
        return [torch.cat(view) for view in zip(*batches, strict=True)]
    calls = [views_of(transform, target, image) for _ in range(count)]
    return [torch.stack(view) for view in zip(*calls, strict=True)]


def reference(policy, size, image, count=1):
    return Augmenter(policy, size, seed=0)(image.expand(count, -1, -1, -1).contiguous())


def statistics(views):
    """[N, 13] for RGB views, of level, contrast, colour, detail and position."""
    height, width = views.shape[2:]
    tones = views.mean(1)
    y, x = torch.linspace(-1, 1, height)[:, None], torch.linspace(-1, 1, width)
    maps = [
        *views.unbind(1),
        views.amax(1) - views.amin(1),
        views[:, 0] - views[:, 1],
        views[:, 1] - views[:, 2],
        tones.diff(dim=1).abs(),
        tones.diff(dim=2).abs(),
        *(4 * tones * ramp for ramp in (x, y, x * y)),
    ]
    columns = [each.mean((1, 2)) for each in maps] + [tones.std((1, 2)), (tones < 0.02).float().mean((1, 2))]
    return torch.stack(columns, dim=1).numpy()


def distance(found, wanted):
    """The largest Kolmogorov-Smirnov distance over the statistics, in units of the tolerance.

    The tolerance is 2.4 sqrt(1/n + 1/m), which two samples of one distribution exceed once in 50,000 times.
    Values within 0.001 count as equal, or rounding alone would set two constants apart.
    """
    gaps = []
    for one, other in zip(np.sort(found, axis=0).T, np.sort(wanted, axis=0).T, strict=True):
        for first, second in ((one, other), (other, one)):
            below = np.searchsorted(second, first + _ROUNDING, side="right") / len(second)
            gaps.append((np.arange(1, len(first) + 1) / len(first) - below).max())
    return max(gaps) / (2.4 * (1 / len(found) + 1 / len(wanted)) ** 0.5)
