"""All settings, as one validated and immutable record."""

import re
from collections.abc import Mapping
from operator import attrgetter
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveInt, field_validator, model_validator

from augsearch.settings.data import DataSettings
from augsearch.settings.downstream import FinetuneSettings, ProbeSettings, SegmentSettings
from augsearch.settings.explain import ExplainSettings, PreviewSettings
from augsearch.settings.roles import PRETRAINING_LENGTHS
from augsearch.settings.section import Names, SizeSetting, split_commas
from augsearch.settings.sections import (
    AutoSettings,
    DdaSettings,
    EvolveSettings,
    LandscapeSettings,
    VerdictSettings,
)
from augsearch.settings.tuning import Tuning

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
Compilation = Literal["off", "on", "graphs"]
Protocol = Literal["linear", "knn", "finetune", "segment"]


class Settings(DataSettings, Tuning):
    strategy: str = "auto"
    """As `--strategy`."""
    method: str = "simclr"
    """As `--method`."""
    methods: Names = ()
    """Makes the method a gene of `evolve` and `random`, with these values."""
    seed: int = Field(default=0, ge=0, lt=2**31)
    """As `--seed`."""
    seeds: int = Field(default=3, ge=1, le=100)
    """As `--seeds` of `compare`."""
    budget: Seconds | None = None
    """As `--budget`: 10m, or 90s for `demo`. Without one, `steps` or `epochs` sets every count."""

    encoder: str | None = None
    """`small` (the default), `six-conv` or any timm architecture."""
    init: str | None = None
    """A timm tag such as `resnet18.a1_in1k`, or a weights file, that every training starts from."""
    size: SizeSetting | None = None
    """Of a view: the short side, which keeps the images' aspect, or `HxW`."""
    normalise: bool = True
    """Standardise each channel before the encoder, by the data's statistics or those of `init`."""
    steps: PositiveInt | None = None
    """Length of a full training: in `pretrain`, `compare` and the verdict."""
    epochs: float | None = Field(default=None, gt=0)
    """`steps`, counted in passes over the data."""
    trial_steps: PositiveInt | None = None
    """Length of a short trial in `auto`, `evolve` and `random`."""
    trial_epochs: float | None = Field(default=None, gt=0)
    """`trial_steps`, counted in passes over the data."""
    batch_size: int = Field(default=64, ge=2)
    """Images in a step; fewer if the data has fewer."""
    per_method: dict[str, Tuning] = Field(default_factory=dict)
    """Tuning for one method, such as `per_method.swav.learning_rate`. It wins over the plain key beside it."""
    tensorboard: bool = False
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

    operation_modules: Names = ()
    """Python files or modules to import, which call `augsearch.register_operation`."""
    exclude: Names = ()
    """Operations, or `crop`, that no training may use."""
    bounds: dict[str, Annotated[tuple[float, float], BeforeValidator(split_commas)]] = Field(
        default_factory=dict
    )
    """Limits on a searched magnitude or on the crop's scale, such as `bounds.rotate=[0,10]`."""
    sampling: Literal["categorical", "argmax"] = "categorical"
    """`argmax` keeps only each stage's likeliest choice: in what a gradient search finds, and in each `--policy`."""
    parts: bool | None = None
    """Measure what each part of the found policy is worth, by leaving it out. By default only `auto` does."""
    baseline: str | None = None
    """The policy that you use today. The verdict is then against it."""

    device: str | None = None
    """`cpu`, `cuda`, `cuda:1` or `mps`. By default the best that works."""
    threads: int | None = Field(default=None, ge=1, le=1024)
    """For each trial. Fixed for a run, since they change the floats."""
    precision: Precision | None = None
    """Of the encoder in training. By default `bf16` where the hardware has it. Losses and LID are always fp32."""
    compile: Compilation = "off"
    """`on` compiles the encoder for pretraining, which can take each worker minutes. `graphs` adds CUDA graphs."""
    recompute: bool = False
    """A timm encoder keeps few activations and computes the rest again: the same result, slower, in less memory."""
    trials_per_gpu: int | None = Field(default=None, ge=1, le=64)
    """Trials that share a GPU. By default 4 with a small encoder and size, and otherwise 1."""
    inline: bool = False
    """Run trials in the calling process, for a debugger. A hung trial is then not noticed."""
    checkpoint_every: Seconds = 30
    """How often a running trial saves its state."""
    hang_timeout: Seconds = 600
    """A trial that is silent for this long counts as hung."""

    auto: AutoSettings = AutoSettings()
    dda: DdaSettings = DdaSettings()
    evolve: EvolveSettings = EvolveSettings()
    verdict: VerdictSettings = VerdictSettings()
    finetune: FinetuneSettings = FinetuneSettings()
    probe: ProbeSettings = ProbeSettings()
    segment: SegmentSettings = SegmentSettings()
    landscape: LandscapeSettings = LandscapeSettings()
    explain: ExplainSettings = ExplainSettings()
    preview: PreviewSettings = PreviewSettings()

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
        for steps, epochs in PRETRAINING_LENGTHS:
            if None not in attrgetter(steps, epochs)(self):
                raise ValueError(f"{steps} and {epochs} both give the length of a training. Set one of them.")
        return self

    def updated(self, values: Mapping[str, object]) -> "Settings":
        """A copy with `values`, whose keys may be dotted."""
        return Settings.model_validate(nested(self.by_key() | dict(values)))

    def by_key(self) -> dict[str, Any]:
        """Every setting as JSON, by its dotted key."""
        return flattened(self.model_dump(mode="json"))

    def given(self) -> dict[str, Any]:
        """Those that were set, even to their default, which a later version may change. `updated` sets all."""
        values = flattened(self.model_dump(mode="json", exclude_unset=True))
        return {key: value for key, value in values.items() if value is not None}


def is_setting(key: str) -> bool:
    match key.split("."):
        case ["bounds", _]:
            return True
        case ["per_method", _, name]:
            return name in Tuning.model_fields
    return key in DEFAULTS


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


DEFAULTS: Mapping[str, Any] = Settings().by_key()
