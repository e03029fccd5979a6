"""Applies operations through their torch functions, for the relaxed and the batched path.

A built-in operation's function bears its name, in `colour` or in `spatial`.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from augsearch.augment import colour, spatial
from augsearch.augment.transfer import upload
from augsearch.errors import InputError
from augsearch.generators import generators_kept, seed_generators
from augsearch.policy.operations import Operation, add_operation, operation, operations

_DEFINED = vars(colour) | vars(spatial)
_FUNCTIONS: dict[str, Callable[[Tensor, Tensor, Tensor], Tensor]] = {
    record.name: _DEFINED[record.name] for record in operations() if record.name in _DEFINED
}
OwnFunction = Callable[[Tensor, Tensor], Tensor]
_OWN: dict[str, OwnFunction] = {}


def own_functions() -> tuple[tuple[Operation, OwnFunction], ...]:
    """What another process must give `add_function` to know the operations that this one does."""
    return tuple((operation(name), function) for name, function in _OWN.items())


def add_function(record: Operation, function: OwnFunction) -> None:
    add_operation(record)
    _FUNCTIONS[record.name] = seeded(record.name, function)
    _OWN[record.name] = function


def seeded(name: str, function: OwnFunction) -> Callable[[Tensor, Tensor, Tensor], Tensor]:
    """A user's function with the arguments of a built-in one. The first image's seed decides all its draws."""

    def apply(images: Tensor, magnitudes: Tensor, seeds: Tensor) -> Tensor:
        with generators_kept(images.device):
            seed_generators(int(seeds[0]), images.device)
            result = _called(function, images, magnitudes.flatten())
        if not isinstance(result, Tensor) or result.shape != images.shape:
            found = list(result.shape) if isinstance(result, Tensor) else type(result).__name__
            raise InputError(
                f"The operation {name!r} must return a tensor shaped like its images, "
                f"{list(images.shape)}; got {found}."
            )
        return result.to(images.dtype)

    return apply


def _called(function: OwnFunction, images: Tensor, magnitudes: Tensor) -> Tensor:
    """A function that leaves torch, for NumPy say, passes the image's gradient straight through."""
    try:
        return _wherever_it_runs(function, images, magnitudes)
    except RuntimeError:
        if not (images.requires_grad or magnitudes.requires_grad):
            raise
    return _wherever_it_runs(function, images.detach(), magnitudes.detach()) + (images - images.detach())


def _wherever_it_runs(function: OwnFunction, images: Tensor, magnitudes: Tensor) -> Tensor:
    """On the CPU if the images' device fails: `.numpy()` refuses any other, as do sums with a tensor made there."""
    try:
        result = function(images.clone(), magnitudes)
    except (TypeError, RuntimeError):
        if images.is_cpu:
            raise
        result = function(images.cpu(), magnitudes.cpu())
    return result.to(images.device) if isinstance(result, Tensor) else result


def apply_operation(name: str, images: Tensor, magnitudes: Tensor, seeds: Tensor) -> Tensor:
    """One operation on images [B, C, H, W], with a magnitude [B] and a seed [B] for each."""
    if not operation(name).suits(images.shape[1]):
        return images
    magnitudes = upload(magnitudes, images.device)
    seeds = seeds if name in _OWN else upload(seeds, images.device)
    with torch.autocast("cpu" if images.is_meta else images.device.type, enabled=False):
        return _FUNCTIONS[name](images, magnitudes.to(images.dtype).view(-1, 1, 1, 1), seeds).clamp(0, 1)


def apply_chosen(
    names: Sequence[str], chosen: Tensor, images: Tensor, magnitudes: Tensor, seeds: Tensor
) -> Tensor:
    """To each image, the operation that it chose: 0 does nothing, and k is `names[k - 1]`.

    Each operation sees only its own images. `chosen` [B] is on the CPU, and the draws may be too.
    """
    counts = chosen.bincount(minlength=1 + len(names)).tolist()
    if counts[0] == len(images):
        return images
    order = chosen.argsort(stable=True)
    ordered = (whole.index_select(0, upload(order, whole.device)) for whole in (images, magnitudes, seeds))
    parts = zip(*(whole.split(counts) for whole in ordered), strict=True)
    results = [next(parts)[0]]
    results += [apply_operation(name, *part) for name, part in zip(names, parts, strict=True) if len(part[0])]
    return torch.cat(results).index_select(0, upload(order.argsort(), images.device))
