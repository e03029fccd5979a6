"""The policy that a finished search hands on."""

from collections.abc import Mapping
from typing import Any

from augsearch.policy.rewrites import with_origin
from augsearch.policy.schema import Policy
from augsearch.runs.records import FOUND

CHOSEN_BY = "chosen_by"


def handed_on(policies: Mapping[str, dict[str, Any]], name: str, method: str) -> Policy:
    """The recommended row's policy. A baseline's says that the test chose it."""
    policy = Policy.model_validate(policies[name])
    return (
        policy if name == FOUND else with_origin(policy, method=method, baseline=name, **{CHOSEN_BY: "test"})
    )
