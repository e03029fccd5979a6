"""Finding formats and layouts, so that adding one edits no other file."""

import importlib
import pkgutil
from typing import Any


def collect(package: str, attribute: str) -> list[Any]:
    """`attribute` from each module of `package` that defines it."""
    folders = importlib.import_module(package).__path__
    modules = [importlib.import_module(f"{package}.{found.name}") for found in pkgutil.iter_modules(folders)]
    return [getattr(module, attribute) for module in modules if hasattr(module, attribute)]
