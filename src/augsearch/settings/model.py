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
    """As `--strategy`."""
    method: str = "simclr"
    """As `--method`. A search from `init` takes `closed-form` by default."""
    methods: Annotated[Names, Role.SEARCH] = ()
    """The methods to choose among, for a strategy that can search the method too."""
    seed: int = Field(default=0, ge=0, lt=2**31)
    """As `--seed`."""
    seeds: Annotated[int, Role.COUNT] = Field(default=3, ge=1, le=100)
    """As `--seeds` of `compare`."""
    budget: Seconds | None = None
    """As `--budget`: 10m, or 90s for `demo`. Without one, `steps` or `epochs` sets every count."""

    encoder: str | None = None
    """`small` (the default), `six-conv` or any timm architecture."""
    init: Annotated[str | None, Role.WEIGHTS] = None
    """What every training starts from: a timm tag such as `resnet18.a1_in1k`, a Hugging Face id, or a weights file."""
    size: SizeSetting | None = None
    """Of a view: the short side, which keeps the images' aspect, or `HxW`."""
    normalise: bool = True
    """Standardise each channel before the encoder, by the data's statistics or those of `init`."""
    steps: Annotated[PositiveInt | None, Role.COUNT] = None
    """Length of a full training: in `pretrain`, `compare` and the verdict."""
    epochs: Annotated[float | None, Role.COUNT] = Field(default=None, gt=0)
    """`steps`, counted in passes over the data."""
    trial_steps: Annotated[PositiveInt | None, Role.COUNT] = None
    """Length of a search's short trials."""
    trial_epochs: Annotated[float | None, Role.COUNT] = Field(default=None, gt=0)
    """`trial_steps`, counted in passes over the data."""
    batch_size: int = Field(default=64, ge=2)
    """Images in a step; fewer if the data has fewer. Supervised training on masks takes 16 by default."""
    per_method: dict[str, Tuning] = Field(default_factory=dict)
    """Tuning for one method, such as `per_method.swav.learning_rate`. It wins over the plain key beside it."""
    tensorboard: Annotated[bool, Role.UPKEEP] = False
    """Write each trial's loss to `tensorboard/` in the run folder as it trains. Needs the extra of that name."""

    protocol: Protocol = "linear"
    """How an encoder is scored."""
    metric: Literal["accuracy", "balanced_accuracy", "map", "auroc", "miou"] | None = None
    """By default `balanced_accuracy`; `map` for multi-label data, and `miou` for masks."""
    balance_classes: bool = True
    """`false` makes `accuracy` the default metric for one class per image, as in the papers' recipes."""
    probe_images: int = Field(default=50_000, ge=10)
    """At most this many labelled images fit a frozen probe."""
    label_fraction: float = Field(default=1, gt=0, le=1)
    """The share of the labels outside the test split that is used, drawn from each class by `split_seed`."""

    reference: Names = ()
    """Published weights to score frozen beside the policies, or `none`. By default ResNet-18, and DINOv2 if it fits."""
    reference_size: int | None = Field(default=None, ge=32, le=1024)
    """The short side that the references get. By default the largest that fits, up to 224."""
    reference_labels: int | None = Field(default=None, ge=10)
    """At most this many labelled images fit a reference's probe. By default as many as fit."""

    views: Annotated[Literal["any", "2"], BeforeValidator(str), Role.SEARCH] = "any"
    """`2` searches only policies with two views of one size, for a training loop that can take no others."""
    operation_modules: Annotated[Names, Role.FILE] = ()
    """Python files or modules to import, which call `augsearch.register_operation`."""
    exclude: Names = ()
    """Operations, or `crop`, that no training may use."""
    bounds: dict[str, Annotated[tuple[float, float], BeforeValidator(split_commas)]] = Field(
        default_factory=dict
    )
    """Limits on a searched magnitude or on the crop's scale, such as `bounds.rotate=[0,10]`."""
    sampling: Literal["categorical", "argmax"] = "categorical"
    """`argmax` keeps only each stage's likeliest choice: in what a gradient search finds, and in each `--policy`."""
    parts: Annotated[bool | None, Role.SEARCH] = None
    """Measure what each part of the found policy is worth, by leaving it out. By default only `auto` does.
    False also spares a `baseline`."""
    baseline: Annotated[str | None, Role.FILE | Role.SEARCH] = None
    """The policy or the pipeline that you use today. The verdict is then against it."""

    device: Annotated[str | None, Role.HARDWARE] = None
    """`cpu`, `cuda`, `cuda:1` or `mps`. By default the best that works."""
    threads: int | None = Field(default=None, ge=1, le=1024)
    """For each trial. Fixed for a run, since they change the floats."""
    precision: Precision | None = None
    """Of the encoder in training. By default `bf16` where the hardware has it. Losses and LID are always fp32."""
    compile: Annotated[Compilation, Role.HARDWARE] = "off"
    """`on` compiles the encoder for pretraining, which can take each worker minutes. `graphs` adds CUDA graphs."""
    recompute: Annotated[bool, Role.HARDWARE] = False
    """A timm encoder keeps few activations and computes the rest again: the same result, slower, in less memory."""
    trials_per_gpu: Annotated[int | None, Role.HARDWARE] = Field(default=None, ge=1, le=64)
    """Trials that share a GPU. By default 4 with a small encoder and size, and otherwise 1."""
    inline: Annotated[bool, Role.HARDWARE] = False
    """Run trials in the calling process, for a debugger. A hung trial is then not noticed."""
    checkpoint_every: Annotated[Seconds, Role.UPKEEP] = 30
    """How often a running trial saves its state."""
    hang_timeout: Annotated[Seconds, Role.UPKEEP] = 600
    """A trial that is silent for this long counts as hung."""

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
