"""The gain in each class, as the report and the tables give it."""

import pytest

from augsearch.analysis.tables import as_csv, run_tables
from augsearch.report.class_sentences import hurt_classes
from augsearch.report.classes import classes_sections
from augsearch.runs.records import ClassScore
from tests.analysis.stored import stored_run
from tests.report.pages import HOSTILE, shown


def with_classes(path, names, gains, command):
    """`gains` are the second row's over the first, each with its p."""
    scores = {"found" if command == "search" else "first": [50, 52], "crop": [50, 52]}
    rows = stored_run(path, scores, command=command).result.rows
    trials = list(stored_run(path, scores, command=command).trials.values())
    classes = tuple(
        ClassScore(images=9, groups=9, score=50 + gain, gain=gain, interval=(gain - 2, gain + 1), p=p)
        for gain, p in gains
    )
    rows = [
        row.model_copy(
            update={"classes": classes, "trials": (trials[2 * place].key, trials[2 * place + 1].key)}
        )
        for place, row in enumerate(rows)
    ]
    return stored_run(
        path, scores, command=command, data={"class_names": names}, result={"rows": rows}, trials=trials
    )


def test_a_search_gives_the_found_policys_side_and_flags_only_its_losses(tmp_path):
    history = with_classes(tmp_path, ("a", "b"), [(-30, 1e-6), (20, 1e-6)], "search")
    assert hurt_classes(history.record) == [
        "Compared with the crop preset, the found policy clearly hurts the recall of 1 class: b (-20.0)."
    ]
    table = run_tables(history)["classes"][
        ["class", "score", "score_against", "gain", "low", "high", "clear"]
    ]
    assert table.to_numpy().tolist() == [["b", 50, 70, -20, -21, -18, True], ["a", 50, 20, 30, 29, 32, False]]


def test_a_comparison_flags_either_side(tmp_path):
    history = with_classes(tmp_path, ("a", "b", "c"), [(-30, 1e-6), (20, 1e-6), (-40, 0.01)], "compare")
    assert hurt_classes(history.record) == [
        "Compared with first, the crop preset clearly hurts the recall of 1 class: a (-30.0).",
        "Compared with the crop preset, first clearly hurts the recall of 1 class: b (-20.0).",
    ]


def test_among_hundreds_of_classes_the_chart_keeps_a_small_clear_loss(tmp_path):
    names = [f"kind {number}" for number in range(300)]
    gains = [(number / 10 - 25, 1e-9 if number == 200 else 0.01) for number in range(300)]
    page = shown(*classes_sections(with_classes(tmp_path, names, gains, "compare")))
    drawn = [each for each in page.labels("Gain of the crop preset over first") if each.startswith("kind")]
    assert drawn == [*names[:14], names[200], *names[-5:]]
    assert all(f"{name} 9 " in page.text for name in names)


@pytest.mark.parametrize("name", HOSTILE[:3])
def test_a_class_name_stays_text(tmp_path, name):
    history = with_classes(tmp_path, (name, "b"), [(-30, 1e-6), (0, 0.5)], "compare")
    page = shown(*classes_sections(history))
    assert f"1 class: {name} (-30.0)" in page.text
    assert name in page.labels("Gain of the crop preset over first")
    assert b",=" not in as_csv(run_tables(history)["classes"])
