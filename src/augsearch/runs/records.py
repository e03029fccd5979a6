"""What a run folder stores: one record for each trial, and one for the run."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

FORMAT = 1

Status = Literal["ok", "collapsed", "nan", "failed"]
Phase = Literal["encoder", "search", "check", "finalist", "part", "final"]
VerdictOutcome = Literal["better", "no_clear_difference", "worse", "unverified"]
Interval = tuple[float, float]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class TrialRecord(Record):
    """One line of `trials.jsonl`."""

    key: str
    """Hashes everything that decides the result."""
    phase: Phase
    """`encoder` and `check` serve a search by LID; `final` trainings are scored on the test split."""
    name: str
    method: str
    seed: int
    steps: int
    policy: dict[str, Any] | None = None
    """The policy that was tried or, in a gradient search, found; as in a policy file."""
    genes: tuple[tuple[str, float], ...] | None = None
    """The chromosome behind the policy: operations and their intensities."""
    status: Status
    score: float | None = None
    """The probe's score in points, or the sampled LID in a trial that measures that."""
    measures: dict[str, float] = {}
    losses: tuple[float, ...] = ()
    """Means over up to 50 equal stretches of the training."""
    files: tuple[str, ...] = ()
    """The kinds of file that it left in `checkpoints/`."""
    message: str = ""
    seconds: float = 0.0


class Trained(Record):
    encoder: str
    size: tuple[int, int]
    steps: int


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


class BaselineGain(Record):
    """The found policy's gain over one baseline, in points."""

    name: str
    gain: float | None
    interval: Interval | None
    by_group: dict[str, float | None] = {}
    """The gain in each test group, when they are too few for the interval to cover them."""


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
    """What the found policy loses on validation data without one of its parts, paired by seed."""

    name: str
    worth: float | None
    """In points; negative if the policy does better without it. None if no pair of trials ended well."""
    per_seed: tuple[float, ...]
    steps: int


class Result(Record):
    """How a run ended."""

    metric: str
    """What the rows' scores are: a metric in points or, without labels, `rankme`."""
    rows: tuple[Row, ...]
    """For a search: the found policy, then the baselines."""
    verdict: Verdict | None = None
    method: str
    """The method of the first row, which a search may have chosen."""
    fitness: str | None = None
    """What the search maximised: a metric, or `lid`."""
    generations: tuple[tuple[str, ...], ...] = ()
    """The trial keys of each generation's population, in full: survivors appear again."""
    finalists: tuple[tuple[str, ...], ...] = ()
    """Each finalist's trial keys, the winner's first."""
    rungs: tuple[Rung, ...] = ()
    """From the shortest trials to the longest, in a search that lengthens them."""
    parts: tuple[Part, ...] = ()
    policies: dict[str, dict[str, Any]] = {}
    """Each row's policy as it was trained, by the row's name. The untrained encoder has none."""
    notes: tuple[str, ...] = ()
    trials: int = 0
    seconds: float = 0.0


class DataRecord(Record):
    name: str
    source: dict[str, Any]
    """The arguments that read the data, with absolute paths."""
    fingerprint: str
    task: str
    channels: int
    scale: tuple[float, float]
    class_names: tuple[str, ...]
    images: dict[str, int]
    """In `train`, `validation` and `test`."""
    groups: dict[str, int]
    group_noun: str
    """What to call the groups in a sentence, in the plural."""
    warnings: tuple[str, ...] = ()


class RunRecord(Record):
    """`run.json`."""

    format: int = FORMAT
    command: Literal["search", "compare", "pretrain"]
    given: dict[str, Any]
    """The settings that the user gave, by dotted key. A repeated command is checked against them."""
    inputs: dict[str, Any]
    """Digests of the policies and starting weights that the command named, which may move."""
    settings: dict[str, Any]
    """Every setting, with the counts that the budget was turned into."""
    data: DataRecord
    versions: dict[str, str]
    result: Result | None = None
    """Null until the run is finished."""
