"""What to use, as a finished run's scores have it."""

from dataclasses import dataclass
from typing import Literal

from augsearch.methods.catalogue import CLOSED_FORM, SUPERVISED
from augsearch.policy.presets import PRESET_DESCRIPTIONS
from augsearch.report.pipelines import is_pipeline
from augsearch.report.row_names import row_as_subject, row_in_words, starting_weights
from augsearch.report.sentences import (
    headline,
    listed,
    metric_name,
    on_these_alone,
    percent,
    span,
    what_was_handed_on,
    winning_baseline,
)
from augsearch.runs.records import FOUND, FROZEN, LABEL_FREE_MEASURE, UNTRAINED, Result, Row, RunRecord
from augsearch.wording import counted


@dataclass(frozen=True)
class Advice:
    sentence: str
    row: str | None
    """The one to use. None if nothing tested the run, or if the test could not choose."""
    reasons: tuple[str, ...] = ()
    basis: Literal["won", "tied", "untested"] = "won"


def advice(record: RunRecord) -> Advice:
    if record.command == "pretrain":
        return _after_pretraining(record)
    among_policies = _after_search(record) if record.command == "search" else _after_comparison(record)
    if (winner := winning_weights(record.finished)) is None:
        return among_policies
    result, name = record.finished, winner.policy.removeprefix(FROZEN)
    first = row_in_words(result.rows[0].policy)
    reason = f"Without any training, they beat {first}{on_these_alone(record)}: {_gain(result, winner)}."
    if starting_weights(record) is None and result.method != CLOSED_FORM:
        sentence = f"Start from the published weights {name}, and do not train from scratch."
    elif is_starting_row(record, winner.policy):
        sentence = f"Use the weights {name} as they are."
    else:
        sentence = f"Start from the published weights {name} instead."
    return Advice(sentence, winner.policy, (reason, *among_policies.reasons))


def best_published(result: Result) -> Row | None:
    """Among the frozen encoders that stand beside the policies."""
    rows = (row for row in result.rows if row.policy in result.references.keys() - result.policies.keys())
    return max((row for row in rows if row.interval is not None), key=mean_of, default=None)


def best_policy(result: Result) -> Row:
    own = [row for row in result.rows if row.policy not in result.references]
    return max((row for row in own if row is own[0] or row.policy in result.policies), key=mean_of)


def unbeaten_weights(result: Result) -> Row | None:
    """The best of them, unless the first row clearly beat it."""
    best = best_published(result)
    return None if best is None or (best.gain_interval or (0, 0))[1] < 0 else best


def winning_weights(result: Result) -> Row | None:
    """Only the first row has a paired interval against them, so no other policy may have scored above them."""
    best = best_published(result)
    if best is None or best.gain_interval is None or best.gain_interval[0] <= 0:
        return None
    rivals = (mean_of(row) for row in result.rows if row.policy in result.policies)
    return best if max(rivals, default=0) <= mean_of(best) else None


def is_starting_row(record: RunRecord, name: str) -> bool:
    """The weights that a run starts from come first among the frozen ones."""
    has_weights = starting_weights(record) is not None or record.finished.method == CLOSED_FORM
    return has_weights and name == next(iter(record.finished.references), None)


def mean_of(row: Row) -> float:
    return row.mean or 0.0


def found_preset(result: Result) -> str | None:
    """The preset that won the search, if one did."""
    standings = result.rungs[-1].standings if result.rungs else ()
    name = next((each.name for each in standings if each.trials in result.finalists[:1]), None)
    return name if name in PRESET_DESCRIPTIONS else None


def _after_search(record: RunRecord) -> Advice:
    result, verdict, reasons = record.finished, record.verdict, (headline(record),)
    is_closed_form = result.method == CLOSED_FORM
    if verdict.outcome == "unverified":
        what = "the adapted encoder" if is_closed_form else "the found policy"
        return Advice(f"Start with {what}, and label some images to test it.", FOUND, reasons, "untested")
    if (winner := winning_baseline(record)) is not None:
        return Advice(_use(record, winner), winner, (*reasons, *what_was_handed_on(record)))
    if verdict.outcome == "better":
        return Advice(_use(record, FOUND), FOUND, reasons)
    if verdict.against in result.references:
        sentence = f"Use either the adapted encoder or {verdict.against}: adapting it brought no clear gain."
        return Advice(sentence, FOUND, reasons, "tied")
    if harmful := [f'"{each.part}"' for each in verdict.removals if each.interval and each.interval[0] > 0]:
        sentence = f"You can keep {row_in_words(verdict.against)}, but leave out {listed(harmful)}."
        return Advice(sentence, verdict.against, reasons, "tied")
    if record.settings.get("baseline"):
        sentence = f"You can keep {row_in_words(verdict.against)}: the search found nothing clearly better."
        return Advice(sentence, verdict.against, reasons, "tied")
    if found_preset(result) == verdict.against:
        sentence = f"Use {row_in_words(verdict.against)}: the search found nothing better."
        return Advice(sentence, FOUND, reasons, "tied")
    either = (
        f"Use either the found policy or {row_in_words(verdict.against)}: this test cannot tell them apart."
    )
    return Advice(either, FOUND, reasons, "tied")


def _use(record: RunRecord, name: str) -> str:
    result = record.finished
    if name in result.references or name == UNTRAINED:
        weights = starting_weights(record)
        return f"Use the encoder {weights} as it is." if weights else "Use the starting encoder as it is."
    if result.method == CLOSED_FORM and record.command == "search":
        return f"Use the encoder that this run adapted with {row_in_words(name)}."
    if is_pipeline(result, name):
        return f"Keep your pipeline, {name}."
    if name == FOUND and (preset := found_preset(result)):
        return f"Use the found policy, which is {row_in_words(preset)}."
    return f"Use {row_in_words(name)}."


def _after_comparison(record: RunRecord) -> Advice:
    result = record.finished
    if result.metric == LABEL_FREE_MEASURE:
        sentence = "Label some images first: without labels, a comparison cannot say which policy is better."
        return Advice(sentence, None, basis="untested")
    first, *others = (row for row in result.rows if row.policy not in result.references)
    if not others:
        interval = _interval(result, first.interval, "")
        scored = f"scores {first.mean:.1f} points of {metric_name(result.metric)} ({interval})"
        return Advice(f"{row_as_subject(first.policy)} {scored}.", first.policy)
    best, where = max(others, key=lambda row: row.gain or 0.0), on_these_alone(record)
    one, other = row_in_words(first.policy), row_in_words(best.policy)
    if best.gain_interval is None:
        reason = f"Against {one}, {other} has {_gain(result, best)}."
        return Advice("Repeat this with more seeds: one cannot tell policies apart.", None, (reason,), "tied")
    if best.gain_interval[0] > 0:
        reason = (
            f"{row_as_subject(best.policy)} scores highest, and is better than {one}{where}: "
            f"{_gain(result, best)}."
        )
        return Advice(_use(record, best.policy), best.policy, (reason,))
    if all(row.gain_interval and row.gain_interval[1] < 0 for row in others):
        reason = (
            f"{row_as_subject(first.policy)} scores highest, and the next, {other}, is worse{where}: "
            f"{_gain(result, best)}."
        )
        return Advice(_use(record, first.policy), first.policy, (reason,))
    named = f"{other}, the best of the other {len(others)}," if len(others) > 1 else other
    reason = f"There is no clear difference between {named} and {one}{where}: {_gain(result, best)}."
    return Advice(
        f"Use either {one} or {other}: this test cannot tell them apart.", first.policy, (reason,), "tied"
    )


def _after_pretraining(record: RunRecord) -> Advice:
    result, settings = record.finished, record.settings
    name, steps = result.rows[0].policy, counted(settings["steps"] or 0, "step")
    how = {
        CLOSED_FORM: "adapted in closed form, with no training,",
        SUPERVISED: f"trained with the labels for {steps},",
    }.get(result.method, f"pretrained by the {result.method} method for {steps},")
    reasons = [f"The {settings['encoder']} encoder was {how} under {row_in_words(name)}."]
    if result.method == SUPERVISED:
        reasons.append(f"The saved weights hold the encoder alone, without its {head_of(record)}.")
    return Advice("The encoder is ready, and has not been tested yet.", name, tuple(reasons), "untested")


def head_of(record: RunRecord) -> str:
    return "decoder" if record.data.task == "segmentation" else "classifier"


def _gain(result: Result, row: Row) -> str:
    return f"{row.gain:+z.1f} points of {metric_name(result.metric)} ({_interval(result, row.gain_interval, '+')})"


def _interval(result: Result, interval: tuple[float, float] | None, sign: str) -> str:
    if interval is None:
        return "one seed gives no interval"
    return f"{percent(result.level)} interval {span(interval, sign)}"
