"""The settings and policies in a run's record, which any version may have written, as today's objects."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from augsearch.errors import InputError, invalid_fields, refuse_newer_format
from augsearch.policy.schema import FORMAT, Policy
from augsearch.runs.records import Result, RunRecord
from augsearch.settings.model import Settings, flattened, is_setting, settings_from

_BEFORE_THEY_EXISTED = {"balance_classes": False, "resize": "stretch", "leaks": "keep"}


def stored_settings(record: RunRecord) -> Settings:
    """A setting that the run lacks takes its default, and one that only a later version knows is passed over.

    If a new setting's default is not what earlier runs did, fill in their value here.
    """
    known = {key: value for key, value in flattened(record.settings).items() if is_setting(key)}
    try:
        return settings_from(_BEFORE_THEY_EXISTED | known)
    except ValidationError as error:
        fix = "If a later version wrote it, upgrade augsearch."
        raise InputError(f"{invalid_fields('A setting in run.json', error)}\n{fix}") from None


def cost_of(policy: Mapping[str, Any] | None) -> float | None:
    """`Policy.cost` of a stored policy, whose operations need not be known here. None for the untrained encoder."""
    if policy is None:
        return None
    return Policy.model_validate({"views": [view | {"stages": []} for view in policy["views"]]}).cost


def cost_of_row(result: Result, name: str) -> float | None:
    """None for a frozen encoder, also where the closed form gives it a policy that changes nothing."""
    return None if name in result.references else cost_of(result.policies.get(name))


def stored_policy(result: Result, name: str) -> Policy:
    what = f"The policy {name} of the run"
    refuse_newer_format(what, result.policies[name], FORMAT)
    try:
        return Policy.model_validate(result.policies[name])
    except ValidationError as error:
        # A run folder may come from anyone, so the modules that it names are never imported unasked.
        fix = (
            "If the run has operations of your own, register them first, or name their module with "
            "--set operation_modules=FILE."
        )
        raise InputError(f"{invalid_fields(what, error)}\n{fix}") from None
