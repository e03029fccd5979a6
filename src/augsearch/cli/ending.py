"""How `search`, `compare` and `pretrain` end in the terminal: the answer first, then the policy and the files."""

import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from augsearch.cli.options import DATA
from augsearch.cli.printing import carried_over, print_lines, table
from augsearch.console import duration
from augsearch.methods.catalogue import CLOSED_FORM, SUPERVISED
from augsearch.policy.words import describe_views
from augsearch.report.advice import head_of
from augsearch.report.details import details
from augsearch.report.next_steps import Invocation
from augsearch.report.opening import Opening, opening
from augsearch.report.pipelines import is_pipeline, keep_yours
from augsearch.report.row_names import row_as_subject
from augsearch.runs.folder import RunFolder
from augsearch.runs.records import FOUND, RunRecord
from augsearch.runs.stored import stored_policy
from augsearch.strategies.auto.cautions import is_about_length
from augsearch.wording import counted

_WIDEST = 110
_AFTER_THE_DEMO = [
    "Now try your own images. Put them in my_images/, with one folder for each class, and run:",
    "  augsearch inspect my_images    # shows how they are read and split",
    "  augsearch search my_images     # searches for 10 minutes",
]


def print_ending(folder: RunFolder, record: RunRecord, data: str, given: Mapping[str, Any]) -> None:
    how = Invocation(str(folder.path), data, {name: given[name] for name in DATA}, carried_over(given))
    top = opening(record, how)
    paragraphs = [
        _prose([top.advice.sentence, *top.advice.reasons]),
        _scores(top),
        _prose(f"Caution: {doubt}" for doubt in top.doubts),
        _prose([*top.definitions, *filter(None, [top.certainty])]),
        [line for step in top.steps for line in (*_prose([f"{step.purpose}:"]), f"  {step.command}")],
        _policy(record),
        _prose([*details(record), *_notes(record, top)]),
        _files(folder, record),
        _AFTER_THE_DEMO if record.command == "search" and data == "demo" else [],
    ]
    print_lines(line for paragraph in paragraphs if paragraph for line in ("", *paragraph))


def _prose(sentences: Iterable[str]) -> list[str]:
    """A terminal breaks lines within words. In a pipe or a log, a sentence stays on one line for grep."""
    if not sys.stdout.isatty():
        return list(sentences)
    width = min(shutil.get_terminal_size().columns - 1, _WIDEST)
    wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
    return [line for each in sentences for line in wrapper.wrap(each)]


def _scores(top: Opening) -> list[str]:
    if not top.rows:
        return []
    heads, *rows = table([top.heads, *top.rows])
    return [f"  {heads}", *(f"{'>' if place == top.marked else ' '} {row}" for place, row in enumerate(rows))]


def _policy(record: RunRecord) -> list[str]:
    if record.command != "search":
        return []
    result, name = record.finished, record.finished.recommended
    heading = "Your pipeline, translated into a policy" if is_pipeline(result, name) else row_as_subject(name)
    lines = describe_views(stored_policy(result, name).views, lines_for_a_stage=3)
    return [f"{heading}, with the chance of each step:", *(f"  {line}" for line in lines)]


def _notes(record: RunRecord, top: Opening) -> Iterator[str]:
    """How the search went matters only where it did not win. The report always says."""
    result = record.finished
    if result.verdict is not None:
        notes = keep_yours(result) if top.advice.basis == "won" else result.notes
        # The opening has said some of them already.
        yield from (each for each in notes if not is_about_length(each) and each not in top.certainty)


def _files(folder: RunFolder, record: RunRecord) -> list[str]:
    result = record.finished
    without = f", without its {head_of(record)}" if result.method == SUPERVISED else ""
    files = {
        folder.report_path: "the report, to open in a browser",
        folder.policy_path: "the policy",
        folder.found_path: "the found policy" if result.verdict and result.recommended != FOUND else None,
        folder.two_views_path: "the best policy with two views" if result.two_views else None,
        folder.weights_path: f"the {'adapted ' * (result.method == CLOSED_FORM)}encoder's weights{without}",
    }
    rows = [[f"  {path}", about] for path, about in files.items() if about and path.exists()]
    return [
        f"The run took {duration(result.seconds)} for {counted(result.trials, 'trial')}, and wrote:",
        *table(rows),
    ]
