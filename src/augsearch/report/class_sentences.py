"""The classes that a policy clearly hurts, in plain words."""

from collections.abc import Sequence

from augsearch.report.row_names import row_in_words
from augsearch.runs.class_gains import ClassGain, gains_by_class, of_removal
from augsearch.runs.records import Removal, RunRecord

_MOST_NAMED, _MOST_DOUBTFUL = 5, 3


def class_measure(metric: str) -> str:
    return {"miou": "IoU", "map": "AP", "auroc": "AUROC"}.get(metric, "recall")


def hurt_classes(record: RunRecord, *, with_parts: bool = False) -> list[str]:
    """A line for each policy that clearly hurts a class. The verdict has its own for a part of the baseline."""
    lines = []
    for each in gains_by_class(record):
        if with_parts and each.part is not None and each.clear_losses:
            lines.append(
                f'In your baseline, "{each.part}" clearly hurts {_in_words(record, each.clear_losses)}.'
            )
        sides = (each.policy, each.against, each.clear_losses), (each.against, each.policy, each.clear_gains)
        lines += [
            f"Compared with {row_in_words(other)}, {row_in_words(loser)} clearly hurts {_in_words(record, losses)}."
            for loser, other, losses in sides
            if losses and each.part is None
        ]
    return lines


def hurt_by_part(record: RunRecord, removal: Removal) -> list[str]:
    """If the part hurts overall, its largest losses point to the cause, even where few images leave them in doubt."""
    comparison = of_removal(record, removal)
    clear = comparison.clear_losses
    said = [f"That part clearly hurts {_in_words(record, clear)}."] if clear else []
    doubtful = [each for each in comparison.classes if each.gain < -removal.gain and not each.is_clear]
    if doubtful and removal.interval and removal.interval[0] > 0:
        names = ", ".join(f"{each.name} ({each.gain:.1f})" for each in doubtful[:_MOST_DOUBTFUL])
        said.append(
            f"Its {'next ' if clear else ''}largest losses, which may be due to chance, are in {names}."
        )
    return said


def _in_words(record: RunRecord, losses: Sequence[ClassGain]) -> str:
    def named(each: ClassGain) -> str:
        count, noun = each.own.groups, record.data.group_noun
        noun = noun.removesuffix("s") if count == 1 else noun
        where = "" if each.own.covers_groups else f", in its {count} test {noun} only"
        return f"{each.name} ({-abs(each.gain):.1f}{where})"

    names = [named(each) for each in losses[:_MOST_NAMED]]
    names += [f"and {len(losses) - _MOST_NAMED:,} more"] if len(losses) > _MOST_NAMED else []
    classes = "1 class" if len(losses) == 1 else f"{len(losses):,} classes"
    return f"the {class_measure(record.finished.metric)} of {classes}: {', '.join(names)}"
