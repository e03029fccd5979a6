"""Small policies and spaces that the tests share."""

from augsearch.policy.operations import operation
from augsearch.policy.schema import Choice, Policy, Step, View
from augsearch.policy.space import build_space


def always(name, magnitude=None):
    """One whole view under one operation, at a constant magnitude."""
    step = Step(op=name, range=None if magnitude is None else (magnitude, magnitude))
    return Policy(views=[View(stages=[[Choice(p=1, ops=[step])]])])


def wide_step(name):
    """The operation over everything that a file may hold, or factors up to 3."""
    record = operation(name)
    low, high = (0, 3) if record.unit == "factor" else record.bounds
    return Step(op=name, range=(low, high) if record.has_magnitude else None)


def bare_space(size=(20, 28), **bounds):
    """The default RGB space over one uncropped view."""
    standard = Policy(views=[View()])
    return build_space(standard=standard, channels=3, grey=False, size=size, exclude=(), bounds=bounds)
