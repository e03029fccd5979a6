"""Every setting, from the pydantic models."""

import json
from typing import Literal, get_args, get_origin

from pydantic import BaseModel

from augsearch.settings.data import DataSettings
from augsearch.settings.model import settings_model
from augsearch.settings.tuning import Tuning

TEN = "budget init method encoder size epochs baseline exclude bounds views"
# Each word is a key, or the prefix of a section's keys.
GROUPS = {
    "The search": "strategy methods seed seeds operation_modules sampling parts",
    "Data": " ".join(DataSettings.model_fields),
    "Training": "normalise steps trial_steps trial_epochs batch_size per_method tensorboard "
    + " ".join(Tuning.model_fields),
    "Scoring": "protocol metric balance_classes probe_images label_fraction probe finetune segment",
    "The verdict": "verdict reference reference_size reference_labels",
    "The auto strategy": "auto",
    "The dda and selfaugment strategies": "dda",
    "The evolve and random strategies": "evolve",
    "Reports and pictures": "explain landscape preview",
    "Hardware": "device threads precision compile recompute trials_per_gpu inline checkpoint_every hang_timeout",
}


def facts():
    rest = dict(_rows(settings_model()))
    ten, groups = [rest.pop(key) for key in TEN.split()], {}
    for heading, words in GROUPS.items():
        keys = [key for word in words.split() for key in rest if key.partition(".")[0] == word]
        groups[heading] = [rest.pop(key) for key in keys]
    return {"ten": ten, "groups": groups | {"Other": list(rest.values())}}


def _rows(model, prefix=""):
    for name, field in model.model_fields.items():
        key, default = prefix + name, field.get_default(call_default_factory=True)
        if isinstance(default, BaseModel):
            yield from _rows(type(default), f"{key}.")
            continue
        shown = "" if default in (None, (), {}) else json.dumps(default).strip('"')
        choices = list(_choices(field.annotation))
        yield key, {"key": key, "default": shown, "choices": choices, "meaning": field.description}


def _choices(annotation):
    for each in get_args(annotation):
        yield from [each] if get_origin(annotation) is Literal else _choices(each)
