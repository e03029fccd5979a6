"""Which methods there are, and which views each can take. It imports no torch, so `--help` and `export` can ask."""

from dataclasses import dataclass

from augsearch.errors import unknown_name
from augsearch.policy.view_counts import ONE_VIEW, ViewCounts


@dataclass(frozen=True)
class MethodViews:
    """The views of one method, which may have any sizes.

    Attributes:
        kept: A user's policy with this many views trains as it is. Any other is laid over the method's preset.
        accepted: The numbers of views that the method's loss can take. Training refuses any other.
    """

    kept: ViewCounts
    accepted: ViewCounts


_ANY = MethodViews(kept=ViewCounts(2), accepted=ViewCounts(2))
_MULTI_CROP = MethodViews(kept=ViewCounts(3), accepted=ViewCounts(2))

CLOSED_FORM = "closed-form"
"""The method without gradient steps."""
SUPERVISED = "supervised"
"""The method that trains on one view, with the labels."""

# Each other name is also that of a module here, of the class in it (in any case), and of a preset.
_VIEWS = {
    "byol": _ANY,
    CLOSED_FORM: MethodViews(kept=ViewCounts(1), accepted=ViewCounts(1)),
    "dino": _MULTI_CROP,
    "moco": _ANY,
    "nnclr": _ANY,
    "simclr": _ANY,
    "simsiam": _ANY,
    SUPERVISED: MethodViews(kept=ONE_VIEW, accepted=ONE_VIEW),
    "swav": _MULTI_CROP,
}


def method_names() -> list[str]:
    return sorted(_VIEWS)


def gradient_method(name: str) -> str:
    """The method whose loss the gradient steps of `name` follow."""
    return "simclr" if name == CLOSED_FORM else name


def standard_preset(name: str) -> str:
    """What people train with under this method when they do not search."""
    return "trivial" if name == SUPERVISED else gradient_method(name)


def baseline_presets(name: str) -> tuple[str, ...]:
    """Those that a verdict shows. It is against the first, unless the user gives a baseline."""
    return standard_preset(name), "crop", *(("randaugment", "none") if name == SUPERVISED else ())


def method_views(name: str) -> MethodViews:
    if name not in _VIEWS:
        raise unknown_name("method", name, method_names())
    return _VIEWS[name]
