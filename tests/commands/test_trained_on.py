"""An encoder is never tested on what its run trained on."""

import json
import shutil

import numpy as np
import pytest
import safetensors
from PIL import Image

import augsearch
from augsearch import InputError

IMAGES = 60


@pytest.fixture
def folder(tmp_path):
    """Images with a table beside them. Five images make a patient."""
    rng, rows = np.random.default_rng(0), ["path,label,patient_id,split"]
    (tmp_path / "images").mkdir()
    for n in range(IMAGES):
        picture = Image.fromarray(rng.integers(0, 256, (12, 12, 3), np.uint8)).resize((32, 32))
        picture.save(tmp_path / f"images/{n}.png")
        rows.append(f"{n}.png,{'ab'[n % 2]},MRN{n // 5:05},{'test' if n >= 30 else 'train'}")
    for name, columns in {"labels": 2, "patients": 3, "split": 4}.items():
        (tmp_path / f"{name}.csv").write_text("\n".join(",".join(row.split(",")[:columns]) for row in rows))
    return tmp_path


def scored(data, encoder="untrained", **options):
    arrays = augsearch.features(data, encoder, **options)
    return {int(name.split(".")[0]) % 1000 for name in arrays["name"][arrays["split"] == "test"]}


def test_labels_that_come_later_are_tested_on_held_out_images_only(quick, folder):
    run = quick("pretrain", "crop", data=folder / "images", settings={"split_seed": 5})
    held_out = scored(folder / "images", settings={"split_seed": 5})
    assert not scored(folder / "images", labels=folder / "labels.csv") <= held_out

    moved = shutil.copy(run.weights, folder / "best.safetensors")
    for encoder in (run, run.weights, moved, augsearch.load_encoder(run)):
        images = scored(folder / "images", encoder, labels=folder / "labels.csv")
        assert (images <= held_out, len(images) > 8) == (True, True)
    split = augsearch.evaluate(folder / "images", run, labels=folder / "labels.csv")["split"]
    assert split == {"kept_as_given": False, "removed": 0, "leaking": 0, "pretrained_on_test": "no"}


def test_images_are_known_again_renamed_resized_and_saved_anew(quick, folder):
    run = quick("pretrain", "crop", data=folder / "images")
    (folder / "again").mkdir()
    for n in range(IMAGES):
        Image.open(folder / f"images/{n}.png").resize((48, 48)).save(
            folder / f"again/{1000 + n}.jpg", quality=90
        )
    assert scored(folder / "again", run) == scored(folder / "images") != scored(folder / "again")


def test_a_later_run_inherits_what_its_starting_weights_saw(quick, folder):
    options = {"data": folder / "images", "labels": folder / "patients.csv"}
    first = quick(
        "pretrain", "crop", out="first", settings={"test_groups": "MRN00000,MRN00001,MRN00002"}, **options
    )
    later = quick(
        "pretrain", "crop", out="later", settings={"init": str(first.path), "split_seed": 3}, **options
    )
    shutil.rmtree(first.path)
    assert scored(
        folder / "images", later, labels=folder / "patients.csv", settings={"split_seed": 4}
    ) <= set(range(15))


def test_new_images_of_a_known_patient_are_not_tested_on(quick, folder):
    run = quick("pretrain", "crop", data=folder / "images", labels=folder / "patients.csv")
    held_out = scored(folder / "images", labels=folder / "patients.csv")
    for n in range(IMAGES):
        Image.fromarray(np.random.default_rng(n).integers(0, 256, (32, 32, 3), np.uint8)).save(
            folder / f"images/{n}.png"
        )
    assert (
        scored(folder / "images", run, labels=folder / "patients.csv", settings={"split_seed": 2}) == held_out
    )


def test_a_given_test_split_loses_what_was_trained_on(quick, folder, capsys):
    settings = {"test_groups": "MRN00000,MRN00011"}
    run = quick("pretrain", "crop", data=folder / "images", labels=folder / "patients.csv", settings=settings)
    assert scored(folder / "images", run, labels=folder / "split.csv") == set(range(55, 60))
    augsearch.evaluate(folder / "images", run, labels=folder / "split.csv")
    assert "Left out 25 images: the encoder was trained on" in capsys.readouterr().err
    kept = augsearch.evaluate(folder / "images", run, labels=folder / "split.csv", settings={"leaks": "keep"})
    assert (kept["split"]["kept_as_given"], kept["split"]["pretrained_on_test"]) == (True, "yes")


def test_with_no_unseen_patient_there_is_no_score(quick, folder):
    run = quick("pretrain", "crop", data=folder / "images")
    with pytest.raises(InputError, match=r"The encoder was trained on these images.*labels="):
        augsearch.evaluate(folder / "images", run, labels=folder / "patients.csv")


def test_weights_alone_on_another_machine_are_unknown_and_name_nobody(quick, folder, monkeypatch):
    run = quick("pretrain", "crop", data=folder / "images", labels=folder / "patients.csv")
    card = json.loads(safetensors.safe_open(run.weights, "np").metadata()["augsearch"])
    assert set(card) == {"format", "encoder", "size", "published", "mean", "std", "scale", "trained_on"}
    monkeypatch.setenv("AUGSEARCH_CACHE", str(folder / "another cache"))
    sent = shutil.copy(run.weights, folder / "sent.safetensors")
    known = {
        augsearch.evaluate(folder / "images", encoder, labels=folder / "patients.csv")["split"][
            "pretrained_on_test"
        ]: encoder
        for encoder in (run, sent)
    }
    assert known == {"no": run, "unknown": sent}


def test_a_comparison_does_not_test_a_policy_on_the_labels_that_chose_it(quick, folder):
    options = {"data": folder / "images", "labels": folder / "labels.csv"}
    run = quick("search", settings={"strategy": "random", "evolve.generations": 0, "steps": 1}, **options)
    compared = quick("compare", [run], out="compared", seeds=1, settings={"split_seed": 7}, **options)
    fingerprints = [
        json.loads((each.path / "run.json").read_text())["data"]["fingerprint"] for each in (run, compared)
    ]
    assert fingerprints[0].split("-")[1] == fingerprints[1].split("-")[1]
