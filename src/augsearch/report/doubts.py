"""What undermines a run's answer, and so must stand beside it."""

from augsearch.methods.catalogue import CLOSED_FORM, SUPERVISED
from augsearch.report.advice import Advice, best_policy, mean_of, unbeaten_weights, winning_weights
from augsearch.report.class_sentences import hurt_classes
from augsearch.report.row_names import row_as_subject, row_in_words
from augsearch.report.sentences import few_tested, has_won, split_doubts
from augsearch.runs.records import FOUND, LABEL_FREE_MEASURE, UNTRAINED, Result, RunRecord
from augsearch.strategies.auto.cautions import FEWEST_TELLING_STEPS, biases_the_test
from augsearch.wording import counted

_ENDINGS = {
    "collapsed": "collapsed, so that all images got nearly the same features",
    "nan": "diverged, so that its loss was no longer a number",
    "failed": "failed",
}


def doubts(record: RunRecord, advised: Advice) -> list[str]:
    """Noise in the search is not among them: the verdict is measured afresh, and its interval allows for that."""
    result = record.finished
    lines = [*split_doubts(result.split), *_failures(result)]
    if record.command == "pretrain" or result.metric == LABEL_FREE_MEASURE:
        return lines
    lines += [*_few_groups(record), *_too_short(record, advised), *_published_as_good(result)]
    return [*lines, *_no_use_pretraining(result), *_unchanged_weights(result), *hurt_classes(record)]


def _failures(result: Result) -> list[str]:
    counts = "" if result.metric == LABEL_FREE_MEASURE else " It counts in the score all the same."
    return [
        f"{'At least one' if len(row.trials) > 1 else 'The'} training under {row_in_words(row.policy)} "
        f"{_ENDINGS[row.status]}.{counts}"
        for row in result.rows
        if row.status != "ok"
    ]


def _few_groups(record: RunRecord) -> list[str]:
    if (few := few_tested(record)) is None:
        return []
    (count, noun), verdict = few, record.finished.verdict
    said = (
        f"The test split holds only {counted(count, noun.removesuffix('s'))}, so the intervals cover the luck of the "
        f"seeds only. The result may not hold for other {noun}."
    )
    if verdict is not None and len(verdict.by_group) > 1:
        gains = (
            f"{'no data' if gain is None else f'{gain:+z.1f}'} in {name}"
            for name, gain in verdict.by_group.items()
        )
        said += f" The gain is {', '.join(gains)}."
        if not (verdict.metric or "").endswith("accuracy"):
            said += " The overall gain pools all images, so it need not lie among these."
    return [said]


def _too_short(record: RunRecord, advised: Advice) -> list[str]:
    result = record.finished
    if result.method == CLOSED_FORM:
        return []
    steps = result.verdict.trained.steps if result.verdict else record.settings["steps"]
    is_own_length = not {"steps", "epochs", "verdict.steps"}.isdisjoint(record.given)
    if biased := list(filter(biases_the_test, result.notes)):
        return biased
    if result.method == SUPERVISED and steps < FEWEST_TELLING_STEPS:
        return [
            f"The trainings had only {counted(steps, 'step')}, and such short ones favour little or no augmentation. "
            "If your own training is longer, give its length with --set epochs=N."
        ]
    if advised.basis == "won" or steps >= FEWEST_TELLING_STEPS:
        return []
    return [
        f"The trainings had only {counted(steps, 'step')}, after which most policies still score alike. "
        f"Raise {'steps or epochs' if is_own_length else '--budget'} to tell them apart."
    ]


def _published_as_good(result: Result) -> list[str]:
    best, first, leader = unbeaten_weights(result), result.rows[0], best_policy(result)
    if best is None or winning_weights(result):
        return []
    if leader is not first and mean_of(leader) > mean_of(best):
        return [
            f"{row_as_subject(leader.policy)} scores above {best.policy}, but only {row_in_words(first.policy)} was "
            "tested against those weights. To test it too, name it first in augsearch compare."
        ]
    return [
        f"{row_as_subject(first.policy)} is not clearly better than {best.policy}, which needs no training."
    ]


def _no_use_pretraining(result: Result) -> list[str]:
    gains = result.verdict.gains if result.verdict else ()
    if not any(each.name == UNTRAINED and has_won(each) for each in gains):
        return []
    return ["The starting encoder did better than the found policy, so pretraining for this long did harm."]


def _unchanged_weights(result: Result) -> list[str]:
    """The scores pool several searches, and the files are the first one's."""
    if result.folds == 1 or result.verdict is None or result.verdict.outcome != "better":
        return []
    if result.verdict.trained.steps or any(
        view.get("crop") or view.get("stages") for view in result.policies[FOUND]["views"]
    ):
        return []
    return [
        "The gain comes from the searches on other folds. The search whose weights were saved found no change that "
        "helps, so those weights are the frozen ones."
    ]
