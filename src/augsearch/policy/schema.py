"""The policy file. docs/policy-format.md defines what each field does to pixels."""

import hashlib
import html
import json
import os
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue, ValidationError, model_validator

from augsearch.console import warn
from augsearch.errors import InputError, invalid_fields, refuse_newer_format, unknown_name
from augsearch.files import write_atomically
from augsearch.paths import expanded
from augsearch.policy.operations import operation
from augsearch.policy.pipeline_files import names_pipeline
from augsearch.policy.presets import PRESET_FOLDER, preset_names
from augsearch.policy.words import describe_views, positions_by_head

FORMAT = 2
ALL = "all"
"""The head of a view that names none."""
PIPELINE, TRANSLATION = "pipeline", "translation_of"
"""Keys of an origin. With the first, a user's pipeline was trained. With the second, only its translation was."""
LARGEST_FILE = 1_000_000
_LINE_WIDTH = 110
_WHAT_TO_GIVE = "Give a policy's JSON file, a run folder or a preset's name."


def _rising(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] > ends[1]:
        raise ValueError("the lower end must come first")
    return ends


def _each_once(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(sorted(set(names)))


_Share = Annotated[float, Field(gt=0, le=1)]
_HeadName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_-]{0,23}$")]
_Ratio = Annotated[float, Field(ge=0.01, le=100)]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Step(_Part):
    """One operation, whose magnitude each image draws uniformly from `range`."""

    op: str
    range: Annotated[tuple[float, float], AfterValidator(_rising)] | None = None
    random_sign: bool = False

    @model_validator(mode="after")
    def _fits_its_operation(self) -> Self:
        record = operation(self.op)
        lowest, highest = record.bounds
        limits = f"from {lowest:g} to {highest:g} ({record.unit})"
        if not record.has_magnitude:
            if self.range is not None or self.random_sign:
                raise ValueError(f"{self.op} has no magnitude: remove its range and random_sign")
        elif self.range is None:
            raise ValueError(f'{self.op} needs "range": [low, high], {limits}')
        elif self.range[0] < lowest or self.range[1] > highest:
            raise ValueError(f"{self.op} takes magnitudes {limits}, got {list(self.range)}")
        elif self.random_sign and (-self.range[1] < lowest or -self.range[0] > highest):
            raise ValueError(f"{self.op} takes magnitudes {limits}, which random_sign would leave: remove it")
        return self


class Choice(_Part):
    """Operations applied together with probability `p`: in order, or in an order that each image draws."""

    p: float = Field(ge=0, le=1)
    ops: tuple[Step, ...]
    shuffle: bool = False


def _at_most_certain(choices: tuple[Choice, ...]) -> tuple[Choice, ...]:
    total = sum(choice.p for choice in choices)
    if total > 1 + 1e-6:
        raise ValueError(
            f"a stage picks at most one choice, but its probabilities add up to {total:g}: "
            "lower them, or give independent choices a stage each"
        )
    return choices


Stage = Annotated[tuple[Choice, ...], AfterValidator(_at_most_certain)]
"""Each image takes at most one of the choices. Leftover probability means "do nothing"."""


class Crop(_Part):
    """A random box with `scale` of the image's area and `ratio` of width to height."""

    scale: Annotated[tuple[_Share, _Share], AfterValidator(_rising)] = (0.08, 1.0)
    ratio: Annotated[tuple[_Ratio, _Ratio], AfterValidator(_rising)] = (3 / 4, 4 / 3)
    relative_ratio: bool = False
    """Whether `ratio` multiplies the output's own width over height. Square outputs see no difference."""


class View(_Part):
    """`count` views, each cropped, resized to `relative_size` of the run's size, then augmented."""

    count: int = Field(default=1, ge=1, le=64)
    relative_size: float = Field(default=1.0, gt=0, le=8)
    crop: Crop | None = None
    stages: tuple[Stage, ...] = ()
    heads: Annotated[tuple[_HeadName, ...], AfterValidator(_each_once), Field(min_length=1, max_length=8)] = (
        ALL,
    )
    """The projection heads that use these views. Each head compares the views that name it."""

    def size(self, full_size: tuple[int, int]) -> tuple[int, int]:
        height, width = (max(1, round(side * self.relative_size)) for side in full_size)
        return height, width


class Policy(_Part):
    """How an image becomes the views that a self-supervised method compares.

    A policy cannot be changed. Two are equal if their views are. Most come from `Policy.load` or from a search,
    and `Augmenter` applies one to images.

    Args:
        views: One entry for each kind of view, large ones first, as a policy file holds them: a dict with the
            keys `count`, `relative_size`, `crop`, `stages` and `heads`. The manual's policy format defines them.
        origin: Where the policy came from, as JSON values. It changes no pixel.
        format: The version of the file format. A policy is saved in the lowest that can hold it.
        own_operations: The names of built-in operations by which this policy means operations of your own. They
            must be registered. Saving fills it in.

    Example:
        >>> flip = {"p": 0.5, "ops": [{"op": "flip_x"}]}
        >>> policy = augsearch.Policy(views=[{"count": 2, "crop": {"scale": [0.3, 1]}, "stages": [[flip]]}])
        >>> policy.describe()
        ['2 views cropped to 30 to 100% of the image', '  50%: flip left to right']
    """

    format: Literal[1, 2] = 1
    views: tuple[View, ...]
    origin: dict[str, JsonValue] = Field(default_factory=dict)
    """Provenance. It changes no behaviour and no hash."""
    own_operations: tuple[str, ...] = Field(default=(), exclude=True, repr=False)

    @model_validator(mode="after")
    def _keeps_its_meaning(self) -> Self:
        """A user's operation that is not registered must not become the built-in one of its name."""
        built_in = _optional_built_ins(self)
        is_format_1 = self.format == 1 and "format" in self.model_fields_set
        if unregistered := sorted(built_in if is_format_1 else built_in.intersection(self.own_operations)):
            other = 'set "format" to 2' if is_format_1 else 'take it out of "own_operations"'
            raise ValueError(
                f"{unregistered[0]!r} is an operation of your own here: add --set operation_modules=FILE.py, or "
                f"register it first. For the built-in one, {other}"
            )
        if built_in:
            object.__setattr__(self, "format", 2)
        return self

    @model_validator(mode="after")
    def _has_views_to_compare(self) -> Self:
        if not self.views:
            raise ValueError("views needs at least one entry")
        if not names_heads(self):
            return self
        if self.format == 1 and "format" in self.model_fields_set:
            raise ValueError('format 1 has no heads: set "format" to 2')
        for name, positions in self.heads.items():
            if len(positions) < 2:
                raise ValueError(
                    f"the head {name!r} has one view, and needs two to compare: name it in another"
                )
        object.__setattr__(self, "format", 2)
        return self

    @property
    def heads(self) -> dict[str, tuple[int, ...]]:
        """Which views each projection head compares.

        Returns:
            By each head's name, the positions of its views in the list of all views.

        Example:
            >>> augsearch.Policy(views=[{"count": 2, "heads": ["all", "colour"]}, {"count": 1}]).heads
            {'all': (0, 1, 2), 'colour': (0, 1)}
        """
        return positions_by_head(self.views)

    @property
    def cost(self) -> float:
        """The pixels that one image gives a training step.

        Returns:
            Their number, counted in full-size views.

        Example:
            >>> augsearch.Policy(views=[{"count": 1}, {"count": 4, "relative_size": 0.5}]).cost
            2.0
        """
        return sum(view.count * view.relative_size**2 for view in self.views)

    def __eq__(self, other: object) -> bool:
        return self.views == other.views if isinstance(other, Policy) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.views)

    def _decisive(self) -> object:
        return self.model_dump(mode="json", exclude={"origin", "format"}, exclude_defaults=True)

    @classmethod
    def load(cls, source: str | os.PathLike[str]) -> Self:
        """Read a policy file, a run folder's policy, or a preset. Loading never imports code.

        Args:
            source: The path of a policy file or of a finished run's folder, or a preset's name. An existing
                path wins over a name.

        Returns:
            The policy.

        Raises:
            InputError: There is no such file or preset, or the file is not a valid policy.

        Example:
            >>> [view.count for view in augsearch.Policy.load("swav").views]
            [2, 6]
        """
        path = expanded(source)
        if names_pipeline(os.fspath(source)):
            raise InputError(
                f"{path} names a pipeline, which only search, compare, pretrain and preview run. {_WHAT_TO_GIVE}"
            )
        try:
            path = _locate(path, os.fspath(source))
            with path.open("rb") as file:
                text = file.read(LARGEST_FILE + 1)
        except OSError as error:
            raise InputError(f"Cannot read the policy {path}: {error.strerror}. {_WHAT_TO_GIVE}") from error
        if len(text) > LARGEST_FILE:
            raise InputError(f"{path} is no policy: it is over {LARGEST_FILE:,} bytes. {_WHAT_TO_GIVE}")
        try:
            content = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"The policy {path} is not valid JSON: {error}. {_WHAT_TO_GIVE}") from error
        refuse_newer_format(f"The policy {path}", content, FORMAT)
        try:
            policy = cls.model_validate(content)
        except ValidationError as error:
            raise invalid_fields(f"The policy {path}", error) from None
        if PIPELINE in policy.origin:
            warn(
                f"{path} is only a translation of the pipeline that its run trained. To get what was measured, "
                "use the pipeline itself."
            )
        return policy

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the policy as JSON. The file arrives whole or not at all.

        Args:
            path: The file to write, which is replaced if it exists. Missing folders are made.

        Example:
            >>> policy = augsearch.Policy.load("simclr")
            >>> policy.save("policies/mine.json")
            >>> augsearch.Policy.load("policies/mine.json") == policy
            True
        """
        text = _layout(as_json(self))
        target = expanded(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(target, text + "\n")

    def describe(self) -> list[str]:
        """The policy in plain words.

        Returns:
            A line for each kind of view, followed by an indented line for each of its choices. If the
            policy names heads, the last lines say which views each compares.

        Example:
            >>> for line in augsearch.Policy.load("crop").describe():
            ...     print(line)
            2 views cropped to 8 to 100% of the image
              50%: flip left to right
        """
        heading = (
            ["A translation of your pipeline, which itself was trained:"] if PIPELINE in self.origin else []
        )
        return heading + describe_views(self.views)

    def _repr_html_(self) -> str:
        return "<pre>{}</pre>".format(html.escape("\n".join(self.describe())))


def as_json(policy: Policy) -> dict[str, Any]:
    """What a policy file holds. A run folder stores its policies in the same form."""
    has_heads = names_heads(policy)
    views = [
        view.model_dump(mode="json", exclude=set() if has_heads else {"heads"})
        | {"stages": [[c.model_dump(mode="json", exclude_defaults=True) for c in s] for s in view.stages]}
        for view in policy.views
    ]
    if not (has_heads or _optional_built_ins(policy)):
        return {"format": 1, "views": views, "origin": policy.origin}
    own = sorted(name for name in operations_in(policy) if operation(name).replaces_a_built_in)
    return {"format": 2, "views": views, "origin": policy.origin} | ({"own_operations": own} if own else {})


def _optional_built_ins(policy: Policy) -> set[str]:
    """Format 1 has none of these: there, their names are those of users' operations."""
    return {name for name in operations_in(policy) if operation(name).replaceable}


def names_heads(policy: Policy) -> bool:
    return any(view.heads != (ALL,) for view in policy.views)


def operations_in(policy: Policy) -> set[str]:
    return {
        step.op for view in policy.views for stage in view.stages for choice in stage for step in choice.ops
    }


def digest_of(policy: Policy) -> str:
    """A hash of everything that decides a training, the same in every process."""
    return hashlib.sha256(json.dumps(policy._decisive(), sort_keys=True).encode()).hexdigest()


def preset(name: str) -> Policy:
    """Unlike `Policy.load`, never a file that happens to bear the name."""
    if name not in preset_names():
        raise unknown_name("preset", name, preset_names())
    return Policy.load(PRESET_FOLDER / f"{name}.json")


def _locate(path: Path, name: str) -> Path:
    if name and path.is_dir():
        if not (path / "policy.json").exists():
            hidden = f" It hides the preset {name!r}: rename it, or run from elsewhere."
            advice = hidden if name in preset_names() else " Give the folder of a finished search, or a file."
            raise InputError(f"The folder {path} holds no policy.json.{advice}")
        return path / "policy.json"
    if name and (path.exists() or path.suffix or len(path.parts) > 1):
        return path
    if name not in preset_names():
        raise unknown_name("policy file or preset", name, preset_names())
    return PRESET_FOLDER / f"{name}.json"


def _layout(value: object, indent: str = "") -> str:
    """JSON in which whatever fits on a line stays on one, so that a stage reads as a row."""
    flat = json.dumps(value)
    inner = indent + "  "
    if len(indent) + len(flat) > _LINE_WIDTH:
        if isinstance(value, dict):
            rows = [f"{inner}{json.dumps(key)}: {_layout(item, inner)}" for key, item in value.items()]
            return "{\n" + ",\n".join(rows) + f"\n{indent}}}"
        if isinstance(value, list):
            return "[\n" + ",\n".join(inner + _layout(item, inner) for item in value) + f"\n{indent}]"
    return flat
