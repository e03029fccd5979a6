"""The verdict: the found policy, which stands first, against each baseline."""

from collections.abc import Sequence

from augsearch.experiment.finals import Standings
from augsearch.experiment.removals import TakenApart
from augsearch.runs.records import FOUND, BaselineGain, Removal, Trained, Verdict
from augsearch.scoring.intervals import outcome, settling_test


def give_verdict(
    standings: Standings, trained: Trained, group_names: Sequence[str], against_name: str | None = None
) -> Verdict:
    """The outcome is against the second row, unless another is named."""
    finals = standings.finals
    names = sorted(finals.names[1:], key=lambda name: name != against_name)
    if finals.scoring is None:
        return Verdict(
            outcome="unverified",
            metric=None,
            against=names[0],
            gain=None,
            interval=None,
            baselines=tuple(BaselineGain(name=name, gain=None, interval=None) for name in names[1:]),
            trained=trained,
        )
    estimates = [standings.gain(0, finals.names.index(name)) for name in names]
    against, *others = (
        BaselineGain(
            name=name,
            gain=estimate.value,
            interval=estimate.interval,
            by_group={group_names[group]: gain for group, gain in estimate.per_group.items() if group_names},
            settled_by=settling_test(estimate, finals.look),
        )
        for name, estimate in zip(names, estimates, strict=True)
    )
    return Verdict(
        outcome=outcome(against.interval),
        metric=finals.scoring.metric,
        against=against.name,
        gain=against.gain,
        interval=against.interval,
        baselines=tuple(others),
        trained=trained,
        seeds=tuple(finals.seeds),
        covers=estimates[0].covers,
        by_group=against.by_group,
        settled_by=against.settled_by,
        recommended=_recommended([each for each in (against, *others) if each.name in standings.policies()]),
    )


def judge_removals(standings: Standings, apart: TakenApart) -> tuple[Removal, ...]:
    """Each against the row that still has its part. The baseline is the second row."""
    names, removals = standings.finals.names, []
    against = None if apart.translated is None else apart.translated.name
    for part, entrant in apart.trimmed:
        pair = names.index(entrant.name), 1 if against is None else names.index(against)
        gain = standings.gain(*pair)
        removals.append(
            Removal(
                part=part,
                row=entrant.name,
                against=against,
                gain=gain.value,
                interval=gain.interval,
                classes=standings.classes(*pair),
            )
        )
        against = entrant.name
    return tuple(removals)


def _recommended(gains: Sequence[BaselineGain]) -> str:
    """The best of the baseline policies that clearly beat the found one, if any did."""
    winners = [each for each in gains if outcome(each.interval) == "worse"]
    return min(winners, key=lambda each: each.gain or 0.0).name if winners else FOUND
