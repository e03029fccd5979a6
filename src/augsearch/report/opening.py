"""What the terminal's ending and the report both open with: the answer, the scores, how sure, and what next."""

from dataclasses import dataclass

from augsearch.analysis.history import gains_of
from augsearch.methods.catalogue import CLOSED_FORM, SUPERVISED
from augsearch.report.advice import Advice, advice, found_preset
from augsearch.report.doubts import doubts
from augsearch.report.next_steps import Invocation, NextStep, next_steps
from augsearch.report.row_names import (
    row_as_subject,
    row_definition,
    row_in_words,
    row_label,
    starting_weights,
)
from augsearch.report.sentences import RANKME_CAVEAT, few_tested, metric_name, percent, span
from augsearch.runs.records import FIRST_LEVEL, FOUND, LABEL_FREE_MEASURE, RunRecord
from augsearch.wording import counted


@dataclass(frozen=True)
class Opening:
    advice: Advice
    heads: list[str]
    rows: list[list[str]]
    """Empty where nothing was compared."""
    marked: int | None
    """The row to use."""
    definitions: list[str]
    """What the rows stand for."""
    certainty: str
    doubts: list[str]
    steps: list[NextStep]

    @property
    def placeholders(self) -> str:
        """What to put in the place of the words that a report's commands use for private paths."""
        commands = " ".join(f"{step.command} " for step in self.steps)
        meanings = {
            Invocation.run: "the folder of this run",
            Invocation.data: "your data, and any options that read it",
            "'given policy'": "the path of that policy",
        }
        return " ".join(
            f"Replace {word} with {meaning}." for word, meaning in meanings.items() if f" {word} " in commands
        )


def opening(record: RunRecord, how: Invocation | None = None) -> Opening:
    result, advised = record.finished, advice(record)
    how = how or Invocation(data=record.data.source.data or Invocation.data)
    names = [row.policy for row in result.rows]
    heads, *rows = _table(record)
    named = names if rows else [result.verdict.against if result.verdict else advised.row]
    defined = {name: row_definition(record, name) for name in named if name}
    if rows and (preset := found_preset(result)):
        words = row_in_words(preset) + (
            "" if preset in names else f", which is {row_definition(record, preset)}"
        )
        defined = {FOUND: words} | {name: each for name, each in defined.items() if name != FOUND}
    is_marked = rows and advised.basis == "won" and advised.row in names
    return Opening(
        advised,
        heads,
        rows,
        names.index(advised.row or "") if is_marked else None,
        [f"{row_as_subject(name)} is {words}." for name, words in defined.items() if words],
        _certainty(record),
        doubts(record, advised),
        next_steps(record, advised, how),
    )


def gain_heading(record: RunRecord) -> str:
    first = record.finished.rows[0].policy
    return "found policy's gain over it" if first == FOUND else f"gain over {row_in_words(first)}"


def _table(record: RunRecord) -> list[list[str]]:
    result = record.finished
    if record.command == "pretrain" or (record.command == "search" and result.metric == LABEL_FREE_MEASURE):
        return [[]]
    table = [["", metric_name(result.metric)]]
    table += [[row_label(row.policy), f"{row.mean:.1f}"] for row in result.rows]
    if result.metric != LABEL_FREE_MEASURE and (gains := gains_of(result)):
        cells = {name: f"{gain:+z.1f} ({span(interval)})" for name, (gain, interval) in gains.items()}
        table[0].append(gain_heading(record))
        for line, row in zip(table[1:], result.rows, strict=True):
            is_same = row.trials == result.rows[0].trials and gains.get(row.policy) == (0, (0, 0))
            line.append("none: it is the same" if is_same else cells.get(row.policy, ""))
    return table


def _certainty(record: RunRecord) -> str:
    result = record.finished
    if result.metric == LABEL_FREE_MEASURE:
        # With nothing to rank by, a search's notes say where its answer comes from.
        notes = result.notes if result.verdict and result.fitness is None else ()
        return RANKME_CAVEAT if record.command == "compare" else " ".join(notes)
    tested = (
        f"{record.data.images['test']:,} test images{' that the search never saw' if result.verdict else ''}"
    )
    if result.folds > 1:
        tested = (
            f"{result.tested:,} labelled images, in {result.folds} folds that each had a search of their own"
        )
    said = [f"{_trained(record)}, and scored on {tested}."]
    if (share := record.settings.get("label_fraction") or 1) < 1:
        said.append(f"Only {100 * share:g}% of the training labels were used.")
    if len(result.rows) > 1 and result.rows[1].gain_interval is not None:
        noun = record.data.group_noun if record.data.groups.get("test") else "images"
        luck = "seeds" if few_tested(record) else f"seeds and test {noun}"
        said.append(
            f"Brackets give {percent(result.level)} intervals, which allow for the luck of {luck}. A gain is clear "
            "if its interval leaves out 0."
        )
    if result.look > 1 and result.rows[0].interval is not None:
        how = "are wider to allow for that" if result.level > FIRST_LEVEL else "were not widened for that"
        said.append(
            f"The run was extended, so the same images have judged it {result.look} times. Its intervals {how}."
        )
    if result.method == CLOSED_FORM and result.verdict and (steps := result.verdict.trained.steps):
        said.append(
            f"The found policy alone had {steps:,} steps of continued pretraining, which its gains include."
        )
    return " ".join(said)


def _trained(record: RunRecord) -> str:
    result, settings = record.finished, record.settings
    own = result.verdict.trained if result.verdict else None
    encoder, (height, width) = (own.encoder, own.size) if own else (settings["encoder"], settings["size"])
    seeds = counted(len(result.rows[0].scores), "fresh seed" if own else "seed")
    subject = f"With each policy, the {starting_weights(record) or encoder} encoder was"
    if result.method == CLOSED_FORM:
        return f"{subject} adapted in closed form at {height}x{width} px on {seeds}"
    how = (
        "trained with the labels"
        if result.method == SUPERVISED
        else f"pretrained by the {result.method} method"
    )
    steps = counted(own.steps if own else settings["steps"], "step")
    return f"{subject} {how} for {steps} at {height}x{width} px on {seeds}"
