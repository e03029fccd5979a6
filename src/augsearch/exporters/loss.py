"""The loss that comes with the export of a policy that a loop for two equal views cannot train on."""

import json
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import ValidationError

from augsearch.errors import invalid_fields
from augsearch.exporters.code import WIDTH, assignment
from augsearch.policy.rewrites import is_pair
from augsearch.policy.schema import Policy
from augsearch.settings.tuning import Tuning
from augsearch.sizes import Size


class _Form(NamedTuple):
    title: str
    learner: str
    """The template that defines `Learner`."""
    reads: tuple[str, ...]
    """Its settings, beside the projection's widths. Each becomes a constant of that name."""


_FORMS = {
    "byol": _Form("BYOL", "teacher_learner", ("predictor_width", "teacher_momentum")),
    "moco": _Form("MoCo", "teacher_learner", ("temperature", "teacher_momentum", "queue")),
    "nnclr": _Form("NNCLR", "learner", ("predictor_width", "temperature", "queue")),
    "simclr": _Form("SimCLR", "learner", ("temperature",)),
    "simsiam": _Form("SimSiam", "learner", ("predictor_width",)),
}
_IN_LIGHTLY = {"dino": "DINOLoss", "swav": "SwaVLoss"}
"""These were made for many views, so a loop for them needs nothing new."""
_USAGE = """\
    learner = Learner(encoder, width)  # The encoder gives `width` features of any view.
    optimiser = torch.optim.AdamW(learner.parameters())
    for views, *_ in loader:
        loss = learner(views)"""


def needs_loss(policy: Policy) -> bool:
    """Whether it has more than two views, views of several sizes, or several heads."""
    return sum(view.count for view in policy.views) > 1 and not is_pair(policy)


@dataclass(frozen=True)
class Loss:
    """A method's name, and its hyperparameters by their settings' names."""

    method: str
    hyperparameters: Mapping[str, object]

    @property
    def is_written_out(self) -> bool:
        return self.method in _FORMS

    def templates(self, *, channels_last: bool) -> tuple[str, ...]:
        if not self.is_written_out:
            return ()
        layout = ["channels_last"] if channels_last else []
        return tuple(f"losses/{n}" for n in ("shared", *layout, self.method, _FORMS[self.method].learner))

    def words(self, policy: Policy) -> str:
        """For the docstring. An indented line is code."""
        if form := _FORMS.get(self.method):
            return f"`Learner`, at the end, holds the projection heads and {form.title}'s loss.\n{_USAGE}"
        heads = " Give each entry of HEADS a projection head, and take the mean of their losses."
        said = "This file holds none."
        if self.method in _IN_LIGHTLY:
            said += f" Use lightly's {_IN_LIGHTLY[self.method]}, with the first two views as the large ones."
        return said + (heads if len(policy.heads) > 1 else "")

    def constants(self, policy: Policy, size: Size) -> str:
        form = _FORMS.get(self.method)
        if form is None and len(policy.heads) == 1:
            return ""
        lines = ["# For each projection head, the positions of the views that it compares.", "HEADS = {"]
        for name, positions in policy.heads.items():
            entry = f"{json.dumps(name)}: {positions},"
            lines += textwrap.wrap(entry, WIDTH, initial_indent=" " * 4, subsequent_indent=" " * 8)
        lines.append("}")
        if form is not None:
            sizes = (view.size(size) for view in policy.views for _ in range(view.count))
            lines += [
                "# Of each view. They say which views are of one size, and which are the largest.",
                assignment("PIXELS", tuple(h * w for h, w in sizes)),
            ]
            values = self._checked("hidden_width", "projection_width", *form.reads)
            lines += [f"{name.upper()} = {value!r}" for name, value in values.items()]
        return "\n".join(["", "", *lines, ""])

    def _checked(self, *names: str) -> dict[str, float]:
        """A run folder may come from anyone, and only numbers may reach the source."""
        try:
            tuning = Tuning.model_validate({name: self.hyperparameters[name] for name in names})
        except ValidationError as error:
            raise invalid_fields("A hyperparameter in run.json", error) from None
        return {name: getattr(tuning, name) for name in names}
