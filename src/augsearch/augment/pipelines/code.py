"""A user's callable: what decides its results, which generators it holds, and how it reaches a worker."""

import functools
import hashlib
import os
import random
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np
import torch

from augsearch.errors import InputError
from augsearch.generators import generators_kept, seed_generators

_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random, torch.Generator)
_PLAIN = (type(None), type(...), bool, int, float, complex, str, bytes)
FILES_MODULE = "_augsearch_pipeline"
"""The name under which a `FILE.py` runs."""
_LIBRARIES = ("augsearch", "albumentations", "kornia", "lightly", "numpy", "torch", "torchvision")
"""Wherever they are installed."""
_PASSED_OVER = {
    "albumentations": ("params", "seed", "_base_seed", "_key2func"),
    "kornia": ("_params", "_transform_matri", "_lazy_matrix", "_output_image", "input_dtype"),
}
"""How attributes begin that decide no result: they hold the draws of the last call, a seed that ours replaces, or
a table whose order differs from one process to the next."""
_ABOUT_A_CLASS = (
    *("__module__", "__dict__", "__weakref__", "__doc__", "__firstlineno__", "__slotnames__", "_abc_impl"),
    *("__annotations__", "__dataclass_fields__", "__dataclass_params__"),
)


def keep_offline() -> None:
    """Importing albumentations would otherwise ask PyPI for its newest version."""
    os.environ.setdefault("NO_ALBUMENTATIONS_UPDATE", "1")


def library_of(value: object) -> str:
    return type(value).__module__.partition(".")[0]


class Code:
    """The callable itself in the process that was given it, and a copy in each worker.

    Attributes:
        function: The callable.
        digest: Of its values and of the user's code that it reaches. Paths and comments are no part of it.
    """

    def __init__(self, function: Any, pickled: bytes | None = None) -> None:
        walk = _Walk()
        self.function, self.digest = function, walk.digest(function)
        self._generators = walk.generators
        self._pickled = pickled or _by_value(function, walk.modules)

    def __reduce__(self) -> tuple[Any, ...]:
        return _in_worker, (self._pickled,)

    @contextmanager
    def generators_kept(self) -> Iterator[None]:
        """Put back the global generators and the callable's own."""
        states = [_state_of(each) for each in self._generators]
        try:
            with generators_kept():
                yield
        finally:
            for generator, state in zip(self._generators, states, strict=True):
                _set_state(generator, state)

    def seed(self, *entropy: int) -> None:
        first, *own = np.random.SeedSequence(entropy).generate_state(1 + len(self._generators)).tolist()
        seed_generators(first)
        for generator, seed in zip(self._generators, own, strict=True):
            if isinstance(generator, np.random.Generator):
                generator.bit_generator.state = type(generator.bit_generator)(seed).state
            elif isinstance(generator, torch.Generator):
                generator.manual_seed(seed)
            else:
                generator.seed(seed)


@functools.lru_cache(maxsize=8)
def _in_worker(pickled: bytes) -> Code:
    keep_offline()
    code = Code(cloudpickle.loads(pickled), pickled)
    # Each worker has its share of the cores, and OpenCV would take them all.
    if opencv := sys.modules.get("cv2"):
        opencv.setNumThreads(1)
    return code


def _state_of(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    return generator.getstate() if isinstance(generator, random.Random) else generator.get_state()


def _set_state(generator: Any, state: Any) -> None:
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = state
    elif isinstance(generator, random.Random):
        generator.setstate(state)
    else:
        generator.set_state(state)


def _by_value(function: object, modules: set[str]) -> bytes:
    """With the user's modules in it, so that a worker needs none of their files and sees no later edit."""
    with ExitStack() as stack:
        for name in (modules & sys.modules.keys()) - cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[name])
            stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        try:
            return bytes(cloudpickle.dumps(function))
        except Exception as error:
            raise InputError(
                f"The pipeline cannot be sent to a worker: {error}. Create that object inside the function that "
                "uses it."
            ) from None


def _is_users(name: str | None) -> bool:
    """Whether the module of this name is the user's own, and may change from one command to the next."""
    if name is None or name not in sys.modules or name in ("__main__", FILES_MODULE):
        return True
    if (package := name.partition(".")[0]) in _LIBRARIES or package in sys.stdlib_module_names:
        return False
    file = Path(getattr(sys.modules[name], "__file__", None) or "")
    return file.suffix == ".py" and {"site-packages", "dist-packages"}.isdisjoint(file.parts)


class _Walk:
    """Goes through all that a value reaches, as pickling would. A pickle itself changes with paths and calls."""

    def __init__(self) -> None:
        self.generators: list[Any] = []
        self.modules: set[str] = set()
        # It holds the values too, or the id of a temporary one would be used again.
        self._seen: dict[int, tuple[object, str]] = {}

    def digest(self, value: Any) -> str:
        if type(value) in _PLAIN:
            return repr(value)
        if id(value) not in self._seen:
            self._seen[id(value)] = value, "itself"
            text = "\n".join([type(value).__qualname__, *map(self.digest, self._parts(value))])
            self._seen[id(value)] = value, hashlib.sha256(text.encode(errors="replace")).hexdigest()
        return self._seen[id(value)][1]

    def _parts(self, value: Any) -> list[Any]:
        if isinstance(value, _GENERATORS):
            self.generators += [] if isinstance(value, random.SystemRandom) else [value]
            return []
        if isinstance(value, torch.Tensor):
            values = value.detach().cpu()
            return [(values.double() if values.is_floating_point() else values).numpy()]
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return [value.dtype.str, value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
        if type(value) in (list, tuple):
            return list(value)
        if isinstance(value, set | frozenset):
            return sorted(map(self.digest, value))
        if isinstance(value, Mapping) and library_of(value) in ("builtins", "collections"):
            return list(value.items())
        if isinstance(value, ModuleType):
            self.modules |= {value.__name__} if _is_users(value.__name__) else set()
            return [value.__name__]
        if isinstance(value, CodeType):
            return [value.co_code, value.co_consts, value.co_names, value.co_argcount]
        if isinstance(value, staticmethod | classmethod):
            return [value.__func__]
        if isinstance(value, property):
            return [value.fget]
        if isinstance(value, functools.cached_property):
            return [value.func]
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, type):
            return self._class(value)
        return self._instance(value)

    def _function(self, function: FunctionType) -> list[Any]:
        cells = [_content(cell) for cell in function.__closure__ or ()]
        if not _is_users(function.__module__):
            return [function.__module__, function.__qualname__, cells if "<" in function.__qualname__ else []]
        self.modules.add(function.__module__)
        names = sorted(_names_in(function.__code__) - {"__file__", "__name__"})
        named = [function.__globals__[name] for name in names if name in function.__globals__]
        modules = [each for each in (*named, *cells) if isinstance(each, ModuleType)]
        for module in modules:
            if _is_users(module.__name__):
                members = [vars(module)[name] for name in names if name in vars(module)]
                named += members
                modules += [each for each in members if isinstance(each, ModuleType) and each not in modules]
        return [function.__code__, function.__defaults__, function.__kwdefaults__, cells, named]

    def _class(self, kind: type) -> list[Any]:
        if not _is_users(kind.__module__):
            return [kind.__module__, kind.__qualname__]
        self.modules.add(kind.__module__)
        own = {name: each for name, each in vars(kind).items() if name not in _ABOUT_A_CLASS}
        return [kind.__qualname__, kind.__bases__, sorted(own.items())]

    def _instance(self, value: Any) -> list[Any]:
        libraries = {each.__module__.partition(".")[0] for each in type(value).__mro__}
        if passed_over := tuple(name for each in libraries for name in _PASSED_OVER.get(each, ())):
            own = getattr(value, "__dict__", {}).items()
            return [type(value), sorted(pair for pair in own if not pair[0].startswith(passed_over))]
        try:
            reduced = value.__reduce_ex__(4)
        except Exception:
            # Pickling says what is wrong, unless cloudpickle knows a way.
            return [type(value)]
        if isinstance(reduced, str):
            return [reduced, getattr(value, "__wrapped__", None)]
        return [list(each) if isinstance(each, Iterator) else each for each in reduced]


def _content(cell: Any) -> object:
    try:
        return cell.cell_contents
    except ValueError:
        return None


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)
