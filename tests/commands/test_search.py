import json

import numpy as np
import pytest
from torch import nn

import augsearch
from augsearch import InputError, Policy
from augsearch.methods.registry import METHODS
from augsearch.policy.schema import digest_of

FEW = {"evolve.population": 4, "evolve.generations": 1, "evolve.finalists": 2, "evolve.finalist_seeds": 1}


def operations_in(policy):
    views = Policy.model_validate(policy).views
    return {step.op for view in views for stage in view.stages for choice in stage for step in choice.ops}


def test_the_verdict_is_the_paired_difference_on_seeds_that_the_search_never_used(quick):
    run = quick("search", strategy="dda")

    found, standard, crop, untrained = run.rows
    assert [row.policy for row in run.rows] == ["found", "simclr", "crop", "untrained"]
    assert run.verdict.against == "simclr"
    assert run.verdict.gain == pytest.approx(found.mean - standard.mean)
    assert [b.gain for b in run.verdict.baselines] == pytest.approx(
        [found.mean - crop.mean, found.mean - untrained.mean], abs=1e-6
    )
    trials = run.trials
    assert len(run.verdict.seeds) == 3
    assert set(run.verdict.seeds).isdisjoint(trials[trials.phase != "final"].seed)
    assert digest_of(Policy.load(run.path)) == digest_of(run.policy)


@pytest.mark.parametrize("strategy", ["dda", "evolve"])
def test_other_test_images_and_labels_cannot_change_the_policy(quick, stripes_file, tmp_path, strategy):
    arrays = dict(np.load(stripes_file))
    arrays["test_images"] = 255 - arrays["test_images"][::-1, :, :, ::-1] // 2
    arrays["test_labels"] = np.random.default_rng(0).permutation(arrays["test_labels"])
    np.savez(tmp_path / "other.npz", **arrays)

    first = quick("search", strategy=strategy, settings=FEW)
    second = quick("search", strategy=strategy, settings=FEW, data=tmp_path / "other.npz", out="other")

    assert second.policy == first.policy
    searched = [run.trials.query("phase != 'final'")[["key", "score"]] for run in (first, second)]
    assert searched[0].equals(searched[1])
    assert second.rows[0].scores != first.rows[0].scores


@pytest.mark.parametrize("strategy", ["dda", "evolve"])
def test_without_labels_there_is_a_policy_and_no_claim(quick, strategy, capsys):
    run = quick("search", strategy=strategy, no_labels=True, settings=FEW)

    assert (run.verdict.outcome, run.verdict.gain, run.verdict.interval) == ("unverified", None, None)
    assert Policy.load(run.path).origin["strategy"] == strategy
    assert ("weak" in capsys.readouterr().err) == (strategy == "evolve")


@pytest.mark.parametrize("strategy", ["dda", "evolve", "random"])
def test_excluded_operations_are_in_no_trial(quick, strategy):
    excluded = {"flip_x", "saturation", "solarize", "blur"}
    run = quick("search", strategy=strategy, settings=FEW | {"exclude": sorted(excluded)})

    used = set().union(*map(operations_in, run.trials.policy.dropna()))
    assert "brightness" in used
    assert used.isdisjoint(excluded)


@pytest.mark.parametrize(
    ("method", "strategy"), [*zip(METHODS, ["dda", "evolve", "random"] * 3, strict=False)]
)
def test_a_method_is_judged_against_its_own_policy_on_its_own_views(quick, method, strategy):
    run = quick("search", strategy=strategy, method=method, settings=FEW | {"steps": 2})

    assert run.verdict.against == method
    layout = [
        [(view.count, view.relative_size) for view in p.views] for p in (run.policy, Policy.load(method))
    ]
    assert layout[0] == layout[1]
    assert set(run.trials.status) == {"ok"}


def test_the_method_can_be_a_gene(quick):
    run = quick("search", strategy="evolve", settings=FEW | {"methods": ["byol", "simsiam"]})

    trials = run.trials
    assert set(trials[trials.phase == "search"].method) == {"byol", "simsiam"}
    finalists = trials[trials.phase == "finalist"]
    winner = finalists.loc[finalists.score.idxmax()]
    assert run.verdict.against == winner.method
    assert digest_of(Policy.model_validate(winner.policy)) == digest_of(run.policy)


def test_the_verdict_is_against_the_users_baseline(quick):
    run = quick("search", settings={"baseline": "trivial", "parts": False})

    assert run.verdict.against == "trivial"
    assert [baseline.name for baseline in run.verdict.baselines] == ["simclr", "crop", "untrained"]


def test_a_search_in_which_every_trial_diverges_says_so(quick, tmp_path):
    with pytest.raises(InputError, match=r"Every trial failed \(\d+ nan\)"):
        quick("search", strategy="evolve", settings=FEW | {"learning_rate": 1e30, "trial_steps": 3})
    journal = (tmp_path / "run" / "trials.jsonl").read_text().splitlines()
    assert {json.loads(line)["status"] for line in journal} == {"nan"}


def test_the_papers_recipe_runs_when_shortened(quick):
    short = {"trial_steps": 1, "steps": 1, "finetune.steps": 1, "size": 16, "finetune.hidden_widths": [8]}
    run = quick(
        "search", strategy="evolve", recipe="evolve-paper", settings=FEW | short | {"evolve.finalists": 1}
    )

    assert run.verdict.trained.encoder == "six-conv"
    assert all(view.crop is None for view in run.policy.views)
    steps = [step for stage in run.policy.views[0].stages for choice in stage for step in choice.ops]
    assert len(steps) == 3
    assert all(step.range is None or step.range[0] == step.range[1] for step in steps)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strategy": "evolv"}, "evolve"),
        ({"method": "boyl"}, "byol"),
        ({"settings": {"exclude": ["saturaton"]}}, "saturation"),
        ({"settings": {"stepz": 3}}, "steps"),
        ({"settings": {"encoder": "resnet19"}}, "resnet18"),
        ({"settings": {"baseline": "nowhere.json"}}, "nowhere.json"),
        ({"settings": {"metric": "dice"}}, "accuracy"),
        ({"settings": {"methods": ["byol", "swav"]}, "strategy": "dda"}, "Only evolve and random"),
        ({"settings": {"dda.neighbours": 200, "dda.batch_size": 256}}, "at least 202 images"),
        ({"settings": {"encoder": "resnet18.a1_in1k"}}, '"init": "resnet18.a1_in1k"'),
        ({"encoder": nn.Flatten, "method": "swav"}, "global pool"),
        ({"workers": 0}, "workers="),
        ({"budget": "1s", "settings": {"steps": None}}, "the minimum is about"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(quick, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        quick("search", **options)
    assert not (tmp_path / "run").exists()


def test_a_folder_of_other_files_is_not_taken_over(quick, tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / "thesis.tex").write_text("mine")

    with pytest.raises(InputError, match="is not a run folder"):
        quick("search")
    assert [path.name for path in (tmp_path / "run").iterdir()] == ["thesis.tex"]


def test_an_unfinished_run_cannot_be_opened(quick, monkeypatch, tmp_path):
    monkeypatch.setattr("augsearch.experiment.running.write_report", lambda *arguments: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        quick("search")
    with pytest.raises(InputError, match="not finished"):
        augsearch.Run(tmp_path / "run")
