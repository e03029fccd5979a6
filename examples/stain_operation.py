"""An operation of your own: slides that were left longer or shorter in the stain.

augsearch preview tiles/ --policy crop --set operation_modules=examples/stain_operation.py --set preview.show=operations
augsearch search tiles/ --set operation_modules=examples/stain_operation.py
"""

import torch

import augsearch


def stain_density(images: torch.Tensor, factors: torch.Tensor) -> torch.Tensor:
    """By the Beer-Lambert law, multiplying the amount of stain raises the light that passes to that power."""
    return images.clamp_min(1e-3) ** factors.view(-1, 1, 1, 1)


augsearch.register_operation("stain_density", stain_density, neutral=1, bounds=(0.5, 2))
