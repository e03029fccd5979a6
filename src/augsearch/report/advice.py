"""What a result means for the user, beyond its ranking, in plain words."""

from augsearch.methods.catalogue import CLOSED_FORM, SUPERVISED
from augsearch.report.class_sentences import hurt_classes
from augsearch.report.row_names import row_in_words
from augsearch.runs.records import FROZEN, Result, Row, RunRecord

_STAND_INS = ("small", "six-conv")


def advice(record: RunRecord) -> list[str]:
    return hurt_classes(record) + _on_references(record)


def _on_references(record: RunRecord) -> list[str]:
    """The absolute scores, and whether to start from other weights. Nothing without references."""
    result = record.finished
    frozen = [row for row in result.rows if row.policy in result.references and row.interval is not None]
    if not frozen:
        return []
    own = [row for row in result.rows if row.policy not in result.references]
    leader = max((row for row in own if row is own[0] or row.policy in result.policies), key=_mean)
    shown = (row for row in own if row is own[0] or row is leader or row.policy == result.recommended)
    scores = [*(f"{_called(row)} {row.mean:.1f}" for row in shown), *(_scored(row, result) for row in frozen)]
    lines = [f"Scores: {'; '.join(scores)}."]
    others = [row for row in frozen if row.policy not in result.policies]
    if not others:
        return lines
    lines.append(f"Advice: {_against(record, max(others, key=_mean), leader)}.")
    trained = result.verdict.trained.encoder if result.verdict else record.settings.get("encoder")
    if _is_from_scratch(record) and trained in _STAND_INS:
        lines.append(
            f"The {trained} encoder is a stand-in for a longer training of a larger one. It ranks policies, and "
            "does not show what that training will score."
        )
    return lines


def _against(record: RunRecord, best: Row, leader: Row) -> str:
    """Only the first row has a paired interval against the best reference. `leader` is the policy that scored most."""
    result = record.finished
    first, (low, high) = _called(result.rows[0]), best.gain_interval or (0, 0)
    where = " on these few test images" if result.verdict and result.verdict.covers == "seeds" else ""
    if high < 0:
        return (
            f"{first} beats {best.policy}{where}. Those weights may do better at a larger size, with more labels or "
            "with training"
        )
    if leader is not result.rows[0] and _mean(leader) > _mean(best):
        return (
            f"{_called(leader)} scores above {best.policy}, but only {first} was tested against those weights. To test "
            f"{_called(leader)}, name it first in augsearch compare"
        )
    if low > 0:
        verb = "train" if result.method == SUPERVISED else "pretrain"
        instead = f", and do not {verb} from scratch" if _is_from_scratch(record) else ""
        return f"{best.policy} beats {first}{where} with no training. Use these weights{instead}; {_use(record, best)}"
    return f"{first} is not clearly better than {best.policy}, which needs no training; {_use(record, best)}"


def _use(record: RunRecord, best: Row) -> str:
    result = record.finished
    # The weights of init come first.
    are_others = record.settings.get("init") is None or best.policy != next(iter(result.references))
    if result.method == SUPERVISED:
        search = f"to fine-tune them, search with --method supervised --set init={best.policy.removeprefix(FROZEN)}"
        return search if are_others else "keep them frozen, and train only the last layer"
    if are_others:
        return (
            f"to adapt the weights to your images, search with --set init={best.policy.removeprefix(FROZEN)}"
        )
    is_open = result.method != CLOSED_FORM and record.data.task != "segmentation"
    return f"take them as they are{', or adapt them with --method closed-form' if is_open else ''}"


def _is_from_scratch(record: RunRecord) -> bool:
    return record.settings.get("init") is None and record.finished.method != CLOSED_FORM


def _mean(row: Row) -> float:
    return row.mean or 0.0


def _called(row: Row) -> str:
    return row_in_words(row.policy)


def _scored(row: Row, result: Result) -> str:
    reference = result.references[row.policy]
    height, width = reference.size
    return f"{row.policy} {row.mean:.1f} (at {height}x{width} px, with {reference.labels:,} labels)"
