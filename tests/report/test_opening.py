"""The answer that the terminal and the report open with."""

import pytest

from augsearch.cli.ending import print_ending
from augsearch.cli.options import DATA
from augsearch.policy.presets import PRESET_DESCRIPTIONS, preset_names
from augsearch.report.next_steps import Invocation
from augsearch.report.opening import opening
from augsearch.runs.records import ReferenceRecord, Rung, SplitCheck, Standing
from augsearch.strategies.auto.cautions import on_epochs, on_labels, on_steps
from tests.analysis.stored import stored_run

EXPORT = "augsearch export {} --to torchvision --out augmentation.py"
TIED = {"outcome": "no_clear_difference", "gain": 0.5, "interval": (-1, 2)}
ENOUGH = {"images": {"train": 800, "validation": 200, "test": 400}}


def run(path, scores, verdict=None, result=None, data=None, **given):
    """Rows named frozen are references. `verdict` and `result` replace fields."""
    history = stored_run(path, scores, data=ENOUGH | (data or {}), **given)
    made = history.result
    frozen = {name: ReferenceRecord(size=(16, 16), labels=10) for name in scores if name.startswith("frozen")}
    changes = {
        "references": frozen,
        "policies": {
            name: each for name, each in made.policies.items() if name not in {*frozen, "untrained"}
        },
        "verdict": made.verdict and made.verdict.model_copy(update=verdict or {}),
    }
    return history.record.model_copy(update={"result": made.model_copy(update=changes | (result or {}))})


def printed(path, record, capsys, data="cells"):
    history = stored_run(path, {"found": [1], "crop": [1]})
    print_ending(history.folder, record, data, dict.fromkeys((*DATA, "recipe", "config")) | {"settings": {}})
    return capsys.readouterr().out


def test_the_terminal_opens_with_the_answer_and_the_scores(tmp_path, capsys):
    record = run(tmp_path, {"found": [80, 82], "simclr": [70, 72], "untrained": [50, 50]})
    assert printed(tmp_path, record, capsys).splitlines()[1:11] == [
        "Use the found policy.",
        "The found policy is better than the simclr preset: +10.0 points of accuracy (95% interval +9.0 to +11.0).",
        "",
        "                    accuracy  found policy's gain over it",
        "> found policy      81.0",
        "  simclr preset     71.0      +10.0 (+9.0 to +11.0)",
        "  starting encoder  50.0",
        "",
        "The simclr preset is SimCLR's own augmentation: crops, flips, strong colour changes and blur.",
        "The starting encoder is the same network with random weights.",
    ]


@pytest.mark.parametrize(
    ("verdict", "given", "said", "exported"),
    [
        ({}, {}, "Use the found policy.", "RUN"),
        (TIED, {}, "Use either the found policy or the moco preset", "RUN"),
        (TIED, {"baseline": "moco"}, "You can keep the moco preset", "moco"),
        (
            {"outcome": "worse", "interval": (-9, -2), "recommended": "moco"},
            {},
            "Use the moco preset.",
            "RUN",
        ),
        # Format 1 kept the found policy in policy.json, even if it lost.
        ({"outcome": "worse", "interval": (-9, -2)}, {}, "Use the moco preset.", "moco"),
    ],
)
def test_a_search_advises_a_policy_and_exports_that_one(tmp_path, verdict, given, said, exported):
    top = opening(run(tmp_path, {"found": [80], "moco": [70]}, verdict, **given))
    assert top.advice.sentence.startswith(said)
    assert top.steps[0].command == EXPORT.format(exported)


def test_a_found_preset_is_named_and_defined(tmp_path):
    result = {"rungs": [Rung(steps=9, standings=[Standing(name="patches", score=1, trials=["t"])])]}
    top = opening(run(tmp_path, {"found": [80], "moco": [70]}, result=result | {"finalists": (("t",),)}))
    assert top.advice.sentence == "Use the found policy, which is the patches preset."
    assert (
        top.definitions[0]
        == "The found policy is the patches preset, which is eight small crops, with flips."
    )
    assert set(PRESET_DESCRIPTIONS) == set(preset_names())


@pytest.mark.parametrize(
    ("other", "said", "reason"),
    [
        (75, "Use mine.", "mine scores highest, and is better than the crop preset: +5.0"),
        (65, "Use the crop preset.", "The crop preset scores highest, and the next, mine, is worse: -5.0"),
        (
            70.5,
            "Use either the crop preset or mine",
            "There is no clear difference between mine and the crop",
        ),
    ],
)
def test_a_comparisons_answer_follows_the_interval(tmp_path, other, said, reason):
    advice = opening(run(tmp_path, {"crop": [70, 70], "mine": [other, other]}, command="compare")).advice
    assert advice.sentence.startswith(said)
    assert advice.reasons[0].startswith(reason)


@pytest.mark.parametrize(("second", "is_advised"), [(70, True), (90, False)])
def test_published_weights_are_advised_only_if_no_policy_scored_above_them(tmp_path, second, is_advised):
    top = opening(run(tmp_path, {"crop": [60], "byol": [second], "frozen x": [80]}, command="compare"))
    assert ("do not train from scratch" in top.advice.sentence) == is_advised
    assert top.rows[top.marked][0] == ("frozen x" if is_advised else "byol preset")
    assert any("only the crop preset was tested" in each for each in top.doubts) != is_advised


@pytest.mark.parametrize(
    ("best", "given", "command"),
    [
        ("x", {}, "search DATA --method closed-form --set init=x"),
        ("x", {"data": {"task": "segmentation"}}, "evaluate DATA --encoder x --protocol segment"),
        (
            "x",
            {"result": {"method": "closed-form"}},
            "pretrain DATA --policy none --set init=x --method closed-form",
        ),
        ("y", {"result": {"method": "closed-form"}}, "search DATA --set init=y"),
        ("y", {"result": {"method": "supervised"}}, "search DATA --method supervised --set init=y"),
    ],
)
def test_winning_weights_come_with_a_step_that_is_open(tmp_path, best, given, command):
    scores = {"crop": [60], "frozen x": [70], "frozen y": [70]} | {f"frozen {best}": [80]}
    record = run(tmp_path, scores, command="compare", init="x", **given)
    record = record.model_copy(update={"settings": record.settings | {"init": "x"}})
    (step,) = opening(record, Invocation(training={"set": ["init=x"]})).steps
    assert sorted(step.command.split()) == sorted(["augsearch", *command.split()])


def test_published_weights_are_never_called_untrained(tmp_path, capsys):
    record = run(tmp_path, {"untrained": [80], "crop": [70]}, command="compare", init="resnet18.a1_in1k")
    text = printed(tmp_path, record, capsys).replace(str(tmp_path), "")
    assert "Use the encoder resnet18.a1_in1k as it is." in text
    assert "untrained" not in text


@pytest.mark.parametrize("verdict", [{}, TIED])
def test_a_noisy_search_is_mentioned_only_if_it_did_not_win(tmp_path, capsys, verdict):
    notes = (*on_labels(40), *on_steps(4, is_own_length=False))
    text = printed(tmp_path, run(tmp_path, {"found": [80], "moco": [70]}, verdict, {"notes": notes}), capsys)
    assert [text.count(each) for each in ("Caution:", "score alike", "Only 40 labelled")] == [
        bool(verdict)
    ] * 3


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"result": {"notes": on_epochs(3)}}, "only 3 epochs"),
        (
            {
                "result": {
                    "split": SplitCheck(kept_as_given=True, removed=0, leaking=7, pretrained_on_test="no")
                }
            },
            "leaks: 7",
        ),
        ({"command": "compare", "method": "supervised", "steps": 20}, "favour little or no augmentation"),
        ({"verdict": {"covers": "seeds", "by_group": {"a": 12, "b": 8}}}, "only 2 groups"),
        ({"command": "compare", "data": {"groups": {"test": 3}, "group_noun": "videos"}}, "only 3 videos"),
    ],
)
def test_a_doubt_that_undermines_a_clear_answer_stands_beside_it(tmp_path, changes, said):
    (doubt,) = opening(run(tmp_path, {"found": [80], "moco": [70]}, **changes)).doubts
    assert said in doubt


def test_a_collapse_stands_beside_the_answer(tmp_path):
    first, second = run(tmp_path, {"found": [80, 80], "moco": [10, 70]}).finished.rows
    rows = first, second.model_copy(update={"status": "collapsed"})
    (doubt,) = opening(run(tmp_path, {"found": [80, 80], "moco": [10, 70]}, result={"rows": rows})).doubts
    assert doubt.startswith("At least one training under the moco preset collapsed")


def test_without_labels_the_way_to_a_verdict_is_given(tmp_path):
    verdict = {"outcome": "unverified", "metric": None, "gain": None, "interval": None}
    record = run(tmp_path, {"found": [8], "moco": [7]}, verdict, {"metric": "rankme"}, {"class_names": ()})
    top = opening(record, Invocation(data="my scans"))
    assert (top.rows, top.marked) == ([], None)
    assert [step.command for step in top.steps[-2:]] == [
        "augsearch select 'my scans' --count 200 --out to_label.csv",
        "augsearch search 'my scans' --labels to_label.csv",
    ]


@pytest.mark.parametrize("data", ["demo", "cells"])
def test_the_demo_alone_ends_with_what_to_try_next(tmp_path, capsys, data):
    text = printed(tmp_path, run(tmp_path, {"found": [80], "moco": [70]}), capsys, data)
    assert ("augsearch search my_images" in text.splitlines()[-1]) == (data == "demo")


def test_supervised_weights_are_said_to_lack_their_classifier(tmp_path):
    advice = opening(run(tmp_path, {"crop": [8]}, command="pretrain", method="supervised")).advice
    assert advice.reasons[-1] == "The saved weights hold the encoder alone, without its classifier."
