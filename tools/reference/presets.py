"""Every preset, from its file and its description."""

from fnmatch import fnmatch

from augsearch.methods.catalogue import method_names
from augsearch.policy.portfolio import PORTFOLIO, SUPERVISED_PORTFOLIO
from augsearch.policy.presets import PRESET_DESCRIPTIONS, preset_names
from augsearch.policy.schema import preset

GROUPS = {
    "plain": ("none", "crop"),
    "methods": (*method_names(), "simclr-half"),
    "supervised": ("trivial", "randaugment"),
    "portfolio": tuple(PORTFOLIO),
    "supervised_portfolio": tuple(SUPERVISED_PORTFOLIO),
    "dda": ("dda-*", "selfaugment-*", "surgical-manual"),
    "evolved": ("evolved-*",),
}


def facts():
    rest, groups = {name: _row(name) for name in preset_names()}, {}
    for group, patterns in GROUPS.items():
        groups[group] = [rest.pop(name) for each in patterns for name in list(rest) if fnmatch(name, each)]
    if rest:
        raise LookupError(f"Give {', '.join(rest)} a place in GROUPS of {__file__}.")
    return groups


def _row(name):
    policy = preset(name)
    return {
        "name": name,
        "description": PRESET_DESCRIPTIONS[name],
        "views": sum(view.count for view in policy.views),
        "source": policy.origin["source"],
        "note": policy.origin.get("note", ""),
        "lines": policy.describe(),
    }
