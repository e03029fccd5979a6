"""Import the modules in which users register their own operations."""

import importlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType

from augsearch.errors import InputError
from augsearch.paths import expanded

_loaded: set[str] = set()


def import_operations(name: str) -> None:
    """`name` is a .py file, with or without its suffix, or else an installed module."""
    import cloudpickle

    path = expanded(name if name.endswith(".py") else f"{name}.py")
    try:
        module = _from_file(path) if name.endswith(".py") or path.is_file() else importlib.import_module(name)
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"Cannot import operation_modules={name}: {type(error).__name__}: {error}. "
            "Name a .py file or a module that calls augsearch.register_operation."
        ) from None
    # A worker on another machine has no such file.
    cloudpickle.register_pickle_by_value(module)


def _from_file(path: Path) -> ModuleType:
    if path.stem in sys.modules.keys() - _loaded and not _is_file_of(sys.modules[path.stem], path):
        raise InputError(f"{path} has the name of a module that is in use. Rename it.")
    spec = importlib.util.spec_from_file_location(path.stem, path.absolute())
    assert spec is not None
    assert spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    sys.modules[path.stem] = module
    _loaded.add(path.stem)
    spec.loader.exec_module(module)
    return module


def _is_file_of(module: ModuleType, path: Path) -> bool:
    return Path(getattr(module, "__file__", None) or "").resolve() == path.resolve()
