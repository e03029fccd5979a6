"""For a library whose views are [H, W, C]."""

from collections.abc import Sequence

from torch import Tensor

from augsearch.exporters.templates.losses.constants import PIXELS


def numbered(views: Sequence[Tensor]) -> dict[int, Tensor]:
    """A loader stacks the arrays to [B, H, W, C], and the encoder takes [B, C, H, W]."""
    if len(views) != len(PIXELS):
        raise ValueError(f"Expected a batch of each of the {len(PIXELS)} views, got {len(views)}.")
    return {position: batch.permute(0, 3, 1, 2) for position, batch in enumerate(views)}
