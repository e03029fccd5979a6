"""Which device trains, and at what precision."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch

from augsearch.errors import InputError
from augsearch.generators import generators_kept
from augsearch.settings.model import Precision


def check_device(name: str) -> str:
    available = ["cpu", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    available += ["cuda"] * torch.cuda.is_available() + ["mps"] * torch.backends.mps.is_available()
    if name not in available:
        raise InputError(
            f"This machine has no device {name!r}. Set device to one of: {', '.join(available)}."
        )
    return name


def best_device() -> str:
    """The best that torch offers. Only a try shows whether it can run a given training."""
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def native_precision(device: str) -> Precision:
    """bf16 where the hardware computes in it. Emulated, it is slower than fp32."""
    is_native = _gpu_has_bf16() if device.startswith("cuda") else device == "cpu" and _cpu_has_bf16()
    return "bf16" if is_native else "fp32"


def _gpu_has_bf16() -> bool:
    try:
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    except (RuntimeError, AssertionError, torch.cuda.DeferredCudaCallError):
        # CUDA cannot start. Trying a step on it will say why.
        return False


def _cpu_has_bf16() -> bool:
    if hasattr(torch.cpu, "get_capabilities"):
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    # Older releases of torch have no public way to ask.
    return torch.cpu._is_avx512_bf16_supported()


@contextmanager
def repeatable_convolutions() -> Iterator[None]:
    """`cudnn.flags` would also reset the caller's choice of TF32, and raises once `fp32_precision` has been set."""
    cudnn = torch.backends.cudnn
    before = cudnn.deterministic, cudnn.benchmark
    cudnn.deterministic, cudnn.benchmark = True, False
    try:
        yield
    finally:
        cudnn.deterministic, cudnn.benchmark = before


@contextmanager
def working_on(name: str) -> Iterator[torch.device]:
    """The caller's generators and flags are put back afterwards. Running out of memory becomes advice."""
    device = torch.device(name)
    try:
        with ExitStack() as stack:
            stack.enter_context(generators_kept(device))
            if device.type == "cuda":
                stack.enter_context(torch.cuda.device(device))
                stack.enter_context(repeatable_convolutions())
            yield device
    except (RuntimeError, MemoryError) as error:
        # Only CUDA's allocator has an error of its own.
        words = ("out of memory", "can't allocate memory", "not enough memory", "ALLOC_FAILED")
        if not isinstance(error, MemoryError) and not any(word in str(error) for word in words):
            raise
        raise InputError(
            f"{name} ran out of memory. Lower --workers, batch_size or size, or set recompute=true for a timm encoder."
        ) from None
