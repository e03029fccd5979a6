"""A digest of what a user's factory makes: its weights, and what its forward pass computes."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from augsearch.generators import generators_kept, seed_generators
from augsearch.sizes import Size


def fingerprint(factory: Callable[[], nn.Module], channels: int, size: Size) -> str:
    """Equal in every process. Source code would miss what a function calls, and a pickle changes with its path."""
    with generators_kept(), _one_thread():
        first, second = (_facts(factory, (2, channels, *size)) for _ in range(2))
    # What differs under one seed was drawn from a generator of the factory's own, and would never match again.
    steady = [fact for fact, again in zip(first, second, strict=False) if fact == again]
    return hashlib.sha256(repr(steady).encode()).hexdigest()[:16]


@torch.no_grad()
def _facts(factory: Callable[[], nn.Module], shape: tuple[int, ...]) -> list[str]:
    seed_generators(0)
    network, images = factory().cpu(), torch.rand(shape)
    facts = [f"{name} {each.requires_grad}" for name, each in network.named_parameters()]
    trace = _Trace()
    # A network that cannot take these images is refused later, with advice on sizes.
    with suppress(Exception):
        # Lazy layers draw their weights in the first pass, and others fill their caches.
        network.eval()(images)
        facts += [_digest(each) for each in (*network.parameters(), *network.buffers())]
        for is_training in (False, True):
            with trace:
                output = network.train(is_training)(images)
            trace.note("output", output)
    return facts + trace.lines


class _Trace(TorchDispatchMode):
    """Notes each operation with its arguments. Unlike the output's floats, they are the same on any machine."""

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.lines: list[str] = []
        # Each tensor is kept alive, so that no other gets its id.
        self._names: dict[int, tuple[Tensor, str]] = {}

    def __torch_dispatch__(
        self, func: Any, types: object, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        self.note(str(func), (args, kwargs))
        result = func(*args, **(kwargs or {}))
        for place, output in enumerate(tree_leaves(result)):
            if isinstance(output, Tensor):
                self._names[id(output)] = output, f"{len(self.lines)}.{place}"
        return result

    def note(self, operation: str, arguments: object) -> None:
        self.lines.append(" ".join([operation, *map(self._name, tree_leaves(arguments))]))

    def _name(self, value: object) -> str:
        if not isinstance(value, Tensor):
            return repr(value) if isinstance(value, int | float | str | torch.dtype) else type(value).__name__
        if id(value) not in self._names:
            self._names[id(value)] = value, _digest(value)
        return self._names[id(value)][1]


def _digest(tensor: Tensor) -> str:
    values = tensor.detach().cpu().double().contiguous().numpy()
    return f"{values.shape} {hashlib.sha256(values.tobytes()).hexdigest()}"


@contextmanager
def _one_thread() -> Iterator[None]:
    """An orthogonal initialisation's last bits depend on the number of threads."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
