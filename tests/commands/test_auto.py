import pytest
from torch import nn

from augsearch.errors import InputError
from augsearch.experiment.ablation import parts_of
from augsearch.policy.designs import Design
from augsearch.policy.portfolio import PORTFOLIO
from augsearch.policy.schema import Policy
from augsearch.report.details import details
from augsearch.runs.folder import RunFolder


def test_the_users_policy_is_a_start_and_the_verdict_may_train_otherwise(quick):
    settings = {"baseline": "surgical-manual", "verdict.size": 20, "verdict.steps": 3, "auto.rounds": 1}
    run = quick("search", strategy="auto", settings=settings)

    result, trials = RunFolder(run.path).record().result, run.trials
    assert {"baseline", "crop", "simclr"} <= set(trials.query("phase == 'search'").name)
    assert (run.verdict.against, run.verdict.trained.size, run.verdict.trained.steps) == (
        "surgical-manual",
        (20, 20),
        3,
    )
    assert trials.query("phase == 'search'").groupby("seed").steps.max().tolist() == [2, 2]
    assert [rung.steps for rung in result.rungs] == [2, 4]
    scores = trials.query("phase == 'part'").groupby("name").score.mean()
    assert {part.name: part.worth for part in result.parts} == pytest.approx(
        {name: scores["whole"] - scores[f"without {name}"] for name in parts_of(run.found)}
    )
    phases = [
        set(trials.query(f"phase == '{phase}'").seed) for phase in ("search", "finalist", "part", "final")
    ]
    assert sum(map(len, phases)) == len(set().union(*phases))


def test_without_labels_the_all_round_preset_is_the_answer_and_two_views_are_kept_beside_it(quick):
    run = quick("search", strategy="auto", no_labels=True)

    assert run.policy == Policy.load(next(iter(PORTFOLIO)))
    assert run.two_views == Policy.load(run.path / "two-views.json") == Policy.load("crop")
    assert set(run.trials.phase) == {"final"}
    assert run.verdict.outcome == "unverified"


def test_a_run_says_what_its_best_two_views_give_up(quick, monkeypatch):
    monkeypatch.setattr(
        "augsearch.strategies.auto.halving.guide",
        lambda record: sum(v["count"] for v in record.policy["views"]),
    )
    run = quick("search", strategy="auto", settings={"parts": False})

    record, finalists = RunFolder(run.path).record(), run.trials.query("phase == 'finalist'")
    scores = {Policy.model_validate(row.policy): row.score for row in finalists.itertuples()}
    assert sum(view.count for view in run.found.views) > 2 == sum(view.count for view in run.two_views.views)
    assert run.two_views == Policy.load(run.path / "two-views.json")
    assert record.result.two_views.gives_up == pytest.approx(scores[run.found] - scores[run.two_views])
    assert any("use two-views.json" in line for line in details(record))


def test_a_policys_parts_are_its_views_its_heads_and_the_operations_that_come_together():
    parts = parts_of(Policy.load("crop"))
    assert {name: policy.describe() for name, policy in parts.items()} == {
        "the crop": ["2 views of the whole image", "  50%: flip left to right"],
        "flip_x": ["2 views cropped to 8 to 100% of the image"],
    }
    assert len(parts_of(Policy.load("trivial"))) == 6

    parts = parts_of(Design("local", colour="half", coloured="heads").policy())
    jitter = "brightness, contrast, saturation, hue"
    assert list(parts) == ["the many views", "the separate heads", "flip_x", jitter, "grey"]
    assert parts["the separate heads"] == Design("local", colour="half", coloured="some").policy()
    assert parts["the many views"] == Design(large_crop=0.1, colour="half", coloured="some").policy()


@pytest.mark.parametrize("command", ["pretrain", "search"])
def test_a_given_policy_with_views_that_the_encoder_cannot_take_is_refused_at_once(quick, command, tmp_path):
    given = {"policy": "swav"} if command == "pretrain" else {"settings": {"baseline": "swav"}}
    with pytest.raises(InputError, match="End it with a global pool"):
        quick(command, encoder=lambda: nn.Sequential(nn.Conv2d(3, 4, 4, stride=4), nn.Flatten()), **given)
    assert not (tmp_path / "run").exists()
