"""What the frozen references mean for the user, in plain words."""

from augsearch.methods.catalogue import CLOSED_FORM
from augsearch.runs.records import FOUND, FROZEN, Result, Row, RunRecord

_STAND_INS = ("small", "six-conv")


def advice(record: RunRecord) -> list[str]:
    """The absolute scores, and whether to start from other weights. Nothing without references."""
    result = record.finished
    frozen = [row for row in result.rows if row.policy in result.references and row.interval is not None]
    if not frozen:
        return []
    own = next(row for row in result.rows if row.policy == result.recommended)
    scores = [f"{_called(own)} {own.mean:.1f}", *(_scored(row, result) for row in frozen if row is not own)]
    lines = [f"Scores: {'; '.join(scores)}."]
    others = [row for row in frozen if row.policy not in result.policies]
    if not others:
        return lines
    best, first = max(others, key=lambda row: row.mean or 0.0), _called(result.rows[0])
    init, start = best.policy.removeprefix(FROZEN), record.settings.get("init")
    is_from_scratch = start is None and result.method != CLOSED_FORM
    low, high = best.gain_interval or (0, 0)
    use = "use them as they are, or adapt them with --method closed-form"
    if start is None or best is not frozen[0]:
        use = f"to adapt them to your images, search with --set init={init}"
    if high < 0:
        lines.append(
            f"Advice: {first} beats {best.policy}, so those weights are no better start as they are."
        )
    elif low > 0:
        instead = ", and do not pretrain from scratch" if is_from_scratch else ""
        lines.append(
            f"Advice: {best.policy} beats {first} with no training. Use these weights{instead}; {use}."
        )
    else:
        lines.append(
            f"Advice: {first} is not clearly better than {best.policy}, which needs no training; {use}."
        )
    trained = result.verdict.trained.encoder if result.verdict else record.settings.get("encoder")
    if is_from_scratch and trained in _STAND_INS:
        lines.append(
            f"The {trained} encoder is a stand-in for a longer training of a larger one. It ranks policies, and "
            "does not show what that training will score."
        )
    return lines


def _called(row: Row) -> str:
    return "the found policy" if row.policy == FOUND else row.policy


def _scored(row: Row, result: Result) -> str:
    reference = result.references[row.policy]
    height, width = reference.size
    return f"{row.policy} {row.mean:.1f} (at {height}x{width} px, with {reference.labels:,} labels)"
