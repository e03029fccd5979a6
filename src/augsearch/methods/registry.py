"""Methods by name, and their hyperparameters. A method's standard policy is the preset of the same name."""

import importlib
import math

from augsearch.errors import unknown_name
from augsearch.methods.base import Method
from augsearch.methods.catalogue import CLOSED_FORM, SUPERVISED, gradient_method, method_names
from augsearch.methods.defaults import SHARED_DEFAULTS
from augsearch.settings.model import Settings
from augsearch.settings.tuning import Hyperparameters, Tuning

_TIMM_RATE_FACTOR = 1 / 3


def _class_in(name: str) -> type[Method]:
    """The one that bears its module's name, in any case."""
    members = vars(importlib.import_module(f"augsearch.methods.{name}"))
    found: type[Method] = next(member for key, member in members.items() if key.lower() == name)
    return found


METHODS = {name: _class_in(name) for name in method_names() if name not in (CLOSED_FORM, SUPERVISED)}


def method_class(name: str) -> type[Method]:
    if name not in method_names():
        raise unknown_name("method", name, method_names())
    return METHODS[gradient_method(name)]


def users_tuning(method: str, settings: Settings) -> dict[str, object]:
    return settings.chosen() | settings.per_method.get(method, Tuning()).chosen()


def hyperparameters(
    method: str, settings: Settings, *, encoder: str, images: int, rate_share: float = 1
) -> Hyperparameters:
    """The user's tuning over the method's defaults, which follow the encoder and the size of the data.

    Args:
        method: The method's name.
        settings: They give the user's tuning and the batch size.
        encoder: The architecture's name, as in the plan.
        images: How many images are trained on. The default queue holds at most half as many.
        rate_share: Scales the default learning rate, and never one that the user gives.
    """
    own = Tuning() if method == SUPERVISED else method_class(method).defaults
    defaults = SHARED_DEFAULTS.model_copy(update=own.chosen())
    chosen = users_tuning(method, settings)
    match chosen.get("optimiser", defaults.optimiser):
        case "sgd" | "nesterov":
            rate = 0.06
        case "lars":
            rate = 0.075 * math.sqrt(settings.batch_size)
        case _:
            rate = defaults.learning_rate * (1 if encoder == "small" else _TIMM_RATE_FACTOR)
    sized = {"learning_rate": rate * rate_share, "queue": max(2, min(defaults.queue, images // 2))}
    return defaults.model_copy(update=sized | chosen)
