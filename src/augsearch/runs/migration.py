"""Read the records of format 1, which hold names and count no looks, as those of today."""

from augsearch.runs.anonymity import (
    UNNAMED_DATA,
    hide_groups,
    hide_inputs,
    policy_stand_in,
    policy_stand_ins,
    renamed,
)
from augsearch.runs.private import Names
from augsearch.runs.records import FORMAT, RunRecord, TrialRecord

_WITHHELD = (
    "The run warned of its data in words that may name files or groups, so they are left out here. They stand "
    "in its run.json, and augsearch inspect gives today's."
)


def record_from_format_1(stored: RunRecord, earlier_results: int) -> tuple[RunRecord, Names]:
    """Format 1 knew of its earlier results only by their folders, and gave every interval at 95%."""
    record, names = hide_inputs(stored)
    data, result = record.data, record.result
    if data.warnings and (data.name == UNNAMED_DATA or stored.data.source != data.source):
        data = data.model_copy(update={"warnings": (_WITHHELD,)})
    if result is not None:
        stand_ins = policy_stand_ins(row.policy for row in result.rows)
        result, names = hide_groups(renamed(result, stand_ins, {}), data.group_noun, names)
        result = result.model_copy(update={"look": earlier_results + 1})
        names = names.model_copy(update={"policies": {shown: name for name, shown in stand_ins.items()}})
    changes = {"format": FORMAT, "data": data, "result": result, "earlier_results": earlier_results}
    return record.model_copy(update=changes), names


def trial_from_format_1(trial: TrialRecord, names: Names) -> TrialRecord:
    """A final training was named by the path of its policy."""
    if trial.phase != "final":
        return trial
    shown = (shown for shown, name in names.policies.items() if name == trial.name)
    return trial.model_copy(update={"name": next(shown, policy_stand_in(trial.name))})
