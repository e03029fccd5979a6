"""Scores and verdicts in plain words, for the terminal and the report alike."""

import math
import os

from augsearch.errors import InputError
from augsearch.paths import expanded
from augsearch.report.pipelines import is_pipeline
from augsearch.report.row_names import row_as_subject, row_in_words
from augsearch.runs.records import FOUND, BaselineGain, Interval, RunRecord, SplitCheck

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
COST_EXPLAINED = "Cost is the work of training on one image, where one full-size view costs 1."
RANKME_CAVEAT = (
    "Without labels there are no scores. RankMe counts the directions in which the features vary, so a value near 1 "
    "means that they collapsed. It cannot rank policies: an encoder with random weights often has the highest."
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


def listed(names: list[str], conjunction: str = "and") -> str:
    return f" {conjunction} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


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
    return " ".join([headline(record), *what_was_handed_on(record)])


def headline(record: RunRecord) -> str:
    """The verdict of a finished search, in one sentence."""
    verdict, result = record.verdict, record.finished
    against = row_in_words(verdict.against)
    if verdict.metric is None:
        return f"The found policy is unverified: no labels tested it, so it may be better or worse than {against}."
    return (
        f"{_OUTCOMES[verdict.outcome].format(against=against)}{on_these_alone(record)}: {verdict.gain:+z.1f} points "
        f"of {metric_name(verdict.metric)} ({percent(result.level)} interval {span(verdict.interval)})."
    )


def few_tested(record: RunRecord) -> tuple[int, str] | None:
    """The test groups, or images, and their noun, if they are so few that intervals cover the seeds only."""
    result, data = record.finished, record.data
    groups = data.groups.get("test", 0)
    count, noun = (groups, data.group_noun) if groups else (result.tested or data.images["test"], "images")
    if result.verdict is not None:
        if result.verdict.by_group:
            return len(result.verdict.by_group), data.group_noun
        return (count, noun) if result.verdict.covers == "seeds" else None
    from augsearch.scoring.intervals import FEWEST_GROUPS  # an export, which never gets here, is spared scipy

    return (count, noun) if count < FEWEST_GROUPS else None


def on_these_alone(record: RunRecord) -> str:
    """What to add to a claim that holds for this run's few test groups only."""
    if (few := few_tested(record)) is None:
        return ""
    count, noun = few
    return f" on this one test {noun.removesuffix('s')}" if count == 1 else f" on these {count} test {noun}"


def has_won(baseline: BaselineGain) -> bool:
    return baseline.interval is not None and baseline.interval[1] < 0


def winning_baseline(record: RunRecord) -> str | None:
    """The policy that clearly beat the found one. A run of format 1 handed on the found policy all the same."""
    verdict = record.verdict
    if verdict.recommended != FOUND:
        return verdict.recommended
    winners = [each for each in verdict.gains if each.name in record.finished.policies and has_won(each)]
    return min(winners, key=lambda each: each.gain or 0.0).name if winners else None


def what_was_handed_on(record: RunRecord) -> list[str]:
    """A sentence if the found policy lost, and otherwise none."""
    if (name := winning_baseline(record)) is None:
        return []
    won = f"{row_as_subject(name)} did better than the found policy"
    if record.verdict.recommended == FOUND:
        return [f"{won}, which policy.json holds: use {row_in_words(name)} instead."]
    if is_pipeline(record.finished, name):
        return [f"{won}."]
    return [f"{won}, so policy.json and the weights are those of {row_in_words(name)}."]


def split_doubts(split: SplitCheck | None) -> list[str]:
    if split is None:
        return []
    lines = []
    if split.leaking:
        why = "The split was kept as you gave it, and it leaks" if split.kept_as_given else "The split leaks"
        lines.append(
            f"{why}: {split.leaking:,} training images are copies of a test image, or come from the same group. "
            "The scores may be too high."
        )
    if split.pretrained_on_test == "yes":
        lines.append("The encoder was trained on test images or their groups, so its score may be too high.")
    if split.pretrained_on_test == "unknown":
        lines.append(
            "It is not known what the given weights were trained on. They may have seen the test images."
        )
    return lines
