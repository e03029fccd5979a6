"""Combine a recipe, a settings file and overrides; each beats the one before it."""

import os
import tomllib
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from augsearch.errors import InputError, invalid_fields, unknown_name
from augsearch.paths import expanded
from augsearch.settings.model import (
    Settings,
    defaults,
    flattened,
    is_setting,
    is_switch,
    other_unit,
    settings_from,
)
from augsearch.settings.modules import import_operations
from augsearch.settings.recipe_files import RECIPES, recipe_names

MAX_CONFIG_BYTES = 1_000_000


def load_settings(
    recipe: str | None = None,
    config: str | os.PathLike[str] | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> Settings:
    combined: dict[str, Any] = {}
    for layer in (_read_recipe(recipe), _read_config(config), overrides or {}):
        values = flattened(layer)
        combined = {key: value for key, value in combined.items() if _rival(key) not in values}
        combined |= {
            key: os.fspath(value) if isinstance(value, os.PathLike) else value
            for key, value in values.items()
        }
    for key, value in combined.items():
        if not is_setting(key):
            raise unknown_name("setting", key, [*defaults(), "bounds.OPERATION", "per_method.METHOD.KEY"])
        # pydantic would read true as the number 1.
        if isinstance(value, bool) and not is_switch(key):
            raise InputError(f"The setting {key} is no switch, but got {value}. Give it a value.")
    try:
        settings = settings_from(combined)
    except ValidationError as error:
        raise invalid_fields("A setting", error) from None
    for module in settings.operation_modules:
        import_operations(module)
    return settings


def _rival(key: str) -> str | None:
    """The key that says the same in another way, so that a later layer's must displace this one."""
    return key.rpartition(".")[2] if key.startswith("per_method.") else other_unit(key)


def _read_recipe(name: str | None) -> dict[str, Any]:
    if name is None:
        return {}
    if name not in recipe_names():
        raise unknown_name("recipe", name, recipe_names())
    return tomllib.loads((RECIPES / f"{name}.toml").read_text(encoding="utf-8"))


def _read_config(config: str | os.PathLike[str] | None) -> dict[str, Any]:
    if config is None:
        return {}
    path = expanded(config)
    try:
        if path.stat().st_size > MAX_CONFIG_BYTES:
            raise InputError(f"{path} is larger than 1 MB, so it is no settings file. Check --config.")
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the settings file {path}: {error.strerror}. Check --config.") from None
    except UnicodeDecodeError:
        raise InputError(f"The settings file {path} is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"The settings file {path} is not valid TOML: {error}. "
            "Write one key = value on each line, with text in quotes, such as encoder = 'resnet18'."
        ) from None
