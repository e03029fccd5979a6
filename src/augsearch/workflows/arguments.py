"""The arguments that the commands' functions share, as a source, settings and named policies."""

import os
from collections.abc import Collection, Mapping, Sized
from typing import TYPE_CHECKING, Any

from augsearch.console import note
from augsearch.data.source import Source
from augsearch.errors import InputError
from augsearch.paths import expanded
from augsearch.policy.schema import Policy
from augsearch.report.sentences import verdict_line
from augsearch.runs.anonymity import POLICY_OBJECT, unused_name
from augsearch.settings.loading import load_settings
from augsearch.settings.model import Settings

if TYPE_CHECKING:
    from augsearch.encoders.planning import OwnEncoder

PathLike = str | os.PathLike[str]
Data = Any
"""A path, a name, an array of images, or anything with a length and an index, such as a torch Dataset."""
PerImage = PathLike | Sized
"""For data in memory, an entry for each image."""


def source_of(
    data: Data,
    labels: PerImage | None = None,
    no_labels: bool = False,
    masks: PerImage | None = None,
    group_by: PerImage | None = None,
    test: Data | None = None,
) -> Source:
    """From the arguments that every command shares."""
    if not isinstance(data, str | os.PathLike):
        from augsearch.data.in_memory import source_in_cache

        return source_in_cache(data, labels, masks, group_by, test, no_labels=no_labels)

    def named(name: str, value: object) -> str | None:
        if value is not None and not isinstance(value, str | os.PathLike):
            raise InputError(
                f"With data on disk, {name} must be a path or a name too, got {type(value).__name__}."
            )
        return None if value is None else os.fspath(value)

    table, folder = (path and expanded(path) for path in (named("labels", labels), named("masks", masks)))
    return Source(
        os.fspath(data),
        table or None,
        no_labels,
        folder or None,
        named("group_by", group_by),
        named("test", test),
    )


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
