"""What a run folder stores: one record for each trial, and one for the run."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveInt

from augsearch.runs.stored_values import StoredValues

LABEL_FREE_MEASURE = "rankme"
"""Every pretraining has it among its measures. It stands in for a score where there are no labels."""
FORMAT = 2
"""Of run.json, the journal and private.npz."""
WEIGHTS_FORMAT = 2
"""The newest of a weights file. A plain backbone is written in format 1."""

FOUND, UNTRAINED = "found", "untrained"
"""The names of two rows: what a search found, and the encoder before pretraining."""
FROZEN = "frozen "
"""How the name of a reference's row begins."""
WITHOUT, TRANSLATED = "yours, without ", "yours, translated"
"""How the name of a `Removal`'s row begins, and the row of a pipeline's translation into a policy."""
FIRST_LEVEL = 0.95
"""Of the intervals of a run's first result."""
GAIN_THAT_MATTERS = 1.0
"""In points. A baseline did as well only if the interval rules out that the found policy gains this much."""

Status = Literal["ok", "collapsed", "nan", "failed"]
Phase = Literal["encoder", "features", "search", "check", "finalist", "part", "final"]
VerdictOutcome = Literal["better", "no_clear_difference", "worse", "unverified"]
Interval = tuple[float, float]


class Record(BaseModel):
    """Unknown keys are passed over, so a later version may add fields without raising `FORMAT`."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class TrialRecord(Record):
    """One line of `trials.jsonl`."""

    key: str
    """Hashes everything that decides the result."""
    phase: Phase
    """`encoder` and `check` serve a search by LID; `features` fills the cache; `final` is scored on the test split."""
    name: str
    method: str
    seed: int
    steps: int
    policy: dict[str, Any] | None = None
    """The policy that was tried or, in a gradient search, found; as in a policy file."""
    genes: tuple[tuple[str, float], ...] | None = None
    """The chromosome behind the policy: operations and their intensities."""
    design: dict[str, Any] | None = None
    """The chromosome's design, if it has one."""
    status: Status
    score: float | None = None
    """The probe's score in points, or the sampled LID in a trial that measures that."""
    measures: dict[str, float] = {}
    folds: tuple[float, ...] = ()
    """The measure `agreement` on each of up to five parts of the scored images, which share no group."""
    losses: tuple[float, ...] = ()
    """Means over up to 50 equal stretches of the training."""
    files: tuple[str, ...] = ()
    """The kinds of file that it left in `checkpoints/`."""
    message: str = ""
    hyperparameters: dict[str, Any] = {}
    """Of a `final` training, whose encoder may be another than the run's."""
    seconds: float = 0.0
    finished_after: float = 0.0
    """Seconds that the run had taken by then, over all the commands that worked on it."""


class Trained(Record):
    encoder: str
    size: tuple[int, int]
    steps: int


class ClassScore(Record):
    """One policy in one class: its recall, AP, AUROC or IoU, and its gain over another policy."""

    images: int
    """The test images that hold the class."""
    groups: int
    """Those that they come from. Without groups, each image is one."""
    score: float | None = None
    gain: float | None = None
    """Both are None for a class that the test images cannot score."""
    interval: Interval | None = None
    p: float | None = None
    """One-sided, in the direction of the gain. Neither it nor the interval allows for the number of classes."""
    covers_groups: bool = True
    """False if the test groups are too few to speak for others. Both then hold for these groups alone."""


class Row(Record):
    """One policy's final trainings. `gain` is its own over the first row, paired by seed."""

    policy: str
    status: Status
    """The worst among its seeds."""
    trials: tuple[str, ...]
    scores: tuple[float, ...]
    mean: float | None
    interval: Interval | None = None
    gain: float | None = None
    gain_interval: Interval | None = None
    classes: tuple[ClassScore, ...] = Field(default=(), repr=False)
    """In the order of the data's `class_names`. Empty without labels, and in earlier runs."""


class LargerTest(Record):
    """About the test that would show a gain, or rule out one that matters. None where the present one will do."""

    seeds: int | None = None
    test_size: int | None = None
    """Labelled test groups or, where the data has no groups, images."""


class BaselineGain(Record):
    """The found policy's gain over one baseline, in points."""

    name: str
    gain: float | None
    interval: Interval | None
    by_group: dict[str, float | None] = {}
    """The gain in each test group, when they are too few for the interval to cover them."""
    settled_by: LargerTest | None = None
    """Where the interval holds both 0 and a gain that matters."""


class Removal(Record):
    """What the user's baseline gains on test data without one more of its parts, which validation data chose."""

    part: str
    """In words."""
    row: str
    against: str | None
    """The row that differs in this part alone. None for the baseline itself."""
    gain: float
    interval: Interval | None
    classes: tuple[ClassScore, ...] = Field(repr=False)


class Verdict(Record):
    outcome: VerdictOutcome
    metric: str | None
    against: str
    gain: float | None
    interval: Interval | None
    baselines: tuple[BaselineGain, ...]
    trained: Trained
    seeds: tuple[int, ...] = ()
    covers: Literal["seeds_and_groups", "seeds"] | None = None
    by_group: dict[str, float | None] = {}
    settled_by: LargerTest | None = None
    recommended: str = FOUND
    """The row that policy.json and the weights are of. If it is a baseline, the test chose it."""
    removals: tuple[Removal, ...] = ()

    @property
    def gains(self) -> tuple[BaselineGain, ...]:
        """Over every baseline, `against` first."""
        own = {name: getattr(self, name) for name in BaselineGain.model_fields.keys() - {"name"}}
        return BaselineGain(name=self.against, **own), *self.baselines


class Standing(Record):
    """One candidate in one round of a search."""

    name: str
    """The same in every round."""
    score: float | None
    """On validation data, as the mean over its trials; None if none of them ended well."""
    trials: tuple[str, ...]


class Rung(Record):
    """Candidates that were trained equally long, best first."""

    steps: int
    standings: tuple[Standing, ...]


class Part(Record):
    """What a policy loses on validation data without one of its parts, paired by seed."""

    name: str
    worth: float | None
    """In points; negative if the policy does better without it. None if no pair of trials ended well."""
    per_seed: tuple[float, ...]
    steps: int


class Effect(Record):
    """What one change does to a frozen encoder's features, and whether ignoring it helps the task."""

    name: str
    scatter: float
    """The mean squared distance from an image to its changed view, as a share of the images' own variance."""
    gain: float
    """By how many percent the squared error on left-out labels falls when the change is ignored."""
    standard_errors: float
    """How many of its standard errors that gain is."""
    weight: float
    """In the found policy, from 0 to 1."""


class ReferenceRecord(Record):
    """How a frozen encoder was scored."""

    size: tuple[int, int]
    labels: int
    """The labelled images that fitted its probe."""


class TwoViews(Record):
    """A search's best policy with two views of one size, where the found one has others."""

    policy: dict[str, Any]
    gives_up: float | None
    """In points of the validation score, against the found policy. None without labels."""


class SplitCheck(Record):
    """What is known of the test split's independence."""

    kept_as_given: bool
    removed: int
    """Training images that were left out because they gave a test image away."""
    leaking: int
    """Such images that are still there."""
    pretrained_on_test: Literal["no", "yes", "unknown"]


class Result(Record):
    """How a run ended."""

    metric: str
    """What the rows' scores are: a metric in points or, without labels, `rankme`."""
    rows: tuple[Row, ...]
    """For a search: the found policy, then the baselines."""
    verdict: Verdict | None = None
    split: SplitCheck | None = None
    """None where nothing was scored, and in runs of format 1."""
    look: PositiveInt = 1
    """Which of the run's results this is. Each extension looks at the same test split again."""
    level: float = FIRST_LEVEL
    """Of every interval in the rows and the verdict."""
    method: str
    """The method of the first row, which a search may have chosen."""
    fitness: str | None = None
    """What the search maximised: a metric, `lid` or `rankme`."""
    held_out_folds: bool = False
    """Whether each supervised trial of the search held out one of four folds, for lack of validation labels."""
    generations: tuple[tuple[str, ...], ...] = ()
    """The trial keys of each generation's population, in full: survivors appear again."""
    finalists: tuple[tuple[str, ...], ...] = ()
    """Each finalist's trial keys, the winner's first."""
    rungs: tuple[Rung, ...] = ()
    """From the shortest trials to the longest, in successive halving."""
    parts: tuple[Part, ...] = ()
    baseline_parts: tuple[Part, ...] = ()
    effects: tuple[Effect, ...] = ()
    references: dict[str, ReferenceRecord] = {}
    """The rows of frozen encoders, by name. They come last."""
    folds: PositiveInt = 1
    """Above 1, the search was repeated with each fold as its test split, and the rows pool them."""
    tested: int | None = None
    """The labelled images in all those folds."""
    two_views: TwoViews | None = None
    policies: dict[str, dict[str, Any]] = {}
    """Each row's policy as it was trained, by the row's name. The untrained encoder has none."""
    notes: tuple[str, ...] = ()
    trials: int = 0
    seconds: float = 0.0
    """Over all the commands that worked on the run."""

    @property
    def recommended(self) -> str:
        """The row whose policy the run hands on; in a comparison, the first that has one."""
        return self.verdict.recommended if self.verdict else next(iter(self.policies))

    @property
    def fixed_rows(self) -> tuple[Row, ...]:
        """Those that every repeat of the command has, in the same places: not what the baseline was trimmed to."""
        return tuple(row for row in self.rows if not row.policy.startswith((WITHOUT, TRANSLATED)))


class SourceRecord(Record):
    """The arguments that read the data, with absolute paths. run.json keeps only a published set's name."""

    data: str = ""
    labels: str | None = None
    no_labels: bool = False
    masks: str | None = None
    group_by: str | None = None
    test: str | None = None


class Inputs(Record):
    """Digests of what a command named by a path, which may move. A setting's is under its key, with `_` for the dot."""

    model_config = ConfigDict(extra="allow")

    policies: tuple[str, ...] = ()
    encoder: str | None = None
    """With the weights of `init`."""
    verdict_init: str | None = None
    operations: dict[str, list[str | float]] = {}
    """The user's own that the run can use."""

    def of_setting(self, key: str) -> object:
        return getattr(
            self, {"init": "encoder", "baseline": "policies"}.get(key, key.replace(".", "_")), None
        )


class SpaceRecord(Record):
    """What a search may draw from. A strategy may use less."""

    operations: dict[str, Interval | None] = {}
    """Each one's range of magnitudes, if it has any."""
    dropped: dict[str, str] = {}
    untested: dict[str, str] = {}
    """Both give a reason for each operation."""


class DataRecord(Record):
    name: str
    source: SourceRecord
    fingerprint: str
    task: str
    channels: int
    scale: tuple[float, float]
    stored_values: StoredValues | None = None
    native_size: tuple[int, int] | None = None
    """The images' typical (height, width). Like `stored_values`, earlier runs lack it."""
    class_names: tuple[str, ...]
    images: dict[str, int]
    """In `train`, `validation` and `test`."""
    groups: dict[str, int]
    group_noun: str
    """What to call the groups in a sentence, in the plural."""
    warnings: tuple[str, ...] = ()


class Timing(Record):
    """What the clock said when a budget became counts."""

    paces: dict[str, float]
    """Seconds for a unit of each kind of work."""
    deadline: float
    """In seconds since the run began, over all the commands that worked on it."""
    settled: tuple[str, ...] = ()
    """The counts that the clock may no longer change: the user gave them, or it has decided them once more."""

    def settling(self, *keys: str) -> "Timing":
        return self.model_copy(update={"settled": tuple(dict.fromkeys((*self.settled, *keys)))})


class RunRecord(Record):
    """`run.json`. It names no group, file or folder of the data: private.npz does."""

    format: PositiveInt = FORMAT
    command: Literal["search", "compare", "pretrain"]
    given: dict[str, Any]
    """The settings that the user gave, by dotted key. A repeated command is checked against them."""
    inputs: Inputs
    settings: dict[str, Any]
    """Every setting, with the counts that the budget was turned into. Read them through `stored_settings`."""
    timing: Timing | None = None
    """None if the settings gave every count."""
    hyperparameters: dict[str, dict[str, Any]] = {}
    """By method, with what the settings left open filled in."""
    space: SpaceRecord = Field(default_factory=SpaceRecord)
    data: DataRecord
    versions: dict[str, str]
    earlier_results: int = Field(default=0, ge=0)
    """How often the run was finished and then extended."""
    result: Result | None = None
    """Null until the run is finished."""

    @property
    def finished(self) -> Result:
        """The result, for a caller that knows that there is one."""
        assert self.result is not None
        return self.result

    @property
    def verdict(self) -> Verdict:
        """Likewise, of a finished search."""
        assert self.finished.verdict is not None
        return self.finished.verdict
