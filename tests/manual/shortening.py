"""augsearch's functions, cut down to a few steps of a tiny network. The commands call the same functions."""

import hashlib
import shutil
from pathlib import Path

import timm

import augsearch
from augsearch.settings.loading import load_settings

TINY_WEIGHTS = "test_resnet.r160_in1k"
_DOWNSTREAM = {"finetune.steps": 2, "segment.steps": 2, "probe.steps": 2}
_TRAINING = {
    "inline": True,
    "steps": 2,
    "size": 16,
    "batch_size": 8,
    "device": "cpu",
    "threads": 1,
    **_DOWNSTREAM,
}
_SEARCH = {
    "parts": False,
    "auto.rounds": 0,
    "auto.design_rounds": 0,
    "evolve.population": 3,
    "evolve.generations": 0,
    "evolve.finalists": 1,
    "evolve.finalist_seeds": 1,
}
SHORT = {
    "search": _TRAINING | _SEARCH,
    "compare": _TRAINING | {"seeds": 2},
    "pretrain": _TRAINING,
    "evaluate": _TRAINING,
    "features": {"size": 16},
    "explain": {"inline": True, "explain.features": False, "explain.landscapes": False},
    "select": {"init": TINY_WEIGHTS, "size": 16},
}
MAKE_RUNS = ("search", "compare", "pretrain")
_NETWORKS = {"encoder", "init", "reference"}
_LENGTHS = {"budget", "epochs", "steps", "trial_epochs", "trial_steps", "seeds", "size"}


def shortened(name, store):
    """`store` keeps each run, so that a page that repeats another's finds it finished."""
    function = getattr(augsearch, name)

    def call(*arguments, settings=None, **options):
        options = {key: value for key, value in options.items() if value is not None and value is not False}
        given = dict(settings or {}) | {
            key: options.pop(key) for key in ("budget", "seeds") if key in options
        }
        # What is about to be replaced must still be valid.
        load_settings(overrides=given)
        settings = {key: _tiny(key, value) for key, value in given.items() if _last(key) not in _LENGTHS}
        if name == "search" and str(arguments[0]) == "demo" and {*settings, *options} <= {"inline", "out"}:
            # The settings below would otherwise turn off the demo's own task.
            settings["views"] = load_settings("demo").views
        settings |= SHORT[name] | ({"sample": 60} if str(arguments[0]) == "demo" else {})
        if name in ("evaluate", "features"):
            arguments = arguments[0], _tiny("encoder", options.pop("encoder", None) or arguments[1])
        elif "encoder" in options:
            options["encoder"] = _tiny("encoder", options["encoder"])
        if name not in MAKE_RUNS:
            return function(*arguments, settings=settings, **options)
        if name != "pretrain":
            settings.setdefault("reference", "none")
        out = options.pop("out", None)
        key = repr((name, arguments, sorted(settings.items()), sorted(options.items())))
        folder = store / hashlib.sha256(key.encode()).hexdigest()[:12]
        run = function(*arguments, settings=settings, out=folder, **options)
        if out is None:
            return run
        shutil.rmtree(out, ignore_errors=True)
        return augsearch.Run(shutil.copytree(folder, out))

    return call


def _last(key):
    return key.rpartition(".")[2]


def _tiny(key, value):
    if isinstance(value, list) and key == "reference":
        return TINY_WEIGHTS
    if _last(key) not in _NETWORKS or not isinstance(value, str) or Path(value).exists():
        return value
    if value in timm.list_pretrained() or ("/" in value and not value.startswith("runs/")):
        return TINY_WEIGHTS
    return "small" if value in timm.list_models() else value
