"""Which classes pay for a policy: a run's comparisons class by class, and the losses in them that are clear."""

from collections.abc import Sequence
from dataclasses import dataclass

from augsearch.runs.records import ClassScore, Removal, RunRecord

_NO_AUGMENTATION = "none"


@dataclass(frozen=True)
class ClassGain:
    name: str
    own: ClassScore
    """Of the comparison's `policy`, with its gain over `against`."""
    is_clear: bool
    """After allowing for the number of classes. A search flags only losses."""

    @property
    def gain(self) -> float:
        assert self.own.gain is not None
        return self.own.gain

    @property
    def score_against(self) -> float:
        assert self.own.score is not None
        return self.own.score - self.gain


@dataclass(frozen=True)
class ByClass:
    policy: str
    against: str
    part: str | None
    """The part of the user's baseline that `policy` has and `against` lacks, if they differ in that alone."""
    classes: tuple[ClassGain, ...]
    """From the largest loss to the largest gain."""
    unscored: tuple[str, ...]

    @property
    def clear_losses(self) -> list[ClassGain]:
        return [each for each in self.classes if each.is_clear and each.gain < 0]

    @property
    def clear_gains(self) -> list[ClassGain]:
        return [each for each in reversed(self.classes) if each.is_clear and each.gain > 0]


def are_clear(classes: Sequence[ClassScore], level: float, *, either_way: bool = False) -> list[bool]:
    """By Bonferroni's rule, which holds however the classes' errors go together."""
    tests = sum(each.p is not None for each in classes) * (1 + either_way)
    return [
        each.p is not None and each.p * tests < 1 - level and (either_way or (each.gain or 0) < 0)
        for each in classes
    ]


def gains_by_class(record: RunRecord) -> list[ByClass]:
    """A comparison gives each row against the first. A search gives the found policy's, and then its removals'."""
    result = record.finished
    first, *others = result.rows
    if not first.classes:
        return []
    if result.verdict is None:
        return [_compared(record, row.policy, first.policy, row.classes) for row in others]
    rows = {row.policy: row for row in others}
    # A part that the found policy shares with the baseline shows only against no augmentation.
    names = dict.fromkeys(name for name in (result.verdict.against, _NO_AUGMENTATION) if name in rows)
    return [
        *(
            _compared(record, first.policy, name, _reversed(rows[name].classes))
            for name in names
            if rows[name].trials != first.trials or result.folds > 1
        ),
        *(of_removal(record, each) for each in result.verdict.removals),
    ]


def of_removal(record: RunRecord, removal: Removal) -> ByClass:
    """The part's own gain, so that a class that it hurts has a loss."""
    having = removal.against or record.verdict.against
    return _compared(record, having, removal.row, _reversed(removal.classes), removal.part)


def _compared(
    record: RunRecord, policy: str, against: str, classes: Sequence[ClassScore], part: str | None = None
) -> ByClass:
    result, names = record.finished, record.data.class_names
    flags = are_clear(classes, result.level, either_way=result.verdict is None)
    gains = [ClassGain(*each) for each in zip(names, classes, flags, strict=True)]
    scored = sorted((each for each in gains if each.own.gain is not None), key=lambda each: each.gain)
    unscored = (each.name for each in gains if each.own.gain is None)
    return ByClass(policy, against, part, tuple(scored), tuple(unscored))


def _reversed(classes: Sequence[ClassScore]) -> list[ClassScore]:
    """As the other policy sees them."""

    def other(own: ClassScore) -> ClassScore:
        if own.score is None or own.gain is None:
            return own
        interval = own.interval and (-own.interval[1], -own.interval[0])
        return own.model_copy(update={"score": own.score - own.gain, "gain": -own.gain, "interval": interval})

    return list(map(other, classes))
