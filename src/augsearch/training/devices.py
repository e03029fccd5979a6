"""Which device trains, and at what precision."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import torch

from augsearch.console import warn
from augsearch.errors import InputError
from augsearch.settings.model import Precision


def check_device(name: str) -> str:
    available = ["cpu", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    available += ["cuda"] * torch.cuda.is_available() + ["mps"] * torch.backends.mps.is_available()
    if name not in available:
        raise InputError(
            f"This machine has no device {name!r}. Set device to one of: {', '.join(available)}."
        )
    return name


def best_device(try_step: Callable[[torch.device], object]) -> str:
    """CUDA; else MPS if `try_step` works there, since it lacks some operations; else the CPU."""
    if torch.cuda.is_available():
        return "cuda"
    if torch.backends.mps.is_available():
        try:
            try_step(torch.device("mps"))
        except (RuntimeError, NotImplementedError, TypeError) as error:
            warn(f"A training step failed on MPS, so the CPU trains: {error}")
        else:
            return "mps"
    return "cpu"


def native_precision(device: str) -> Precision:
    """bf16 where the hardware computes in it. Emulated, it is slower than fp32."""
    if device.startswith("cuda"):
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_native = device == "cpu" and _cpu_has_bf16()
    return "bf16" if is_native else "fp32"


def _cpu_has_bf16() -> bool:
    if hasattr(torch.cpu, "get_capabilities"):
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    # Older releases of torch have no public way to ask.
    return torch.cpu._is_avx512_bf16_supported()


@contextmanager
def working_on(name: str) -> Iterator[torch.device]:
    """On CUDA, convolutions then repeat their results. Running out of memory becomes advice."""
    device = torch.device(name)
    try:
        with ExitStack() as stack:
            if device.type == "cuda":
                stack.enter_context(torch.cuda.device(device))
                stack.enter_context(torch.backends.cudnn.flags(enabled=True, deterministic=True))
            yield device
    except (RuntimeError, MemoryError) as error:
        # Only CUDA's allocator has an error of its own.
        words = ("out of memory", "can't allocate memory", "not enough memory", "ALLOC_FAILED")
        if not isinstance(error, MemoryError) and not any(word in str(error) for word in words):
            raise
        raise InputError(
            f"{name} ran out of memory. Lower --workers, batch_size or size, or set recompute=true for a timm encoder."
        ) from None
