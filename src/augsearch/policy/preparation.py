"""The steps of a policy that prepare images and do not augment them, so that test images need them too."""

from augsearch.policy.operations import operation
from augsearch.policy.schema import Choice, Step, View

_PREPARING = ("grey", "equalize", "autocontrast", "clahe")


def preparation(view: View) -> tuple[Step, ...]:
    """Those that every training image gets, at the middle of their range. A classifier never sees an image without."""
    certain = (step for stage in view.stages for choice in stage if choice.p == 1 for step in choice.ops)
    return tuple(
        Step(op=step.op, range=step.range and (sum(step.range) / 2,) * 2)
        for step in certain
        if step.op in _PREPARING and not operation(step.op).is_own
    )


def validation_view(view: View) -> View:
    """The whole image, as a classifier that was trained on `view` is to be shown it."""
    steps = preparation(view)
    return View(stages=((Choice(p=1, ops=steps),),) if steps else ())
