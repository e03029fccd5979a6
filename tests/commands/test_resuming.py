import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from augsearch import InputError
from augsearch.runs.folder import RunFolder
from augsearch.trials.runner import Runner
from augsearch.trials.trial import Outcome

EVOLVE = {"strategy": "evolve", "evolve.population": 4, "evolve.generations": 1, "evolve.finalists": 1}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def results(run):
    return run.trials.drop(columns="seconds").sort_values("key", ignore_index=True)


def test_a_finished_run_stays_as_it_is_even_when_the_data_has_moved(quick, stripes_file, tmp_path):
    run = quick("search")
    before = contents(run.path)
    moved = shutil.copy(stripes_file, tmp_path)

    assert quick("search", data=moved).verdict == run.verdict
    assert contents(run.path) == before


@pytest.mark.parametrize(
    ("change", "difference"),
    [
        ({"settings": {"batch_size": 8}}, "batch_size: 16 -> 8"),
        ({"settings": {"steps": 2}}, "steps: 4 -> 2"),
        ({"settings": {"steps": None, "epochs": 0.2}}, "steps: 4 -> 1"),
        ({"seed": 1}, "seed: 0 -> 1"),
        ({"no_labels": True}, "images, labels or splits"),
    ],
)
def test_a_changed_command_is_refused_with_the_difference(quick, change, difference):
    run = quick("compare", ["crop"], seeds=1)
    before = contents(run.path)

    with pytest.raises(InputError, match=difference):
        quick("compare", ["crop"], seeds=1, **change)
    assert contents(run.path) == before


def test_changed_images_and_other_commands_are_refused(quick, stripes_file, tmp_path):
    quick("pretrain", "crop")
    arrays = dict(np.load(stripes_file))
    arrays["train_images"][7] //= 2
    np.savez(tmp_path / "stripes.npz", **arrays)

    with pytest.raises(InputError, match="images, labels or splits"):
        quick("pretrain", "crop", data=tmp_path / "stripes.npz")
    with pytest.raises(InputError, match="policies"):
        quick("pretrain", "simclr")
    with pytest.raises(InputError, match="holds a run of pretrain"):
        quick("search")


def test_an_extended_search_equals_one_that_was_long_from_the_start(quick):
    short = quick("search", settings=EVOLVE)
    policy, journal = (short.path / "policy.json").read_bytes(), (short.path / "trials.jsonl").read_bytes()

    extended = quick("search", settings=EVOLVE | {"evolve.generations": 3})
    long = quick("search", settings=EVOLVE | {"evolve.generations": 3}, out="long")

    assert (extended.found, extended.verdict.gain) == (long.found, long.verdict.gain)
    assert extended.verdict.interval[1] > long.verdict.interval[1]
    assert (extended.path / "trials.jsonl").read_bytes().startswith(journal)
    assert extended.trials.key.is_unique
    assert (extended.path / "earlier" / "1" / "policy.json").read_bytes() == policy


@pytest.mark.parametrize("settings", [{"strategy": "dda"}, EVOLVE | {"method": "moco"}])
def test_a_search_stopped_in_the_middle_of_many_trials_ends_as_an_undisturbed_one(
    quick, monkeypatch, settings
):
    undisturbed = quick("search", settings=settings, out="undisturbed")
    saves, save = iter(range(1, 10**6)), Runner.checkpointed

    def save_and_sometimes_stop(self, key, state):
        save(self, key, state)
        if next(saves) % 7 == 0:
            raise KeyboardInterrupt

    monkeypatch.setattr(Runner, "checkpointed", save_and_sometimes_stop)
    stops = 0
    while True:
        try:
            run = quick("search", settings=settings | {"checkpoint_every": 1e-9})
            break
        except KeyboardInterrupt:
            stops += 1

    assert stops >= 5
    assert results(run).equals(results(undisturbed))
    assert len((run.path / "trials.jsonl").read_text().splitlines()) == len(run.trials)
    assert run.weights.read_bytes() == undisturbed.weights.read_bytes()


def test_counts_from_a_budget_are_kept_on_resuming(quick, monkeypatch, tmp_path):
    def stop(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(Runner, "run", stop)
    planned = []
    for budget in ("10m", "10m", "1h"):
        with pytest.raises(KeyboardInterrupt):
            quick("search", budget=budget, settings={"steps": None})
        planned.append(RunFolder(tmp_path / "run").record().settings)

    assert planned[0]["steps"] >= 20
    assert planned[0] == planned[1] == planned[2]


def test_a_second_command_on_one_folder_is_refused(quick, tmp_path):
    with RunFolder(tmp_path / "run").locked(), pytest.raises(InputError, match="Another command"):
        quick("search")


def test_a_first_encoder_that_lost_its_workers_is_tried_again(quick, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(
            "augsearch.trials.executors.base.run_job", lambda job, runner: runner.lost(job.key, "it died")
        )
        with pytest.raises(InputError, match="fewer workers="):
            quick("search")

    assert set(quick("search").trials.status) == {"ok"}


def test_a_baseline_seed_that_lost_its_workers_is_tried_again_and_never_counted_as_a_guess(
    quick, monkeypatch
):
    undisturbed = quick("search", out="undisturbed")
    doomed, finish = undisturbed.rows[1].trials[1], Runner.finished

    def lose_one(self, key, outcome, seconds):
        finish(self, key, Outcome(status="failed") if key == doomed else outcome, seconds)

    with monkeypatch.context() as patch:
        patch.setattr(Runner, "finished", lose_one)
        with pytest.raises(InputError, match="simclr on seed 1001 is marked failed"):
            quick("search")

    assert quick("search").verdict == undisturbed.verdict


def edit_record(run, **changes):
    """Each of `changes` is merged into that table of run.json."""
    path = run.path / "run.json"
    record = json.loads(path.read_text())
    path.write_text(json.dumps(record | {name: record[name] | values for name, values in changes.items()}))


def test_a_run_keeps_the_defaults_of_its_day_unless_todays_are_asked_for(quick):
    short = quick("compare", ["crop"], seeds=1, settings={"protocol": "knn"})
    record = json.loads((short.path / "run.json").read_text())
    del record["given"]["protocol"]
    (short.path / "run.json").write_text(json.dumps(record))

    with pytest.raises(InputError, match='protocol: "knn" -> "linear"'):
        quick("compare", ["crop"], seeds=1, settings={"protocol": "linear"})
    assert quick("compare", ["crop"], seeds=2).rows[0].trials[0] == short.rows[0].trials[0]


def test_a_setting_of_a_later_version_stops_resuming_only_if_it_was_given(quick):
    run = quick("pretrain", "crop")
    edit_record(run, settings={"sparkle": 1})
    assert quick("pretrain", "crop").rows == run.rows

    edit_record(run, given={"sparkle": 1})
    with pytest.raises(InputError, match="sparkle: 1 -> null"):
        quick("pretrain", "crop")


def test_the_verdicts_starting_weights_may_move_but_not_change(quick, tmp_path):
    first, second = (quick("pretrain", "crop", seed=seed, out=f"weights{seed}").weights for seed in (0, 1))
    run = quick("search", settings={"verdict.init": first})
    moved = shutil.copy(first, tmp_path / "moved.safetensors")
    assert quick("search", settings={"verdict.init": moved}).verdict == run.verdict

    shutil.copy(second, first)
    with pytest.raises(InputError, match=r"verdict\.init"):
        quick("search", settings={"verdict.init": first})


def test_seconds_add_up_over_a_stop_and_an_extension(quick, monkeypatch):
    now, finish = [0.0], Runner.finished

    def take_a_minute(self, key, outcome, seconds):
        now[0] += 60
        finish(self, key, outcome, seconds)
        if now[0] == 60:
            raise KeyboardInterrupt

    monkeypatch.setattr("augsearch.experiment.running.time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr(Runner, "finished", take_a_minute)
    with pytest.raises(KeyboardInterrupt):
        quick("compare", ["crop"], seeds=2)

    seconds = [RunFolder(quick("compare", ["crop"], seeds=n)).record().result.seconds for n in (2, 3)]

    assert seconds == [120, 180]


def test_a_default_budget_that_is_too_small_runs_over_with_a_warning(quick, monkeypatch, capsys):
    monkeypatch.setattr("augsearch.experiment.running.DEFAULT_BUDGET", 1)
    run = quick("pretrain", "crop", settings={"steps": None})
    assert run.trials.steps.tolist() == [20]
    assert "too small here" in capsys.readouterr().err
