"""Refusing images whose values are on another scale, without waiting for a GPU."""

from collections import deque
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from augsearch.errors import InputError
from augsearch.images import check_range

_TWELVE_BITS = 4096

Check = Callable[[float, float], None]
"""Of the lowest and the highest value."""


class ValueChecks:
    """Reading a GPU's values would wait for all its work. So they are sent for, and a later call checks them."""

    def __init__(self) -> None:
        self._pending: deque[tuple[Callable[[], bool], Tensor, Check]] = deque()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        # CUDA's events cannot be copied.
        return ValueChecks, ()

    def __call__(self, batches: Sequence[Tensor]) -> None:
        filled = [batch.detach() for batch in batches if len(batch) and not batch.is_meta]
        # torch has no minimum of uint16.
        deep = [batch.int() for batch in filled if batch.dtype == torch.uint16]
        floats = [batch for batch in filled if batch.is_floating_point()]
        checks: dict[Check, list[Tensor]] = {_check_depth: deep, check_range: floats}
        for check, alike in checks.items():
            if alike:
                ends = torch.stack([end.float() for batch in alike for end in batch.aminmax()])
                self._pending.append((*_sent_for(ends), check))
        while self._pending and self._pending[0][0]():
            _, ends, check = self._pending.popleft()
            check(float(ends.min()), float(ends.max()))


def _sent_for(values: Tensor) -> tuple[Callable[[], bool], Tensor]:
    """A function that says whether they have arrived, and their place on the host."""
    if not values.is_cuda:
        return lambda: True, values
    on_host = values.to("cpu", non_blocking=True)
    return torch.cuda.current_stream(values.device).record_event().query, on_host


def _check_depth(low: float, high: float) -> None:
    """Scanners and microscopes store 12 bits in uint16, where the policy's noise and thresholds would swamp them."""
    if low < high < _TWELVE_BITS:
        raise InputError(
            f"uint16 images are divided by 65535, but these run from {low:g} to {high:g} and would be black. "
            "Divide them by their own white, such as 4095, and give floats in 0..1."
        )
