"""The arguments that the commands' functions share, as settings and named policies."""

import os
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

from augsearch.console import note
from augsearch.paths import PathLike
from augsearch.policy.schema import Policy
from augsearch.report.sentences import verdict_line
from augsearch.runs.anonymity import POLICY_OBJECT, unused_name
from augsearch.settings.loading import load_settings
from augsearch.settings.model import Settings

if TYPE_CHECKING:
    from augsearch.encoders.planning import OwnEncoder


def settings_of(
    recipe: str | None,
    config: PathLike | None,
    overrides: Mapping[str, Any] | None,
    encoder: "str | OwnEncoder | None" = None,
    **options: object,
) -> "tuple[Settings, OwnEncoder | None]":
    """The settings, in which an option that was given wins; and the user's own encoder, which is no setting."""
    values = dict(overrides or {})
    values |= {key: value for key, value in (options | {"encoder": encoder}).items() if value is not None}
    own = values.pop("encoder") if callable(values.get("encoder")) else None
    return load_settings(recipe, config, values), own


def named_policy(policy: Policy | PathLike, taken: Collection[str] = ()) -> tuple[str, Policy]:
    """A policy with its name: as it was given, and not one that is `taken`. A search's comes with its verdict."""
    if isinstance(policy, Policy):
        return unused_name(POLICY_OBJECT, taken), policy
    name, loaded = os.fspath(policy), Policy.load(policy)
    if line := verdict_line(policy):
        note(f"{name}: {line}")
    return unused_name(name, taken), loaded
