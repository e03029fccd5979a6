"""Whether a pipeline moves a mask as it moves the image."""

import torch
from torch import Tensor

from augsearch.augment.pipelines.forms import UnfitError, mask_of, planes_of
from augsearch.augment.pipelines.running import Caller, resized_mask

_SQUARES = 6
_DARK, _BRIGHT = 0.15, 0.45
_MOST_WRONG = 0.05
_CLEAR = 0.4
"""Of the largest difference. A smaller one lies on an edge that blur or interpolation has softened."""


def check_following(caller: Caller, shape: tuple[int, ...], draws: int) -> None:
    """Each draw is made twice: on a pattern of squares that the mask repeats, and on its opposite.

    The difference between the two views shows where the squares went, whatever was done to their colours.
    """
    channels, height, width = shape
    top = max(caller.classes - 1, 1)
    for draw in range(draws):
        order = torch.randperm(_SQUARES**2, generator=torch.Generator().manual_seed(draw))
        squares = resized_mask((order % 2).view(_SQUARES, _SQUARES).byte(), (height, width))
        views, masks = [], []
        for pattern in (squares, 1 - squares):
            image = (_DARK + (_BRIGHT - _DARK) * pattern).expand(channels, -1, -1)
            (view, *_), mask = caller.call(image, pattern * top, (draw,))
            views.append(planes_of(view, channels).mean(dim=0))
            masks.append(mask_of(mask))
            _check_values(masks[-1], views[-1], top)
        if not _agree(views[0] - views[1], masks[0] - masks[1]):
            raise UnfitError("does not move the mask as it moves the image")


def _check_values(mask: Tensor, view: Tensor, top: int) -> None:
    if mask.shape != view.shape:
        raise UnfitError(f"gives an image of {list(view.shape)} px with a mask of {list(mask.shape)}")
    # A border may be filled with any one class.
    between = mask[(mask > 0) & (mask < top)].unique()
    if len(between) > 1 or not torch.equal(mask, mask.round()):
        raise UnfitError("changes the mask's class numbers, as scaling or smooth interpolation does")


def _agree(of_views: Tensor, of_masks: Tensor) -> bool:
    if (largest := of_views.abs().max()) == 0:
        return True
    is_clear = of_views.abs() >= _CLEAR * largest
    # Where a border mirrors the image and fills the mask, the mask says nothing.
    signs = (of_views.sign() * of_masks.sign())[is_clear & (of_masks != 0)]
    # An inverted image turns every sign.
    return len(signs) >= int(is_clear.sum()) / 4 and float(signs.mean().abs()) >= 1 - 2 * _MOST_WRONG
