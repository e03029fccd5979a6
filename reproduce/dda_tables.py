"""The DDA paper's experiments. Each seed searches for itself, and all share one journal of trials."""

import io
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from scales import Scale
from scipy.stats import ttest_ind

from augsearch.experiment.budget import planned
from augsearch.experiment.judging import held_back_scoring
from augsearch.experiment.machine import choose_hardware, executor_for, open_on_every_rank
from augsearch.experiment.resolving import make_context
from augsearch.experiment.sources import source_of
from augsearch.policy.schema import preset
from augsearch.runs.folder import PREDICTIONS, WEIGHTS, RunFolder
from augsearch.scoring.intervals import Estimate, estimate_gain, estimate_score
from augsearch.settings.loading import load_settings
from augsearch.settings.strategies import STRATEGIES
from augsearch.strategies.registry import strategy_named
from augsearch.trials.objectives import TrainAndScore
from augsearch.trials.runner import Runner

SEEDS = 3
STAGES = 5


@dataclass(frozen=True)
class Row:
    name: str
    policy: str | None
    """A preset, or a strategy that finds one. None trains nothing before the downstream task."""
    settings: dict = field(default_factory=dict)
    data: str = "tools"
    seeds: int = SEEDS


@dataclass(frozen=True)
class Table:
    rows: list[Row]
    """Gains are over the first row with the same data."""
    with_masks: bool = True


ARGMAX, MOCO = {"sampling": "argmax"}, {"method": "moco"}
OUR_FORM = {
    "dda.gradient": "counterfactual",
    "dda.operations": "photometric",
    "dda.magnitudes": "free",
    "dda.within_groups": True,
    "dda.time_window": 2,
    "dda.magnitude_learning_rate": 0.03,
    "dda.stages": 3,
}
SIMCLR, DDA = Row("SimCLR", "simclr"), Row("DDA", "dda")

FIXED_TABLES = {
    "dda-table-1": Table(
        [
            SIMCLR,
            Row("no pretraining", None),
            Row("Base", "dda-base"),
            Row("Manual", "surgical-manual"),
            Row("Random", "dda-random"),
            Row("SelfAugment", "selfaugment"),
            DDA,
        ]
    ),
    "dda-table-9": Table(
        [
            DDA,
            Row("DDA, argmax", "dda", ARGMAX),
            Row("SelfAugment, argmax", "selfaugment", ARGMAX),
            Row("Random, argmax", "dda-random", ARGMAX),
        ]
    ),
    "dda-table-10": Table([Row("MoCo, its own policy", "moco", MOCO), Row("MoCo, DDA", "dda", MOCO)]),
    "dda-table-11": Table([DDA, Row("DDA from rotation", "dda", {"dda.first_augmentation": "rotation"})]),
    "dda-table-12": Table(
        [
            Row("X-rays, SimCLR", "simclr", data="x-rays"),
            Row("X-rays, DDA", "dda", data="x-rays"),
            Row("CIFAR-10, SimCLR", "simclr-half", data="cifar10"),
            Row("CIFAR-10, DDA", "dda", data="cifar10"),
        ],
        with_masks=False,
    ),
    "dda-forms": Table(
        [
            Row("our form", "dda", OUR_FORM),
            Row("our form, constant magnitudes", "dda", OUR_FORM | {"dda.magnitudes": "constant"}),
            Row("our form, maximum likelihood", "dda", OUR_FORM | {"dda.estimator": "likelihood"}),
            Row("the paper's form", "dda"),
            Row("the paper's form, constant magnitudes", "dda", {"dda.magnitudes": "constant"}),
        ],
        with_masks=False,
    ),
}
TABLES = ["dda-claim", *FIXED_TABLES, "dda-figure-2"]


def table_named(name: str, scale: Scale) -> Table:
    if name == "dda-claim":
        rows = [replace(row, seeds=scale.dda_claim_seeds[row.name]) for row in (SIMCLR, DDA)]
        return Table(rows, with_masks=False)
    if name == "dda-figure-2":
        return Table([SIMCLR, *(Row(f"DDA, {n} stages", "dda", {"dda.stages": n}) for n in scale.dda_stages)])
    return FIXED_TABLES[name]


def minutes(name: str, scale: Scale) -> float:
    table, total, first_encoders = table_named(name, scale), 0.0, set()
    for row in table.rows:
        trainings = float(bool(row.policy))
        if row.policy in STRATEGIES:
            first = (row.data, row.settings.get("method"), row.settings.get("dda.first_augmentation"))
            trainings += first not in first_encoders
            trainings += scale.dda_search * row.settings.get("dda.stages", STAGES) / STAGES
            first_encoders.add(first)
        masks = scale.dda_data["masks"].minutes * table.with_masks
        total += row.seeds * (trainings * scale.dda_data[row.data].minutes + masks)
    return total


def lines(name: str, scale: Scale, root: Path, runs: Path, workers: int | None) -> Iterator[list[str]]:
    table, firsts = table_named(name, scale), {}
    yield [
        "policy",
        "seeds",
        "probe",
        "gain",
        *["segmentation, mIoU", "gain"] * table.with_masks,
        "marked seeds",
    ]
    _, context = opened(scale, root, table.rows[0].data, {})
    folder = RunFolder(runs / "dda")
    with folder.locked(), closing(executor_for(context.settings, context.plan, workers)) as executor:
        runner = Runner(folder, executor, context.settings, context.plan.hardware)
        for row in table.rows:
            seeds = [
                list(downstream(row, seed, scale, root, runner, table.with_masks))
                for seed in range(row.seeds)
            ]
            cells = [row.name, str(row.seeds)]
            for task, pairs in enumerate(zip(*seeds, strict=True)):
                scoring = pairs[0][0]
                predictions = np.stack([predictions_of(*pair) for pair in pairs])
                judged = scoring.metric, scoring.targets, scoring.judged.groups
                first = firsts.setdefault((row.data, task), predictions)
                cells.append(shown(estimate_score(*judged, predictions), ""))
                cells.append("" if first is predictions else shown(gain(judged, predictions, first), "+"))
            yield [
                *cells,
                ", ".join(
                    status for pairs in seeds for _, each in pairs if (status := each.record.status) != "ok"
                ),
            ]


def gain(judged: tuple, candidate: np.ndarray, baseline: np.ndarray) -> Estimate:
    """Paired where both have the same seeds. Otherwise the interval is Welch's, which covers seeds only."""
    if len(candidate) == len(baseline):
        return estimate_gain(*judged, candidate, baseline)
    own, other = (estimate_score(*judged, each) for each in (candidate, baseline))
    interval = ttest_ind(own.per_seed, other.per_seed, equal_var=False).confidence_interval()
    return Estimate(own.value - other.value, tuple(interval), (), "seeds", {}, None, own.test_size)


def opened(scale: Scale, root: Path, name: str, settings: dict):
    data = scale.dda_data[name]
    chosen = load_settings("dda-paper", overrides=scale.dda | data.settings | settings)
    session = open_on_every_rank(source_of(**data.arguments(root)), chosen, None, choose_hardware(chosen))
    return session, make_context(session, None)


def downstream(row: Row, seed: int, scale: Scale, root: Path, runner: Runner, with_masks: bool):
    """For each downstream task, its scoring and its trial's result."""
    session, context = opened(scale, root, row.data, row.settings | {"seed": seed})
    method, steps = context.settings.method, context.plan["steps"] if row.policy else 0
    if row.policy in STRATEGIES:
        strategy = strategy_named(row.policy)
        policy = strategy.search(planned(strategy, context, steps), runner.run).finalists[0].policy
    else:
        policy = session.as_given(preset(row.policy or "crop"))
    (fresh,) = context.fresh_seeds("verdict", 1)

    def scored(session, context, policy, steps):
        scoring = held_back_scoring(session)
        task = TrainAndScore(context.pretraining(policy, method, steps, fresh), scoring, True, True)
        return scoring, runner.run([context.training_trial(task, "final", row.name)])[0]

    scoring, pretrained = scored(session, context, policy, steps)
    yield scoring, pretrained
    if with_masks:
        session, other = opened(scale, root, "masks", {"protocol": "segment"})
        if pretrained.file(WEIGHTS) is None:
            yield held_back_scoring(session), pretrained
            return
        card = context.encoder.card.model_copy(update={"size": session.size})
        encoder = replace(context.encoder, card=card).starting_from(pretrained.file(WEIGHTS))
        yield scored(session, replace(other, encoder=encoder), policy, 0)


def predictions_of(scoring, result) -> np.ndarray:
    stored = result.file(PREDICTIONS)
    return scoring.guess() if stored is None else np.load(io.BytesIO(stored))


def shown(estimate, sign: str) -> str:
    low, high = estimate.interval
    return f"{estimate.value:{sign}.1f} ({low:{sign}.1f} to {high:{sign}.1f})"
