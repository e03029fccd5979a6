import pandas as pd
import pytest

from augsearch.experiment.ablation import parts_of
from augsearch.policy.schema import Policy
from augsearch.runs.folder import RunFolder


def test_the_users_policy_is_a_start_and_the_verdict_may_train_otherwise(quick):
    settings = {"baseline": "surgical-manual", "verdict.size": 20, "verdict.steps": 3, "auto.rounds": 2}
    run = quick("search", strategy="auto", settings=settings)

    result, trials = RunFolder(run.path).record().result, run.trials
    assert {"baseline", "crop", "simclr"} <= set(trials.query("phase == 'search'").name)
    assert (run.verdict.against, run.verdict.trained.size, run.verdict.trained.steps) == (
        "surgical-manual",
        (20, 20),
        3,
    )
    assert trials.query("phase == 'search'").groupby("seed").steps.max().tolist() == [2, 2, 1, 2]
    assert [rung.steps for rung in result.rungs] == [1, 2, 4]
    scores = trials.query("phase == 'part'").groupby("name").score.mean()
    assert {part.name: part.worth for part in result.parts} == pytest.approx(
        {name: scores["whole"] - scores[f"without {name}"] for name in parts_of(run.policy)}
    )
    phases = [
        set(trials.query(f"phase == '{phase}'").seed) for phase in ("search", "finalist", "part", "final")
    ]
    assert sum(map(len, phases)) == len(set().union(*phases))


def test_without_labels_the_known_policy_with_the_highest_rankme_is_the_answer(quick):
    run = quick("search", strategy="auto", no_labels=True)

    result, folder = RunFolder(run.path).record().result, RunFolder(run.path)
    longest = [each for each in folder.trials().values() if each.phase == "finalist" and each.steps == 4]
    means = (
        pd.Series([each.measures["rankme"] for each in longest])
        .groupby([each.name for each in longest])
        .mean()
    )
    assert set(means.index) == {"crop", "simclr-half", "simclr", "trivial"}
    assert {each.name: each.score for each in result.rungs[-1].standings} == pytest.approx(means.to_dict())
    assert run.policy == Policy.model_validate(next(e.policy for e in longest if e.name == means.idxmax()))
    assert run.verdict.outcome == "unverified"
    assert any("rough guide" in note for note in result.notes)
    assert any("longest trials have 4 steps" in note for note in result.notes)


def test_a_policys_parts_are_its_crop_and_its_operations():
    parts = parts_of(Policy.load("crop"))
    assert {name: policy.describe() for name, policy in parts.items()} == {
        "the crop": ["2 views of the whole image", "  50%: flip left to right"],
        "flip_x": ["2 views cropped to 8 to 100% of the image"],
    }
    assert len(parts_of(Policy.load("trivial"))) == 10
