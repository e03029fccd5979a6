import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

import augsearch
from augsearch import InputError, Policy

ON_CPU = {"device": "cpu"}


def test_compare_keeps_the_order_and_pairs_the_seeds(quick):
    run = quick("compare", ["simclr", "crop", Policy.load("simclr")], seeds=2)

    first, second, again = run.rows
    assert [row.policy for row in run.rows] == ["simclr", "crop", "policy"]
    assert second.gain == pytest.approx(np.mean(np.subtract(second.scores, first.scores)))
    assert (again.scores, again.gain) == (first.scores, 0)
    assert len(run.trials) == 4


def test_a_policy_that_collapses_the_encoder_is_marked_and_the_others_go_on(quick):
    black = {"p": 1, "ops": [{"op": "brightness", "range": [0, 0]}]}
    policy = Policy.model_validate({"views": [{"count": 2, "stages": [[black]]}]})

    run = quick("compare", ["crop", policy], seeds=2)

    assert run.rows[0].status == "ok"
    assert run.rows[1].status == "collapsed"
    assert len(run.rows[1].scores) == 2


def test_evaluate_gives_the_score_that_compare_gave_the_same_encoder(quick, stripes_file):
    compared = quick("compare", ["crop"], seeds=1, out="compared")
    pretrained = quick("pretrain", "crop")

    for encoder in (pretrained, pretrained.weights):
        result = augsearch.evaluate(stripes_file, encoder, settings=ON_CPU)
        assert result["score"] == pytest.approx(compared.rows[0].mean)


def test_pretraining_teaches_what_an_untrained_encoder_lacks(quick, stripes_file):
    run = quick("pretrain", "simclr-half", settings={"steps": 150, "batch_size": 32})

    before, after = (
        augsearch.evaluate(stripes_file, encoder, protocol="knn", settings=ON_CPU)
        for encoder in ("untrained", run.path)
    )
    assert after["score"] > before["score"] + 15
    assert after["score"] == pytest.approx(np.mean(list(after["per_class"].values())))


def test_fine_tuning_learns_the_stripes(stripes_file):
    scores = [
        augsearch.evaluate(
            stripes_file, "untrained", protocol="finetune", settings=ON_CPU | {"finetune.steps": steps}
        )["score"]
        for steps in (1, 60)
    ]
    assert scores[0] < 75
    assert scores[1] > 95


def test_init_starts_from_the_given_weights(quick):
    start = quick("pretrain", "crop", out="start").weights
    run = quick("pretrain", "crop", seed=5, settings={"init": start, "learning_rate": 1e-9})

    before, after = load_file(start), load_file(run.weights)
    filters = [name for name, tensor in before.items() if tensor.ndim == 4]
    assert len(filters) == 4
    for name in filters:
        torch.testing.assert_close(after[name], before[name])


def test_33_images_train_with_batches_of_32(quick, stripes, tmp_path):
    np.savez(tmp_path / "few.npz", train_images=stripes(33, 0)[0], test_images=stripes(5, 1)[0])

    run = quick("pretrain", "crop", data=tmp_path / "few.npz", settings={"batch_size": 32})

    assert list(run.trials.status) == ["ok"]


def test_deep_images_are_read_on_the_scale_that_the_weights_know(quick, stripes, tmp_path, capsys):
    images = stripes(30, 0)[0].astype(np.uint16)
    for name, values in {
        "all": [*(16 * images), *(4 * images)],
        "dark": 4 * images,
        "bright": 200 * images,
    }.items():
        np.savez(tmp_path / f"{name}.npz", images=values)
    run = quick("pretrain", "crop", data=tmp_path / "all.npz")

    whole, dark = (augsearch.features(tmp_path / f"{name}.npz", run)["features"] for name in ("all", "dark"))
    np.testing.assert_allclose(dark, whole[30:], atol=1e-5)
    assert "intensity_range" not in capsys.readouterr().err
    augsearch.features(tmp_path / "bright.npz", run)
    assert 'settings={"intensity_range": [0, 4095]}' in capsys.readouterr().err


def test_a_few_steps_on_noise_are_no_collapse(quick, tmp_path):
    np.savez(
        tmp_path / "noise.npz", images=np.random.default_rng(0).integers(0, 256, (30, 32, 32, 3), np.uint8)
    )

    run = quick("compare", ["crop"], seeds=8, data=tmp_path / "noise.npz", settings={"steps": 2})

    assert run.rows[0].status == "ok"


@pytest.fixture
def patients(stripes, tmp_path):
    folder = tmp_path / "scans"
    folder.mkdir()
    rows = ["file,patient,label"]
    for index, (image, label) in enumerate(zip(*stripes(120, 0), strict=True)):
        Image.fromarray(image).save(folder / f"{index}.png")
        rows.append(f"{index}.png,person{index // 10},class{label}")
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    return folder, {"labels": tmp_path / "labels.csv", "group_by": "patient"}


def test_a_verdict_on_few_groups_covers_seeds_and_shows_each_group(quick, patients):
    folder, options = patients

    verdict = quick("search", data=folder, **options).verdict

    assert verdict.covers == "seeds"
    assert verdict.gain == pytest.approx(np.mean(list(verdict.by_group.values())))


def test_evaluate_needs_labels(stripes_file):
    with pytest.raises(InputError, match="labels="):
        augsearch.evaluate(stripes_file, "untrained", no_labels=True)
