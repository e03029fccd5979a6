"""A run's result in plain words, for the terminal and the report alike."""

from collections.abc import Mapping
from typing import Any

from augsearch.runs.records import Interval, Result, RunRecord, Verdict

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
RANKME_CAVEAT = (
    "RankMe, the effective rank of the features, is shown in place of a score. It is a diagnostic, never a "
    "verdict: an untrained encoder often has the highest."
)


def metric_name(metric: str) -> str:
    return _METRIC_NAMES.get(metric, metric)


def fitness_name(fitness: str | None) -> str:
    return (
        metric_name(fitness) if fitness in ("lid", "rankme") else f"validation {metric_name(fitness or '')}"
    )


def frozen_encoder_in_words(settings: Mapping[str, Any]) -> str:
    """`settings` are by dotted key."""
    if settings.get("dda.encoder"):
        return f"a given, frozen encoder ({settings['dda.encoder']})"
    is_turned = settings.get("dda.first_augmentation") == "rotation"
    planned = {"rotate": "small rotations"} if is_turned else {"crop": "crops", "flip_x": "flips"}
    used = listed([words for name, words in planned.items() if name not in settings["exclude"]])
    return f"a frozen encoder that was pretrained with {f'{used} alone' if used else 'no augmentation'}"


def span(interval: Interval | None, sign: str = "+") -> str:
    return "no interval" if interval is None else f"{interval[0]:{sign}.1f} to {interval[1]:{sign}.1f}"


def headline(record: RunRecord) -> str:
    """The answer of a finished search, in one sentence."""
    verdict = _verdict(record)
    if verdict.metric is None:
        return (
            "The found policy is unverified: no labels judged it, so it may be better or worse than "
            f"{verdict.against}."
        )
    count, noun = len(verdict.by_group), record.data.group_noun
    where = {0: "", 1: f" on this one {noun.removesuffix('s')}"}.get(count, f" on these {count} {noun}")
    return (
        f"{_OUTCOMES[verdict.outcome].format(against=verdict.against)}{where}: {verdict.gain:+z.1f} points of "
        f"{metric_name(verdict.metric)} (95% interval {span(verdict.interval)})."
    )


def verdict_details(record: RunRecord) -> list[str]:
    """What qualifies the headline: the other baselines, what the interval covers, and seeds that went wrong."""
    result, verdict = _result(record), _verdict(record)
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
        for baseline in verdict.baselines:
            name = "the encoder before pretraining" if baseline.name == "untrained" else baseline.name
            lines.append(f"Against {name}: {baseline.gain:+z.1f} ({span(baseline.interval)}).")
        lines += _simpler_choice(verdict)
        trained = verdict.trained
        covered = "seeds and test data" if verdict.covers == "seeds_and_groups" else "seeds only"
        lines.append(
            f"Measured with {result.method} and the {trained.encoder} encoder at "
            f"{trained.size[0]}x{trained.size[1]} px, {trained.steps:,} steps, on {len(verdict.seeds)} fresh seeds. "
            f"Intervals cover {covered}."
        )
    return lines + failures(result)


def failures(result: Result) -> list[str]:
    return [
        f"At least one seed of {row.policy} is marked {row.status}, and counts as it ended."
        for row in result.rows
        if row.status != "ok"
    ]


def _simpler_choice(verdict: Verdict) -> list[str]:
    gains = {verdict.against: (verdict.gain, verdict.interval)} | {
        b.name: (b.gain, b.interval) for b in verdict.baselines
    }
    unbeaten = {
        name: gain or 0.0 for name, (gain, interval) in gains.items() if interval is None or interval[0] <= 0
    }
    if not unbeaten:
        return []
    best = min(unbeaten, key=unbeaten.__getitem__)
    advice = (
        "pretraining at this length has not shown its worth"
        if best == "untrained"
        else f"{best} is a sound choice too"
    )
    if (interval := gains[best][1]) is not None and interval[1] < 0:
        return [
            f"{best} did better than the found policy: {advice if best == 'untrained' else 'use it instead'}."
        ]
    return [f"{listed(list(unbeaten))} did as well, as far as this test can tell: {advice}."]


def listed(names: list[str], conjunction: str = "and") -> str:
    return f" {conjunction} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _result(record: RunRecord) -> Result:
    assert record.result is not None
    return record.result


def _verdict(record: RunRecord) -> Verdict:
    verdict = _result(record).verdict
    assert verdict is not None
    return verdict
