"""What the user gave, as one validated and immutable record. A `Plan` fills in what it leaves open."""

import math
import re
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BeforeValidator, Field, PositiveInt, create_model, field_validator, model_validator
from pydantic.fields import FieldInfo

from augsearch.settings.data import DataSettings
from augsearch.settings.downstream import FinetuneSettings, ProbeSettings, SegmentSettings
from augsearch.settings.explain import ExplainSettings, LandscapeSettings, PreviewSettings
from augsearch.settings.roles import Role
from augsearch.settings.section import Names, Section, SizeSetting, split_commas
from augsearch.settings.strategies import STRATEGIES
from augsearch.settings.tuning import Tuning
from augsearch.settings.verdict import VerdictSettings

_SECONDS_IN = {"h": 3600, "m": 60, "s": 1}
_DURATION_PART = r"(\d+(?:\.\d+)?)\s*(h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)\s*"


def _parse_duration(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = value.strip().lower()
    if not re.fullmatch(f"(?:{_DURATION_PART})+", text):
        raise ValueError("write a duration with its unit, such as 90s, 10m or 1h30m")
    return sum(float(amount) * _SECONDS_IN[unit[0]] for amount, unit in re.findall(_DURATION_PART, text))


Seconds = Annotated[float, BeforeValidator(_parse_duration), Field(gt=0)]
Precision = Literal["fp32", "bf16"]
Estimator = Literal["moments", "likelihood"]
Compilation = Literal["off", "on", "graphs"]
Protocol = Literal["linear", "knn", "finetune", "segment"]
SectionType = TypeVar("SectionType", bound=Section)


class Settings(DataSettings, Tuning):
    """The settings that all strategies share. `settings_from` adds the strategies' own sections."""

    strategy: Annotated[str, Role.SEARCH] = "auto"
    """How policies are searched: `auto`, `dda`, `selfaugment`, `evolve` or `random`. The same as `--strategy`."""
    method: str = "simclr"
    """How the encoder is trained: a self-supervised method such as `simclr` or `byol`, `supervised`, or
    `closed-form`. A search with `init` takes `closed-form` by default. The same as `--method`."""
    methods: Annotated[Names, Role.SEARCH] = ()
    """The methods that `evolve` or `random` chooses among, together with the policy."""
    seed: int = Field(default=0, ge=0, lt=2**31)
    """The seed of the search and of every training. The same as `--seed`."""
    seeds: Annotated[int, Role.COUNT] = Field(default=3, ge=1, le=100)
    """How many times `compare` trains each policy. The same as `--seeds`."""
    budget: Seconds | None = None
    """The wall time of the whole command: 10m by default, and 90s for `demo`. If you give `steps` or `epochs` and
    no budget, the number of trials follows from that length. The same as `--budget`."""

    encoder: str | None = None
    """The architecture to train: `small` (the default), `six-conv`, or any of timm's, such as `resnet18`."""
    init: Annotated[str | None, Role.WEIGHTS] = None
    """The weights that every training starts from: a timm tag such as `resnet18.a1_in1k`, a Hugging Face id, or a
    file. By default they are random."""
    size: SizeSetting | None = None
    """The size of a view in pixels: the short side, which keeps the images' aspect, or `HxW`."""
    normalise: bool = True
    """Standardise each channel before the encoder, with the statistics of the data or of `init`."""
    steps: Annotated[PositiveInt | None, Role.COUNT] = None
    """The length of a full training, as in `pretrain`, `compare` and the verdict."""
    epochs: Annotated[float | None, Role.COUNT] = Field(default=None, gt=0)
    """The length of a full training, in passes over the data. Give either this or `steps`."""
    trial_steps: Annotated[PositiveInt | None, Role.COUNT] = None
    """The length of a search's short trials."""
    trial_epochs: Annotated[float | None, Role.COUNT] = Field(default=None, gt=0)
    """The length of a short trial, in passes over the data."""
    batch_size: int = Field(default=64, ge=2)
    """The number of images in a step, or all of them if there are fewer. Supervised training on masks takes 16 by
    default."""
    per_method: dict[str, Tuning] = Field(default_factory=dict)
    """Values for one method only, such as `per_method.swav.learning_rate`. They win over the plain keys."""
    tensorboard: Annotated[bool, Role.UPKEEP] = False
    """Write each trial's loss to `tensorboard/` in the run folder. This needs the extra `tensorboard`."""

    protocol: Protocol = "linear"
    """How an encoder is scored: by a linear probe, by nearest neighbours, by fine-tuning, or by training a
    segmenter."""
    metric: Literal["accuracy", "balanced_accuracy", "map", "auroc", "miou"] | None = None
    """The score. By default it is `balanced_accuracy`, or `map` for multi-label data and `miou` for masks."""
    balance_classes: bool = True
    """With `false`, the default metric for one class per image is `accuracy`, as in the papers' recipes."""
    probe_images: int = Field(default=50_000, ge=10)
    """The largest number of labelled images that a probe on frozen features is fitted to."""
    label_fraction: float = Field(default=1, gt=0, le=1)
    """The share of the labels outside the test split that is used. It is drawn from each class by `split_seed`."""

    reference: Names = ()
    """Published weights to score frozen beside the policies, or `none`. By default they are ResNet-18, and DINOv2
    if the budget allows."""
    reference_size: int | None = Field(default=None, ge=32, le=1024)
    """The short side of the images that those weights get. By default it is the largest that the budget allows, up
    to 224."""
    reference_labels: int | None = Field(default=None, ge=10)
    """The largest number of labelled images that their probes are fitted to. By default it follows the budget."""

    views: Annotated[Literal["any", "2"], BeforeValidator(str), Role.SEARCH] = "any"
    """With `2`, only policies with two views of one size are searched. Use it if your training loop can take no
    others."""
    operation_modules: Annotated[Names, Role.FILE] = ()
    """Python files or modules to import, which call `augsearch.register_operation`."""
    exclude: Names = ()
    """Operations that no training may use, such as `flip_x` where left and right matter. `crop` excludes the crop."""
    bounds: dict[str, Annotated[tuple[float, float], BeforeValidator(split_commas)]] = Field(
        default_factory=dict
    )
    """Limits on a searched magnitude or on the crop's scale, such as `bounds.rotate=[0,10]` or
    `bounds.crop=[0.5,1]`."""
    sampling: Literal["categorical", "argmax"] = "categorical"
    """`argmax` keeps only the likeliest choice of each stage, both in what `dda` or `selfaugment` finds and in each
    `--policy`."""
    parts: Annotated[bool | None, Role.SEARCH] = None
    """Measure what each part of the found policy is worth, by training without it. By default only `auto` does.
    With `false`, a `baseline` is not tested without its parts either."""
    baseline: Annotated[str | None, Role.FILE | Role.SEARCH] = None
    """The policy or the pipeline that you use today, such as `train.py:transform`. The verdict is then against it."""

    device: Annotated[str | None, Role.HARDWARE] = None
    """`cpu`, `cuda`, `cuda:1` or `mps`. By default it is the fastest one that works."""
    threads: int | None = Field(default=None, ge=1, le=1024)
    """The CPU threads of each trial. A run keeps this number, since it changes the rounding of results."""
    precision: Precision | None = None
    """The precision of the encoder in training, and of frozen published encoders on the CPU. By default it is
    `bf16` where the hardware has it. Losses and LID always use fp32."""
    compile: Annotated[Compilation, Role.HARDWARE] = "off"
    """`on` compiles the encoder for pretraining, which can take each worker minutes. `graphs` adds CUDA graphs."""
    recompute: Annotated[bool, Role.HARDWARE] = False
    """Make a timm encoder keep few activations and compute the others again. It gives the same result more slowly,
    in less memory."""
    trials_per_gpu: Annotated[int | None, Role.HARDWARE] = Field(default=None, ge=1, le=64)
    """How many trials share a GPU. By default 4 do if the encoder and the size are small, and otherwise 1."""
    inline: Annotated[bool, Role.HARDWARE] = False
    """Run trials in the calling process, for a debugger. A trial that hangs is then not noticed."""
    checkpoint_every: Annotated[Seconds, Role.UPKEEP] = 30
    """How often a running trial saves its state, in seconds or as a duration such as `5m`."""
    hang_timeout: Annotated[Seconds, Role.UPKEEP] = 600
    """A trial that reports no progress for this many seconds counts as hung."""

    verdict: Annotated[VerdictSettings, Role.SEARCH] = VerdictSettings()
    finetune: FinetuneSettings = FinetuneSettings()
    probe: ProbeSettings = ProbeSettings()
    segment: SegmentSettings = SegmentSettings()
    landscape: Annotated[LandscapeSettings, Role.DISPLAY] = LandscapeSettings()
    explain: Annotated[ExplainSettings, Role.DISPLAY] = ExplainSettings()
    preview: Annotated[PreviewSettings, Role.DISPLAY] = PreviewSettings()

    @field_validator(
        "strategy", "method", "protocol", "metric", "optimiser", "device", "precision", mode="before"
    )
    @classmethod
    def _ignore_case(cls, value: object) -> object:
        return value.strip().lower() if isinstance(value, str) else value

    @field_validator("methods")
    @classmethod
    def _each_once_in_lower_case(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name.lower() for name in names))

    @model_validator(mode="after")
    def _one_length(self) -> Self:
        counts = self.with_role(Role.COUNT)
        for key, value in counts.items():
            if value is not None and (other := other_unit(key)) and counts.get(other) is not None:
                raise ValueError(f"{key} and {other} both give the length of a training. Set one of them.")
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """Its class is made at run time."""
        return settings_from, (self.given(),)

    def section(self, kind: type[SectionType]) -> SectionType:
        """A strategy's own settings."""
        own: SectionType = getattr(self, kind.prefix)
        return own

    def with_role(self, role: Role) -> dict[str, Any]:
        """By dotted key, the settings that have any of the roles in `role`."""
        return {key: value for key, value in self.by_key().items() if has_role(key, role)}

    def updated(self, values: Mapping[str, object]) -> "Settings":
        """A copy with `values`, whose keys may be dotted."""
        return settings_from(self.by_key() | dict(values))

    def by_key(self) -> dict[str, Any]:
        """Every setting as JSON, by its dotted key."""
        return flattened(self.model_dump(mode="json"))

    def given(self) -> dict[str, Any]:
        """Those that were set, even to their default, which a later version may change. `updated` sets all."""
        values = flattened(self.model_dump(mode="json", exclude_unset=True))
        return {key: value for key, value in values.items() if value is not None}


def settings_from(values: Mapping[str, Any]) -> Settings:
    """From dotted keys. Raises pydantic's `ValidationError`."""
    return settings_model().model_validate(nested(values))


def settings_model() -> type[Settings]:
    return _with_sections(tuple(dict.fromkeys(STRATEGIES.values())))


@cache
def _with_sections(packages: tuple[str, ...]) -> type[Settings]:
    modules = filter(find_spec, (f"{package}.settings" for package in packages))
    sections = (import_module(module).SETTINGS for module in modules)
    fields: dict[str, Any] = {each.prefix: (Annotated[each, Role.SEARCH], each()) for each in sections}
    return create_model("Settings", __base__=Settings, **fields)


def defaults() -> Mapping[str, Any]:
    """Every setting's default, by its dotted key."""
    return _defaults_of(settings_model())


@cache
def _defaults_of(model: type[Settings]) -> Mapping[str, Any]:
    return model.model_construct().by_key()


def _fields(key: str) -> Iterator[FieldInfo]:
    """Those of the setting's section, and then its own."""
    model: object = settings_model()
    for name in key.split("."):
        if field := getattr(model, "model_fields", {}).get(name):
            yield field
        model = field and field.annotation


def has_role(key: str, role: Role) -> bool:
    """Whether the setting, or its section, has any of the roles in `role`."""
    return any(isinstance(each, Role) and each & role for field in _fields(key) for each in field.metadata)


def largest(key: str) -> float:
    """The most that the setting allows."""
    return min(
        (each.le for field in _fields(key) for each in field.metadata if hasattr(each, "le")),
        default=math.inf,
    )


def is_switch(key: str) -> bool:
    return any(field.annotation in (bool, bool | None) for field in _fields(key))


def other_unit(key: str) -> str | None:
    """The setting that gives the same length in epochs instead of steps, or the other way round, if there is one."""
    other = key.replace("steps", "epochs") if key.endswith("steps") else key.replace("epochs", "steps")
    return other if other != key and other in defaults() else None


def is_setting(key: str) -> bool:
    match key.split("."):
        case ["bounds", _]:
            return True
        case ["per_method", _, name]:
            return name in Tuning.model_fields
    return key in defaults()


def flattened(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested tables as dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        if isinstance(value, Mapping):
            flat |= flattened(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def nested(flat: Mapping[str, Any]) -> dict[str, Any]:
    """Dotted keys as nested tables."""
    tables: dict[str, Any] = {}
    for key, value in flat.items():
        *parents, name = key.split(".")
        table = tables
        for parent in parents:
            table = table.setdefault(parent, {})
        table[name] = value
    return tables
