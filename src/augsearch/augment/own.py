"""Operations that users add."""

import hashlib
import inspect
import math
import re
from collections.abc import Callable, Sequence

import cloudpickle
import torch
from torch import Tensor

from augsearch.augment.functions import add_function, seeded
from augsearch.errors import InputError
from augsearch.policy.operations import Operation


def register_operation(
    name: str,
    function: Callable[[Tensor, Tensor], Tensor],
    *,
    neutral: float,
    bounds: Sequence[float],
    geometric: bool = False,
) -> None:
    """Add an operation that policies can name and every strategy can search.

    It stays registered until the process ends, and joins the search space of every later search. Registering a
    name again replaces the operation.

    Args:
        name: What policies call it: a Python identifier. Of the built-in operations' names, it may be erase,
            clahe, gamma, elastic, motion_blur, jpeg or downscale, and then replaces that operation.
        function: Takes float images [B, C, H, W] in 0..1 and magnitudes [B], and returns new images of the same
            shape, which are clamped to 0..1. It may draw from torch's default generator, which is seeded
            for the call and put back afterwards.
        neutral: The magnitude that changes nothing.
        bounds: The lowest and the highest magnitude that a policy may use.
        geometric: Whether it moves pixels, so that masks must follow. It must then only move them: every
            channel alike, whatever their number and their values, with 0 where a pixel has no source.

    Example:
        >>> def haze(images, shares):
        ...     return images + shares.view(-1, 1, 1, 1) * (1 - images)
        >>> augsearch.register_operation("haze", haze, neutral=0, bounds=(0, 0.8))
        >>> always = {"p": 1, "ops": [{"op": "haze", "range": [0.25, 0.25]}]}
        >>> policy = augsearch.Policy(views=[{"stages": [[always]]}])
        >>> (view,) = augsearch.Augmenter(policy, size=4)(torch.zeros(3, 4, 4))
        >>> view.unique()
        tensor([0.2500])
    """
    if not isinstance(name, str) or not name.isidentifier():
        raise InputError(f"An operation's name must be a word such as 'speckle', got {name!r:.80}.")
    if not callable(function):
        raise InputError(
            f"The operation {name!r} needs a function of (images, magnitudes), got {function!r:.80}."
        )
    is_range = len(bounds) == 2 and -math.inf < bounds[0] < bounds[1] < math.inf
    if not (is_range and bounds[0] <= neutral <= bounds[1]):
        raise InputError(
            f"The bounds of {name!r} must be (lowest, highest) around its neutral value {neutral}, got {bounds}."
        )
    ends = float(bounds[0]), float(bounds[1])
    record = Operation(
        name,
        phrase=name + " {amount} {unit}",
        unit="strength",
        neutral=float(neutral),
        bounds=ends,
        search_range=ends,
        anchor=float(neutral),
        geometric=bool(geometric),
        defined_in=(function.__module__, getattr(function, "__qualname__", "<object>")),
        code=_digest(name, function),
    )
    if geometric:
        _check_that_it_only_moves(record, function)
    add_function(record, function)


def _check_that_it_only_moves(record: Operation, function: Callable[[Tensor, Tensor], Tensor]) -> None:
    """Masks follow a three-channel picture of coordinates, which must move as any other image does."""
    band = 0.4 + 0.2 * torch.rand(4, 1, 64, 64, generator=torch.Generator().manual_seed(0))
    gains = torch.tensor([0.75, 0.5, 0.25]).view(3, 1, 1)
    arguments = torch.linspace(*record.bounds, 4), torch.zeros(4, dtype=torch.int64)
    moved = seeded(record.name, function)
    rule = "move every channel alike, whatever their number and their values, and fill with 0"
    try:
        one, three = moved(band, *arguments), moved(band * gains, *arguments)
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"The geometric operation {record.name!r} failed on a test image of 1 or 3 channels: "
            f"{type(error).__name__}: {error}. For masks to follow, it must {rule}."
        ) from error
    if not torch.allclose(three, one * gains, atol=1e-3):
        raise InputError(
            f"Masks could not follow the geometric operation {record.name!r}: it must {rule}. "
            "Register changes of value as another operation, and draw the same numbers for any channels."
        )


def _digest(name: str, function: Callable[..., Tensor]) -> str:
    """Of its source and the values that it closes over, since a pickle changes with the file's path."""
    try:
        cloudpickle.dumps(function)
    except Exception as error:
        raise InputError(
            f"The operation {name!r} cannot be sent to a worker: {error}. Create that object inside the function."
        ) from None
    inner = getattr(function, "func", function)
    try:
        source = inspect.getsource(inner)
    except (OSError, TypeError):
        code = getattr(inner, "__code__", None)
        source = repr(code and (code.co_code, code.co_consts, code.co_names))
    cells = [cell.cell_contents for cell in getattr(inner, "__closure__", None) or ()]
    values = repr(
        [function, cells, getattr(inner, "__defaults__", None), getattr(inner, "__kwdefaults__", None)]
    )
    return hashlib.sha256(re.sub(r" at 0x\w+(, file [^>]*)?", "", source + values).encode()).hexdigest()[:12]
