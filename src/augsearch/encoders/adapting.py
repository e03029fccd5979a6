"""Reshape weights that were trained on other channels, or at another size, as timm does for its tags."""

import math

import torch
from torch import Tensor, nn

from augsearch.console import note
from augsearch.sizes import Size

_RGB = 3
_CLEAR_CORRELATION = 0.7


def adapted(
    backbone: nn.Module,
    state: dict[str, Tensor],
    *,
    channels: int,
    built_at: Size | None = None,
    antialias: bool = True,
) -> dict[str, Tensor]:
    """`state` with what depends on the images made to fit. Whatever else does not fit is left to be refused.

    Args:
        backbone: The network to fill.
        state: Weights, under the backbone's names.
        channels: How many the backbone's images have.
        built_at: The size of the images that the weights' position grid was made for, if that is known.
        antialias: Whether a position grid is smoothed when it is made smaller.
    """
    state = dict(state)
    for path, layer in backbone.named_modules():
        for name, wanted in layer.named_parameters(recurse=False):
            key = f"{path}.{name}".removeprefix(".")
            if key not in state or isinstance(wanted, nn.UninitializedParameter):
                continue
            if state[key].ndim != wanted.ndim:
                continue
            if name == "weight" and isinstance(layer, nn.Conv2d) and layer.in_channels == channels:
                state[key] = _for_channels(state[key], wanted.shape[1])
            elif name == "pos_embed" and wanted.ndim == 3:
                state[key] = _on_own_grid(layer, state[key], wanted, built_at, antialias)
            elif name == "relative_position_bias_table" and state[key].shape != wanted.shape:
                state[key] = _for_own_window(layer, state[key], wanted)
    return state


def _for_channels(weight: Tensor, channels: int) -> Tensor:
    if weight.shape[1] == channels:
        return weight
    if weight.shape[1] == _RGB:
        from timm.models import adapt_input_conv

        return adapt_input_conv(channels, weight)
    # Nothing says which band is which, so every channel gets an equal share of the response to grey.
    return weight.float().sum(dim=1, keepdim=True).repeat(1, channels, 1, 1) / channels


def _on_own_grid(
    vit: nn.Module, positions: Tensor, wanted: Tensor, built_at: Size | None, antialias: bool
) -> Tensor:
    patches = getattr(vit, "patch_embed", None)
    grid = getattr(patches, "grid_size", None)
    if (
        patches is None
        or grid is None
        or not 0 <= (extra := wanted.shape[1] - math.prod(grid)) < positions.shape[1]
    ):
        return positions
    if built_at is None:
        before = _grid_of(positions[0, extra:])
        if before is not None and before[0] != before[1]:
            note(
                f"Going by their values, the weights' positions are a grid of {before[0]}x{before[1]} patches."
            )
    else:
        before = built_at[0] // patches.patch_size[0], built_at[1] // patches.patch_size[1]
    if before is None or before == tuple(grid) or extra + math.prod(before) != positions.shape[1]:
        return positions
    # Older releases of timm's resample_abs_pos_embed skip a square grid that has as many cells as the old one.
    cells = positions[:, extra:].float().unflatten(1, before).permute(0, 3, 1, 2)
    cells = nn.functional.interpolate(cells, tuple(grid), mode="bicubic", antialias=antialias)
    return torch.cat([positions[:, :extra].float(), cells.flatten(2).transpose(1, 2)], dim=1)


def _grid_of(positions: Tensor) -> Size | None:
    """Learnt positions change little along a row, and jump where the next begins. Without such jumps, a square."""
    count = len(positions)
    steps = positions.float().diff(dim=0).norm(dim=1)
    fits = {
        width: float(torch.stack([steps, (torch.arange(1, count) % width == 0).float()]).corrcoef()[0, 1])
        for width in range(2, count)
        if count % width == 0
    }
    clear = [width for width, fit in fits.items() if fit > _CLEAR_CORRELATION]
    if clear:
        width = max(clear, key=fits.__getitem__)
        return count // width, width
    side = math.isqrt(count)
    return (side, side) if side * side == count else None


def _for_own_window(attention: nn.Module, table: Tensor, wanted: Tensor) -> Tensor:
    """Swin shrinks its windows to fit small maps, and BEiT's window is the whole grid."""
    from timm.layers.pos_embed_rel import resize_rel_pos_bias_table

    window = getattr(attention, "window_size", None)
    if not isinstance(window, tuple) or table.shape[1:] != wanted.shape[1:]:
        return table
    offsets = len(table) - len(wanted) + math.prod(2 * side - 1 for side in window)
    # timm takes the old window for a square.
    if offsets < 1 or math.isqrt(offsets) ** 2 != offsets:
        return table
    resized: Tensor = resize_rel_pos_bias_table(table.float(), window, wanted.shape)
    return resized
