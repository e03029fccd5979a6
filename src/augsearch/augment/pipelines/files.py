"""Pipelines that a command names: `FILE.py:NAME`, and the JSON or YAML that albumentations saves."""

import sys
import warnings
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import Any

import yaml

from augsearch.augment.pipelines.code import FILES_MODULE, keep_offline
from augsearch.console import warn
from augsearch.errors import InputError, unknown_name
from augsearch.generators import generators_kept
from augsearch.paths import expanded
from augsearch.policy.pipeline_files import parsed, python_file_and_name

_MOST_STEPS = 1000
_READ_OTHER_FILES = ("reference_images", "reference_data", "read_fn", "font_path")


def read_pipeline(source: str) -> Any:
    """The callable. Call it only with what the user named in this very command, since a .py file is run."""
    keep_offline()
    with generators_kept():
        if (named := python_file_and_name(source)) is not None:
            return _from_python(expanded(named[0]), named[1])
        return _from_albumentations(expanded(source))


def _from_python(path: Path, name: str) -> Any:
    if not name:
        raise InputError(f"Say which object of {path} is the pipeline, as in {path}:train_transform.")
    try:
        text = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the pipeline {path}: {error.strerror}. Check the path.") from None
    # The file's own name may be that of a module in use, and cached bytecode may be older than an edit.
    module = ModuleType(FILES_MODULE)
    module.__file__, folder = str(path.absolute()), str(path.absolute().parent)
    sys.modules[module.__name__] = module
    with ExitStack() as stack:
        stack.enter_context(redirect_stdout(sys.stderr))
        sys.path.insert(0, folder)
        stack.callback(sys.path.remove, folder)
        try:
            exec(compile(text, path, "exec"), vars(module))
        except (Exception, SystemExit) as error:
            raise InputError(
                f"Running {path} failed: {type(error).__name__}: {error}. It must run by itself, with any "
                'training and reading of arguments under `if __name__ == "__main__":`.'
            ) from None
    if name not in vars(module):
        callables = (
            key for key, each in vars(module).items() if callable(each) and not isinstance(each, type)
        )
        raise unknown_name(f"pipeline in {path.name}", name, callables)
    if not callable(found := vars(module)[name]):
        raise InputError(
            f"{name} in {path} is a {type(found).__name__}, which cannot be called on an image. Name a Compose or a "
            "function."
        )
    return found


def _from_albumentations(path: Path) -> Any:
    try:
        content = parsed(path)
    except OSError as error:
        raise InputError(f"Cannot read the pipeline {path}: {error.strerror}. Check the path.") from None
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        raise InputError(f"{path} is not a file that albumentations.save wrote: {error}") from None
    if not isinstance(content, dict) or "transform" not in content:
        raise InputError(
            f'{path} has no "transform", so albumentations.save did not write it. Check the path.'
        )
    try:
        import albumentations
    except ImportError:
        raise InputError(f"Reading {path} needs its library: pip install albumentations") from None

    steps = [content["transform"]]
    for step in steps:
        _check_step(step, path, albumentations)
        steps += step.get("transforms", [])
        if len(steps) > _MOST_STEPS:
            raise InputError(f"{path} has more than {_MOST_STEPS:,} steps, so it is no pipeline.")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            pipeline = albumentations.from_dict(content)
        except Exception as error:
            raise InputError(
                f"albumentations {albumentations.__version__} cannot read {path}: {error}\nSave it again with this "
                "version, or give it as FILE.py:NAME."
            ) from None
    # It passes over the arguments of other versions, and takes its defaults in their place.
    for message in dict.fromkeys(str(each.message) for each in caught if "not valid" in str(each.message)):
        warn(f"{path}: {message}, so albumentations {albumentations.__version__} leaves them out.")
    return pipeline


def _check_step(step: Any, path: Path, albumentations: ModuleType) -> None:
    """Only the library's own transforms, and none that would call a function or open another file."""
    full_name = step.get("__class_fullname__") if isinstance(step, dict) else None
    if not isinstance(full_name, str) or not isinstance(step.get("transforms", []), list):
        raise InputError(
            f"{path} holds a step that is no transform, so albumentations.save did not write it."
        )
    name = full_name.rpartition(".")[2]
    kind = getattr(albumentations, name, None)
    is_own = isinstance(kind, type) and issubclass(kind, albumentations.core.serialization.Serializable)
    is_named_so = full_name == name or full_name.startswith("albumentations.")
    if not (is_own and is_named_so) or name == "Lambda" or any(map(step.get, _READ_OTHER_FILES)):
        raise InputError(
            f"{path} holds the step {full_name!r:.80}, which needs code or files from outside albumentations. A saved "
            "pipeline never runs those: give it as FILE.py:NAME."
        )
    if step.pop("always_apply", False):
        step["p"] = 1
