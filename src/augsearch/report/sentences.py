"""A run's result in plain words, for the terminal and the report alike."""

import math
import os

from augsearch.errors import InputError
from augsearch.methods.catalogue import CLOSED_FORM, SUPERVISED
from augsearch.paths import expanded
from augsearch.report.advice import advice
from augsearch.report.class_sentences import hurt_by_part
from augsearch.report.pipelines import is_pipeline
from augsearch.report.row_names import row_in_words
from augsearch.runs.records import (
    FIRST_LEVEL,
    FOUND,
    GAIN_THAT_MATTERS,
    TRANSLATED,
    UNTRAINED,
    BaselineGain,
    Interval,
    Removal,
    Result,
    RunRecord,
    SplitCheck,
    Verdict,
)

_METRIC_NAMES = {
    "balanced_accuracy": "balanced accuracy",
    "map": "mAP",
    "auroc": "macro AUROC",
    "miou": "mIoU",
    "rankme": "RankMe",
    "lid": "sampled LID",
}
_OUTCOMES = {
    "better": "The found policy is better than {against}",
    "no_clear_difference": "There is no clear difference between the found policy and {against}",
    "worse": "The found policy is worse than {against}",
}
_RULE_OF_THREE = 300
"""What none of n images shows may still hold for 300 / n percent of others, at the level of 95%."""
COST_EXPLAINED = "Cost is the pixels that one image gives a training step, counted in full-size views."
RANKME_CAVEAT = (
    "RankMe, the effective rank of the features, is shown in place of a score. It is a diagnostic, never a "
    "verdict: an untrained encoder often has the highest."
)


def cost_in_words(cost: float | None) -> str:
    return "" if cost is None or math.isnan(cost) else f"{round(cost, 2):g}"


def metric_name(metric: str) -> str:
    return _METRIC_NAMES.get(metric, metric)


def fitness_name(fitness: str | None) -> str:
    return (
        metric_name(fitness) if fitness in ("lid", "rankme") else f"validation {metric_name(fitness or '')}"
    )


def span(interval: Interval | None, sign: str = "+") -> str:
    return "no interval" if interval is None else f"{interval[0]:{sign}z.1f} to {interval[1]:{sign}z.1f}"


def percent(level: float) -> str:
    """95%, 98.3%, 99.17%: two digits of what the level leaves out."""
    return f"{100 - float(f'{100 * (1 - level):.2g}'):g}%"


def verdict_line(policy: str | os.PathLike[str]) -> str | None:
    """The verdict in one line, if `policy` is a search's folder, or its policy.json or found.json.

    It names nothing of the data, and needs neither torch nor the run's private file.
    """
    path = expanded(policy)
    path = path.parent if path.name in ("policy.json", "found.json") else path
    if not (path / "run.json").is_file():
        return None
    from augsearch.runs.folder import RunFolder  # its lock imports asyncio, which a preset's export is spared

    try:
        record = RunFolder(path).record()
    except InputError:
        return "The run.json of this policy cannot be read, so its verdict is not known."
    if record.command != "search":
        return None
    if record.result is None:
        return "The search for this policy is not finished, so it has no verdict."
    return " ".join([headline(record), *_winner(record.finished, record.verdict)])


def headline(record: RunRecord) -> str:
    """The answer of a finished search, in one sentence."""
    verdict = record.verdict
    if verdict.metric is None:
        return (
            "The found policy is unverified: no labels judged it, so it may be better or worse than "
            f"{verdict.against}."
        )
    count, noun = len(verdict.by_group), record.data.group_noun
    result = record.finished
    if verdict.covers == "seeds" and not count:
        count, noun = result.tested or record.data.images["test"], "test images"
    look = f", at look {result.look} on this test split" if result.look > 1 else ""
    where = {0: "", 1: f" on this one {noun.removesuffix('s')}"}.get(count, f" on these {count} {noun}")
    return (
        f"{_OUTCOMES[verdict.outcome].format(against=verdict.against)}{where}: {verdict.gain:+z.1f} points of "
        f"{metric_name(verdict.metric)} ({percent(result.level)} interval {span(verdict.interval)}{look})."
    )


def verdict_details(record: RunRecord) -> list[str]:
    """What qualifies the headline: the other baselines, what the interval covers, and seeds that went wrong."""
    result, verdict = record.finished, record.verdict
    lines = []
    if verdict.metric is not None:
        if verdict.by_group:
            gains = (
                f"{name} {'no data' if gain is None else f'{gain:+z.1f}'}"
                for name, gain in verdict.by_group.items()
            )
            # The others pool all test images, so the whole can gain where each group loses.
            caveat = "" if verdict.metric.endswith("accuracy") else " (the whole is not their mean)"
            lines.append(
                f"Gain in each{caveat}: {', '.join(gains)}. Too few to speak for other {record.data.group_noun}."
            )
        lines += removal_findings(record)
        lines += [
            f"Against {_called(each)}: {each.gain:+z.1f} ({span(each.interval)})."
            for each in verdict.baselines
        ]
        lines += _winner(result, verdict)
        if verdict.recommended != FOUND:
            lines.append(
                "The test made that choice, so it may flatter its winner a little. found.json holds the found policy."
            )
        lines += _unbeaten(record)
        covered = "seeds and test data" if verdict.covers == "seeds_and_groups" else "seeds only"
        lines.append(f"{_measured(result, verdict)} Intervals cover {covered}.")
    return lines + _two_views(result) + cautions(result) + advice(record)


def removal_findings(record: RunRecord) -> list[str]:
    """What the user's baseline gains without a part, and the classes that the part hurts."""
    removals = record.finished.verdict.removals if record.finished.verdict else ()
    return [" ".join([_removal_gain(record, each), *hurt_by_part(record, each)]) for each in removals]


def _removal_gain(record: RunRecord, removal: Removal) -> str:
    is_first = removal.against in (None, TRANSLATED)
    low, high = removal.interval or (0, 0)
    meaning = "so leave it out" if low > 0 else "so keep it" if high < 0 else "which is no clear difference"
    basis = " Both sides are its translation into a policy." if removal.against == TRANSLATED else ""
    return (
        f"Yours, {'' if is_first else 'also '}without {removal.part}: {'' if is_first else 'a further '}"
        f"{removal.gain:+z.1f} points of {metric_name(record.finished.metric)} ({span(removal.interval)}), "
        f"{meaning}.{basis}"
    )


def _measured(result: Result, verdict: Verdict) -> str:
    trained, is_closed_form = verdict.trained, result.method == CLOSED_FORM
    if result.method == SUPERVISED:
        return (
            f"Under each policy, the {trained.encoder} encoder was trained with the labels for {trained.steps:,} "
            f"steps at {trained.size[0]}x{trained.size[1]} px, on {len(verdict.seeds)} fresh seeds."
        )
    steps = f"{trained.steps:,} steps, " if trained.steps and not is_closed_form else ""
    said = [
        f"Measured with {result.method} and the {trained.encoder} encoder at {trained.size[0]}x{trained.size[1]} px, "
        f"{steps}on {len(verdict.seeds)} fresh seeds."
    ]
    if trained.steps and is_closed_form:
        said.append(
            f"The found policy alone had {trained.steps:,} steps of continued pretraining, which its gains include."
        )
    if result.folds > 1:
        said.append(
            f"Each of {result.tested:,} labels was tested once, by a search that never saw it. The scores pool those "
            f"{result.folds} searches, and the files are the first one's."
        )
    return " ".join(said)


def _two_views(result: Result) -> list[str]:
    if result.two_views is None:
        return []
    gap, metric = result.two_views.gives_up, fitness_name(result.fitness)
    if gap is None:
        price = "No labels measured what it gives up"
    elif round(gap, 1) > 0:
        price = f"It scored {gap:.1f} points of {metric} below the found policy"
    else:
        price = f"Its {metric} was no lower than the found policy's"
    return [f"If your training loop takes only two views of one size, use two-views.json. {price}."]


def cautions(result: Result) -> list[str]:
    """What qualifies the scores of any command."""
    return split_doubts(result.split) + _earlier_looks(result) + _failures(result)


def split_doubts(split: SplitCheck | None) -> list[str]:
    if split is None:
        return []
    lines = []
    if split.leaking:
        why = "The split was kept as given" if split.kept_as_given else "The split leaks"
        lines.append(
            f"{why}: {split.leaking:,} training images share a group or a picture with a test image."
        )
    if split.pretrained_on_test == "yes":
        lines.append("The encoder was trained on test images or their groups, which flatters its score.")
    if split.pretrained_on_test == "unknown":
        lines.append(
            "It is not known what the given weights were trained on. They may have seen the test images."
        )
    return lines


def _earlier_looks(result: Result) -> list[str]:
    if result.look == 1 or result.rows[0].interval is None:
        return []
    widened = (
        f"Its intervals are {percent(result.level)} ones, so that extending a run does not win by chance."
        if result.level > FIRST_LEVEL
        else "Its intervals were not widened for the earlier looks."
    )
    return [f"The run was extended, and this is look {result.look} at the same test split. {widened}"]


def _failures(result: Result) -> list[str]:
    return [
        f"At least one seed of {row.policy} is marked {row.status}, and counts as it ended."
        for row in result.rows
        if row.status != "ok"
    ]


def _called(baseline: BaselineGain) -> str:
    return "the encoder before pretraining" if baseline.name == UNTRAINED else row_in_words(baseline.name)


def _has_won(baseline: BaselineGain) -> bool:
    return baseline.interval is not None and baseline.interval[1] < 0


def _winner(result: Result, verdict: Verdict) -> list[str]:
    """A run of an earlier version handed on the found policy even if it lost."""
    if (name := verdict.recommended) != FOUND:
        if is_pipeline(result, name):
            return [f"{name} did better than the found policy."]
        name = row_in_words(name)
        return [
            f"{name} did better than the found policy, so policy.json and the weights are those of {name}."
        ]
    winners = [each for each in verdict.gains if each.name in result.policies and _has_won(each)]
    if not winners:
        return []
    name = min(winners, key=lambda each: each.gain or 0.0).name
    return [f"{name} did better than the found policy, which policy.json holds: use {name} instead."]


def _unbeaten(record: RunRecord) -> list[str]:
    """On each baseline whose interval holds 0: whether it did as well, or the test cannot tell."""
    verdict, lines, unsettled = record.verdict, [], []
    points = f"{GAIN_THAT_MATTERS:g} point"
    where = f" on these {record.data.group_noun}" if verdict.by_group else ""
    references = record.finished.references.keys() - record.finished.policies.keys()
    for each in (each for each in verdict.gains if each.name not in references):
        name, is_policy = _called(each), each.name != UNTRAINED
        if _has_won(each) and not is_policy:
            lines.append(
                f"{name.capitalize()} did better: pretraining at this length has not shown its worth."
            )
        if each.interval is None or not each.interval[0] <= 0 <= each.interval[1]:
            continue
        if _largest_gain(record, each) >= GAIN_THAT_MATTERS:
            unsettled.append(each)
        elif not is_policy:
            lines.append(f"Pretraining at this length gains less than {points}{where}.")
        elif verdict.recommended == FOUND:
            lines.append(
                f"{name} did as well{where}, and is a sound choice too: a gain of {points} over it is ruled out."
            )
    if unsettled:
        names = listed([_called(each) for each in unsettled], "or")
        lines.append(
            f"This test cannot tell whether the found policy beats {names}: the gain may be nothing, or {points} "
            f"or more. Against {_called(unsettled[0])}, {_remedy(record, unsettled[0])}."
        )
    return lines


def _largest_gain(record: RunRecord, baseline: BaselineGain) -> float:
    """Few images may all agree by luck, and leave the interval no width. The rule of three covers that."""
    assert baseline.interval is not None
    trials = {row.policy: row.trials for row in record.finished.rows}
    # The trials are those of the first fold, and the others may have found something else.
    if trials[baseline.name] == trials[FOUND] and (record.finished.folds == 1 or baseline.interval == (0, 0)):
        return 0.0
    tested = record.finished.tested or record.data.images["test"]
    return max(baseline.interval[1], (baseline.gain or 0.0) + _RULE_OF_THREE / tested)


def _remedy(record: RunRecord, baseline: BaselineGain) -> str:
    assert baseline.interval is not None
    data, needed = record.data, baseline.settled_by
    noun = data.group_noun if data.groups.get("test") else "images"
    if baseline.interval[1] < GAIN_THAT_MATTERS:
        images = _RULE_OF_THREE / (GAIN_THAT_MATTERS - (baseline.gain or 0.0))
        return f"more than {images:,.0f} test images might settle it"
    if needed is None:
        return f"it would take more seeds and more test {noun} to settle it"
    amounts = [] if needed.test_size is None else [f"{needed.test_size:,} labelled test {noun}"]
    amounts += [] if needed.seeds is None else [f"{needed.seeds} seeds (--set verdict.seeds={needed.seeds})"]
    return f"about {listed(amounts)} should settle it"


def listed(names: list[str], conjunction: str = "and") -> str:
    return f" {conjunction} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
