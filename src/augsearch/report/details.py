"""What a search's test says beyond its answer, without undermining it."""

from augsearch.report.advice import best_published
from augsearch.report.class_sentences import hurt_by_part
from augsearch.report.row_names import SMALL_ENCODERS, row_as_subject, row_in_words, starting_weights
from augsearch.report.sentences import fitness_name, listed, metric_name, on_these_alone, span
from augsearch.runs.records import (
    FOUND,
    GAIN_THAT_MATTERS,
    TRANSLATED,
    UNTRAINED,
    BaselineGain,
    Removal,
    Result,
    RunRecord,
)

_RULE_OF_THREE = 300
"""What none of n images shows may still hold for 300 / n percent of others, at the level of 95%."""


def details(record: RunRecord) -> list[str]:
    result = record.finished
    if result.verdict is None or result.verdict.metric is None:
        return [*_stand_in(record), *_two_views(result)]
    lines = [*removal_findings(record), *_unbeaten(record), *_stand_in(record), *_two_views(result)]
    if result.recommended != FOUND:
        lines.append(
            f"The test images chose {row_in_words(result.recommended)}, so its score may be a little too high. "
            "found.json holds the found policy."
        )
    return lines


def removal_findings(record: RunRecord) -> list[str]:
    """What the user's baseline gains without a part, and the classes that the part hurts."""
    removals = record.finished.verdict.removals if record.finished.verdict else ()
    return [" ".join([_removal_gain(record, each), *hurt_by_part(record, each)]) for each in removals]


def _removal_gain(record: RunRecord, removal: Removal) -> str:
    is_first = removal.against in (None, TRANSLATED)
    low, high = removal.interval or (0, 0)
    meaning = "so leave it out" if low > 0 else "so keep it" if high < 0 else "which is no clear difference"
    return (
        f'Leaving "{removal.part}" out of your baseline {"gives" if is_first else "as well gives a further"} '
        f"{removal.gain:+z.1f} points of {metric_name(record.finished.metric)} ({span(removal.interval)}), {meaning}."
    )


def _stand_in(record: RunRecord) -> list[str]:
    result = record.finished
    encoder = result.verdict.trained.encoder if result.verdict else record.settings.get("encoder")
    if best_published(result) is None or starting_weights(record) or encoder not in SMALL_ENCODERS:
        return []
    return [
        f"The policies were tested on a tiny network ({encoder}), which is enough to rank them. A larger one that "
        "trains for longer may score much higher."
    ]


def _two_views(result: Result) -> list[str]:
    if result.two_views is None:
        return []
    gap, metric = result.two_views.gives_up, fitness_name(result.fitness)
    if gap is None:
        price = "Without labels, it is not known how much worse that is"
    elif round(gap, 1) > 0:
        price = f"It scored {gap:.1f} points of {metric} below the found policy"
    else:
        price = f"Its {metric} was no lower than the found policy's"
    return [f"If your training loop takes only two views of one size, use two-views.json. {price}."]


def _unbeaten(record: RunRecord) -> list[str]:
    """On each baseline whose interval holds 0: whether it did as well, or the test cannot tell."""
    verdict, lines, unsettled = record.verdict, [], []
    points, where = f"{GAIN_THAT_MATTERS:g} point", on_these_alone(record)
    references = record.finished.references.keys() - record.finished.policies.keys()
    for each in (each for each in verdict.gains if each.name not in references):
        if each.interval is None or not each.interval[0] <= 0 <= each.interval[1]:
            continue
        if _is_the_found_policy(record, each) and each.name not in record.finished.references:
            continue
        if _largest_gain(record, each) >= GAIN_THAT_MATTERS:
            unsettled.append(each)
        elif each.name == UNTRAINED:
            lines.append(
                f"Pretraining for this long gains less than {points} over the starting encoder{where}."
            )
        elif each.name in record.finished.references:
            lines.append(f"Adapting the encoder gains less than {points}{where}.")
        elif verdict.recommended == FOUND:
            lines.append(
                f"{row_as_subject(each.name)} did as well{where}, and is a sound choice too: the found policy gains "
                f"less than {points} over it."
            )
    if unsettled:
        names = listed([row_in_words(each.name) for each in unsettled], "or")
        which = f"For {row_in_words(unsettled[0].name)}, it" if len(unsettled) > 1 else "It"
        lines.append(
            f"This test cannot tell whether the found policy beats {names}. {which} would take "
            f"{_larger_test(record, unsettled[0])} to find out."
        )
    return lines


def _is_the_found_policy(record: RunRecord, baseline: BaselineGain) -> bool:
    trials = {row.policy: row.trials for row in record.finished.rows}
    # The trials are those of the first fold, and the others may have found something else.
    return trials[baseline.name] == trials[FOUND] and (
        record.finished.folds == 1 or baseline.interval == (0, 0)
    )


def _largest_gain(record: RunRecord, baseline: BaselineGain) -> float:
    """Few images may all agree by luck, and leave the interval no width. The rule of three covers that."""
    assert baseline.interval is not None
    if _is_the_found_policy(record, baseline):
        return 0.0
    tested = record.finished.tested or record.data.images["test"]
    return max(baseline.interval[1], (baseline.gain or 0.0) + _RULE_OF_THREE / tested)


def _larger_test(record: RunRecord, baseline: BaselineGain) -> str:
    assert baseline.interval is not None
    data, needed = record.data, baseline.settled_by
    noun = data.group_noun if data.groups.get("test") else "images"
    if baseline.interval[1] < GAIN_THAT_MATTERS:
        return f"more than {_RULE_OF_THREE / (GAIN_THAT_MATTERS - (baseline.gain or 0.0)):,.0f} test images"
    if needed is None:
        return f"more seeds and more test {noun}"
    amounts = [] if needed.test_size is None else [f"{needed.test_size:,} labelled test {noun}"]
    amounts += [] if needed.seeds is None else [f"{needed.seeds} seeds (--set verdict.seeds={needed.seeds})"]
    return f"about {listed(amounts)}"
