import json

import numpy as np
import pandas as pd
import pytest
import timm
import torch
import torchvision
from PIL import Image
from safetensors import safe_open
from safetensors.torch import load_file
from torch.utils.data import TensorDataset

import augsearch
from augsearch.experiment.session import open_session
from augsearch.experiment.sources import source_of
from augsearch.settings.loading import load_settings


def read(data, **options):
    dataset = open_session(source_of(data, **options), load_settings()).dataset
    order = np.argsort(np.concatenate([dataset.development.rows, dataset.test.rows]))
    pixels = dataset.development.pixels.take(np.arange(len(order))).transpose(0, 2, 3, 1)
    targets = (
        None
        if dataset.task == "none"
        else np.concatenate([dataset.development.targets, dataset.test.targets])[order]
    )
    return dataset, pixels, targets


class Pictures(list):
    classes = ("level", "upright")


def test_arrays_tensors_and_datasets_are_read_alike(stripes):
    images, labels = stripes(30, 0)
    planes = torch.from_numpy(images).permute(0, 3, 1, 2)
    pictures = Pictures(zip(map(Image.fromarray, images), labels.tolist(), strict=True))
    for data, options in (
        (images, {"labels": pd.Series(labels, index=range(30, 0, -1))}),
        (TensorDataset(planes / 255, torch.from_numpy(labels)), {}),
        ([{"image": image, "label": label} for image, label in pictures], {}),
        (pictures, {}),
    ):
        dataset, pixels, targets = read(data, **options)
        np.testing.assert_allclose(pixels * (255 if pixels.dtype.kind == "f" else 1), images, atol=1e-3)
        assert targets.argmax(axis=1).tolist() == labels.tolist()
    assert dataset.class_names == Pictures.classes


def test_bands_groups_several_labels_and_a_test_set_survive():
    rng = np.random.default_rng(0)
    images, labels = rng.random((24, 16, 16, 4), np.float32), rng.integers(-1, 2, (24, 3))
    labels[:, 0] = np.arange(24) % 2

    dataset, pixels, targets = read(
        images[:18], labels=labels[:18], group_by=np.arange(18) // 3, test=(images[18:], labels[18:])
    )

    np.testing.assert_allclose(pixels, images, atol=1e-6)
    assert (dataset.task, targets.tolist()) == ("multilabel", labels.tolist())
    assert dataset.test.rows.tolist() == list(range(18, 24))
    assert set(dataset.train.groups).isdisjoint(dataset.validation.groups)


@pytest.mark.parametrize("groups", [None, np.arange(12) // 2])
def test_masks_in_memory_are_segmentation(stripes, groups):
    images, _ = stripes(12, 0)
    masks = images[..., 0] > 128
    dataset, *_ = read(images, masks=masks, group_by=groups)
    assert dataset.task == "segmentation"
    np.testing.assert_array_equal(dataset.test.masks.take(np.arange(12))[:, 0], masks)


class Jittered(TensorDataset):
    def __getitem__(self, index):
        return torch.rand(3, 8, 8)


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (np.full((9, 8, 8, 3), 200.0), {}, "run from 200 to 200"),
        (np.zeros((9, 3, 32, 32), np.uint8), {}, "channels after"),
        (np.zeros((9, 8, 8), np.uint8), {"labels": [0, 1]}, "each of its 9 images; got 2"),
        (Jittered(torch.zeros(9)), {}, "Remove its random transforms"),
        (iter([]), {}, "Dataset with a length"),
        ("demo", {"labels": [0, 1]}, "must be a path"),
    ],
)
def test_bad_data_in_memory_is_told_why(data, options, cause):
    with pytest.raises(augsearch.InputError, match=cause):
        augsearch.inspect(data, **options)


def test_weights_give_the_same_features_in_plain_timm_and_torchvision(quick, stripes, tmp_path):
    images, _ = stripes(24, 0)
    run = quick("pretrain", "crop", data=images, encoder="resnet18", settings={"steps": 1, "batch_size": 4})
    augsearch.features(images, run, settings={"device": "cpu"}, out=tmp_path / "features.npz")

    card = json.loads(safe_open(run.weights, "pt").metadata()["augsearch"])
    standard = torchvision.transforms.Normalize(card["mean"], card["std"])(
        torch.from_numpy(images).permute(0, 3, 1, 2) / 255
    )
    plain = torchvision.models.resnet18()
    plain.fc = torch.nn.Identity()
    stored = np.load(tmp_path / "features.npz")
    for model in (timm.create_model(card["encoder"], num_classes=0), plain):
        model.load_state_dict(load_file(run.weights))
        np.testing.assert_allclose(stored["features"], model.eval()(standard).detach(), atol=1e-4, rtol=1e-3)
    assert set(stored["split"]) == {"train", "validation", "test"}


def test_tensorboard_gets_the_losses_of_the_journal(quick):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    run = quick("pretrain", "crop", settings={"steps": 25, "tensorboard": True})

    (folder,) = run.path.glob("tensorboard/*/*")
    points = EventAccumulator(str(folder)).Reload().Scalars("loss/pretraining")
    losses = json.loads((run.path / "trials.jsonl").read_text())["losses"]
    assert [point.step for point in points] == [10, 20, 25]
    assert [point.value for point in points] == pytest.approx(
        [np.mean(losses[at : at + 10]) for at in (0, 10, 20)], abs=1e-3
    )


def test_a_notebook_shows_a_run_with_names_as_text(quick, tmp_path):
    augsearch.Policy.load("crop").save(tmp_path / "a&b.json")
    run = quick("compare", [tmp_path / "a&b.json"], seeds=1)
    shown = run._repr_html_()
    assert f"a&amp;b.json</td><td>{run.rows[0].mean:.1f}</td>" in shown
    assert "50%: flip left to right" in shown


def test_a_datasets_class_names_stay_as_they_are(stripes):
    pictures = Pictures(zip(stripes(25, 0)[0], np.arange(25) % 5, strict=True))
    pictures.classes = ("a;b", "c|d", "NA", "crane", "crane")
    counts = augsearch.inspect(pictures)["class_counts"]
    assert counts == dict.fromkeys(["a;b", "c|d", "NA", "crane", "crane (4)"], 5)
    relabelled = augsearch.inspect(pictures, labels=pd.array([0, 1] * 12 + [pd.NA]))
    assert relabelled["class_counts"] == {"0": 12, "1": 12}


def test_negative_values_in_a_mask_are_ignored(stripes):
    images, _ = stripes(12, 0)
    dataset, *_ = read(images, masks=np.broadcast_to(np.resize([0, 1, -1, -100], 16), (12, 16, 16)))
    assert dataset.class_names == ("0", "1")
    assert dataset.test.masks.take(np.arange(1))[0, 0, 0, :4].tolist() == [0, 1, 255, 255]


def test_test_images_without_groups_or_labels_are_kept_apart_and_encoded(stripes):
    images, labels = stripes(30, 0)
    options = {"labels": labels[:24], "group_by": np.arange(24) // 4}
    dataset, *_ = read(images[:24], test=(images[24:], labels[24:]), **options)
    assert len(set(dataset.test.groups)) == 6
    encoded = augsearch.features(
        images[:24], "untrained", test=images[24:], settings={"device": "cpu"}, **options
    )
    assert (encoded["split"][24:].tolist(), encoded["targets"][24:].max()) == (["unlabelled_test"] * 6, -1)
