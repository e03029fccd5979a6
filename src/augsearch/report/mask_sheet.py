"""A picture of predicted masks beside the true ones."""

from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
import torch
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from torch import nn

from augsearch.augment.sampled import resize_batch
from augsearch.console import printable
from augsearch.data.dataset import IGNORED, Samples
from augsearch.scoring.encoding import at_most
from augsearch.scoring.overlaps import predicted_and_true
from augsearch.sizes import Size

_IMAGES = 8
_INCHES = 1.5
_MOST_NAMED = 24
# Okabe and Ito's colours, which colour-blind readers can tell apart, after a dark one for the usual background.
_COLOURS = ("#303030", "#e69f00", "#56b4e9", "#009e73", "#f0e442", "#0072b2", "#d55e00", "#cc79a7")


def mask_sheet(
    network: nn.Module,
    samples: Samples,
    class_names: Sequence[str],
    size: Size,
    device: torch.device,
) -> Figure:
    """The images are a fixed random sample, and not the best."""
    shown = at_most(samples, _IMAGES)
    predicted, truth = map(torch.cat, zip(*predicted_and_true(network, shown, size, device), strict=True))
    height, width = truth.shape[1:]
    images = resize_batch(torch.from_numpy(shown.images(np.arange(len(shown)))), (height, width))
    images = images[:, [0, 1, 2] if images.shape[1] >= 3 else [0, 0, 0]].permute(0, 2, 3, 1)
    colours: list[Any] = [
        *_COLOURS,
        *(matplotlib.colormaps["tab20b"](k % 20) for k in range(IGNORED - len(_COLOURS))),
        "white",
    ]
    palette = np.array([matplotlib.colors.to_rgb(colour) for colour in colours])
    rows = {
        "image": (images / images.max().clamp_min(1e-6)).numpy(),
        "truth": palette[truth.numpy()],
        "predicted": palette[predicted.numpy()],
    }
    figure = Figure((_INCHES * _IMAGES, 3 * _INCHES * min(height / width, 2) + 0.8), layout="constrained")
    for axes, (name, pictures) in zip(
        figure.subplots(3, len(shown), squeeze=False), rows.items(), strict=True
    ):
        axes[0].set_ylabel(name)
        for each, picture in zip(axes, pictures, strict=True):
            each.imshow(picture, interpolation="nearest")
            each.set(xticks=[], yticks=[])
    present = np.union1d(truth.unique(), predicted.unique())[:_MOST_NAMED]
    names = ["ignored" if index == IGNORED else printable(class_names[index])[:40] for index in present]
    patches = [Patch(facecolor=palette[index], edgecolor="grey") for index in present]
    for text in figure.legend(patches, names, loc="outside lower center", ncols=7, frameon=False).get_texts():
        text.set_parse_math(False)
    return figure
