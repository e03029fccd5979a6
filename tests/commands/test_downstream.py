import json

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

import augsearch
from augsearch.experiment.judging import validation_scoring
from augsearch.experiment.session import open_session
from augsearch.experiment.sources import source_of
from augsearch.scoring.finetune import class_weights, supervised_loss
from augsearch.settings.loading import load_settings

ON_CPU = {"device": "cpu"}


@pytest.fixture(scope="module")
def squares(tmp_path_factory):
    """A red square somewhere in noise, with its mask."""
    folder, rng = tmp_path_factory.mktemp("squares"), np.random.default_rng(0)
    for name in ("images", "masks"):
        (folder / name).mkdir()
    for index in range(60):
        mask, (top, left) = np.zeros((32, 32), np.uint8), rng.integers(18, size=2)
        mask[top : top + 14, left : left + 14] = 255
        image = rng.integers(120, size=(32, 32, 3), dtype=np.uint8)
        image[..., 0] += mask // 2
        Image.fromarray(image).save(folder / "images" / f"{index}.png")
        Image.fromarray(mask).save(folder / "masks" / f"{index}.png")
    return folder


@pytest.mark.parametrize("protocol", ["linear", "segment"])
def test_both_protocols_for_masks_find_the_squares(squares, tmp_path, protocol):
    settings = ON_CPU | {"segment.steps": 25, "segment.batch_size": 8}
    result = augsearch.evaluate(
        squares, "untrained", protocol=protocol, settings=settings, out=tmp_path / "out"
    )

    # Calling everything background gives 40.
    assert (result["metric"], result["score"] > 75) == ("miou", True)
    assert result["score"] == pytest.approx(sum(result["per_class"].values()) / 2)
    assert json.loads((tmp_path / "out" / "result.json").read_text())["score"] == result["score"]
    assert Image.open(tmp_path / "out" / "pictures" / "predictions.png").width == 1200
    with pytest.raises(augsearch.InputError, match="new or empty"):
        augsearch.evaluate(squares, "untrained", protocol=protocol, out=tmp_path / "out")


def test_masks_judge_a_search(quick, squares):
    counts = {
        "evolve.population": 3,
        "evolve.generations": 0,
        "evolve.finalists": 1,
        "evolve.finalist_seeds": 1,
    }
    run = quick("search", data=squares, strategy="random", settings=counts)

    found, standard = run.rows[:2]
    assert run.verdict.metric == "miou"
    assert run.verdict.gain == pytest.approx(found.mean - standard.mean)
    assert run.verdict.interval[0] < run.verdict.gain < run.verdict.interval[1]
    assert run.trials.score.min() > 60


def test_a_protocol_must_suit_the_labels(squares, stripes_file):
    with pytest.raises(augsearch.InputError, match="use linear or segment"):
        augsearch.evaluate(squares, "untrained", protocol="knn")
    with pytest.raises(augsearch.InputError, match="needs masks"):
        augsearch.evaluate(stripes_file, "untrained", protocol="segment")


def test_the_trained_probe_learns_and_leaves_the_encoder_as_it_was(quick, stripes, tmp_path):
    images, labels = stripes(100, 0)
    images[labels == 1, ..., 0] //= 4
    np.savez(tmp_path / "tints.npz", images=images, labels=labels)
    run = quick("pretrain", "crop", data=tmp_path / "tints.npz", settings={"steps": 30})
    settings = ON_CPU | {"probe.trained": True, "probe.steps": 40, "probe.batch_size": 32}

    result = augsearch.evaluate(tmp_path / "tints.npz", run, settings=settings, out=tmp_path / "out")

    assert result["score"] > 85
    after = load_file(tmp_path / "out" / "network.safetensors")
    assert all(
        torch.equal(after[f"0.backbone.{name}"], value)
        for name, value in load_file(run.weights).items()
        if value.ndim
    )


def test_class_weights_multiply_a_classs_whole_term():
    targets = np.array([[1, 1, 1, 0], [1, 1, 0, 0], [1, 0, 0, 0], [1, -1, 0, 0]], np.int8)
    weights = class_weights(targets)
    assert weights.tolist() == [0.5, 1, 2, 1]
    loss = supervised_loss(
        torch.zeros(4, 4), torch.from_numpy(targets), multilabel=True, weights=torch.from_numpy(weights)
    )
    assert loss == pytest.approx(np.log(2) * (4 * 0.5 + 3 + 4 * 2 + 4) / 15)


def test_a_fraction_of_the_labels_keeps_every_class_every_image_and_the_test_split(stripes_file):
    whole, half, few = (
        open_session(source_of(stripes_file), load_settings(overrides={"label_fraction": fraction})).dataset
        for fraction in (1, 0.5, 0.001)
    )
    assert [(each.development.targets == 1).sum(axis=0).tolist() for each in (whole, half, few)] == [
        [60, 60],
        [30, 30],
        [1, 1],
    ]
    assert set(few.development.labelled().rows) < set(half.development.labelled().rows)
    assert (len(few.development), len(few.test.labelled())) == (120, 60)
    assert half.development_fingerprint != whole.development_fingerprint


def test_untrained_can_be_a_row_of_a_comparison(quick, stripes_file):
    run = quick("compare", ["untrained", "crop"], seeds=1)
    assert run.rows[0].scores[0] == pytest.approx(
        augsearch.evaluate(stripes_file, "untrained", settings=ON_CPU)["score"]
    )


def test_fine_tuning_is_validated_on_training_images_where_the_given_split_has_no_labels(stripes, tmp_path):
    images, labels = stripes(40, 0)
    np.savez(tmp_path / "a.npz", train_images=images[:30], train_labels=labels[:30], val_images=images[30:])
    session = open_session(source_of(tmp_path / "a.npz"), load_settings(overrides={"protocol": "finetune"}))
    scoring = validation_scoring(session)
    assert len(scoring.held_out) > 0
    assert sorted([*scoring.fit.rows, *scoring.held_out.rows]) == session.dataset.train.rows.tolist()
