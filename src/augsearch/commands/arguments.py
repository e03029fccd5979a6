"""The arguments that the commands' functions share, as settings and named policies."""

import os
from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Any

from augsearch.console import note
from augsearch.errors import InputError
from augsearch.paths import PathLike
from augsearch.policy.pipeline import as_translation
from augsearch.policy.pipeline_files import names_pipeline
from augsearch.policy.schema import Policy
from augsearch.report.sentences import verdict_line
from augsearch.runs.anonymity import PIPELINE_OBJECT, POLICY_OBJECT, unused_name
from augsearch.settings.loading import load_settings
from augsearch.settings.model import Settings

if TYPE_CHECKING:
    from augsearch.encoders.planning import OwnEncoder

GivenPolicy = Policy | PathLike | Callable[..., Any]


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


def named_policy(policy: GivenPolicy, taken: Collection[str] = ()) -> tuple[str, Policy]:
    """A policy with its name: as it was given, and not one that is `taken`. A search's comes with its verdict.

    A pipeline is read here, and nowhere else. It still needs `Session.tried`.
    """
    if isinstance(policy, Policy):
        return unused_name(POLICY_OBJECT, taken), as_translation(policy)
    if not isinstance(policy, str | os.PathLike) or names_pipeline(os.fspath(policy)):
        return _named_pipeline(policy, taken)
    name, loaded = os.fspath(policy), as_translation(Policy.load(policy))
    if line := verdict_line(policy):
        note(f"{name}: {line}")
    return unused_name(name, taken), loaded


def _named_pipeline(given: object, taken: Collection[str]) -> tuple[str, Policy]:
    from augsearch.augment.pipelines.files import read_pipeline
    from augsearch.augment.pipelines.trying import untried

    if isinstance(given, str | os.PathLike):
        return unused_name(os.fspath(given), taken), untried(read_pipeline(os.fspath(given)))
    if not callable(given):
        raise InputError(
            f"A policy must be a Policy, a path, a preset's name or a pipeline that can be called on an image, got "
            f"a {type(given).__name__}."
        )
    return unused_name(PIPELINE_OBJECT, taken), untried(given)
