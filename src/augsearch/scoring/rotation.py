"""Rotation prediction (Gidaris et al., 2018): can features tell which way is up?"""

import torch
from torch import Tensor
from torch.nn.functional import interpolate

TURNS = 4


def turned(images: Tensor, turns: Tensor) -> Tensor:
    """Each image by its own number of quarter turns. Only the central square is kept, or its shape would tell."""
    height, width = images.shape[2:]
    side = min(height, width)
    square = images.narrow(2, (height - side) // 2, side).narrow(3, (width - side) // 2, side)
    choices = torch.stack([square.rot90(count, (2, 3)) for count in range(TURNS)])
    chosen = choices[turns, torch.arange(len(images))]
    return chosen if height == width else interpolate(chosen, (height, width), mode="bilinear")
