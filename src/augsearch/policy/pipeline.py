"""A user's own pipeline, as it flows through entrants and trials. `augment/pipelines/` makes and runs it."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import Field

from augsearch.policy.schema import PIPELINE, TRANSLATION, Policy, View, digest_of

_DIGEST_LENGTH = 12


class Pipeline(Policy):
    """A policy whose trainings run the user's callable.

    Its `views` are the callable's translation into our operations, so `Policy(views=pipeline.views)` is a plain
    policy. Their counts and sizes are also those of the real views. It equals only a pipeline that trains alike.
    Stored, it is its translation, with `origin["pipeline"]` to say so: no code is ever stored.
    """

    code: Any = Field(exclude=True, repr=False)
    caller: Any = Field(default=None, exclude=True, repr=False)
    """None until it has been tried on the data."""
    identity: str = Field(exclude=True)
    """Of the code and of how it is called."""

    @classmethod
    def of(
        cls, views: Sequence[View], code: object, caller: object, identity: str, untranslated: Sequence[str]
    ) -> "Pipeline":
        digest = hashlib.sha256(identity.encode()).hexdigest()[:_DIGEST_LENGTH]
        origin: Any = {PIPELINE: {"digest": digest, "untranslated": list(untranslated)}}
        return cls(views=tuple(views), origin=origin, code=code, caller=caller, identity=identity)

    def __eq__(self, other: object) -> bool:
        return digest_of(self) == digest_of(other) if isinstance(other, Policy) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.identity)

    def _decisive(self) -> object:
        return [self.identity, [view.relative_size for view in self.views for _ in range(view.count)]]

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Any:
        """With other views it is a plain policy, since the code would not follow the change."""
        if update and "views" in update:
            return Policy(views=self.views).model_copy(update=update)
        return super().model_copy(update=update, deep=deep)

    def with_views(self, views: Sequence[View]) -> "Pipeline":
        """The same code, called for these counts and sizes, and with this translation."""
        return super().model_copy(update={"views": tuple(views)})


def as_translation(policy: Policy) -> Policy:
    """A stored pipeline that is given to a new run trains as its translation, so it must not pass for the code."""
    origin = {TRANSLATION if key == PIPELINE else key: value for key, value in policy.origin.items()}
    return Policy(views=policy.views, origin=origin)


def pace_of(policy: Policy) -> str:
    """What the name of a pace ends with. A pipeline is slower than any policy, so each is timed by itself."""
    return (
        f", under the pipeline {digest_of(policy)[:_DIGEST_LENGTH]}" if isinstance(policy, Pipeline) else ""
    )
