"""What a run records of its data, and how `features`, `evaluate` and `explain` read it."""

import numpy as np
import pytest
from PIL import Image

import augsearch
from augsearch.experiment.explaining.reopening import reopen_data, settings_for
from augsearch.runs.folder import RunFolder


def write_herd(root, name_of, animals=30, shots=range(3)):
    """The images of one animal share a colour."""
    for animal in range(animals):
        colour = np.random.default_rng(animal).uniform(40, 215, 3)
        for shot in shots:
            (path := root / name_of(animal, shot)).parent.mkdir(parents=True, exist_ok=True)
            noise = np.random.default_rng([animal, shot, 1]).normal(0, 25, (16, 16, 3))
            Image.fromarray((colour + noise).clip(0, 255).astype(np.uint8)).save(path)
    return root


def flat(animal, shot):
    return f"E{400 + animal}-{shot}.png"


def in_classes(animal, shot):
    return f"{'ab'[animal % 2]}/{flat(animal, shot)}"


def held_out(data, encoder, **options):
    arrays = augsearch.features(data, encoder, **options)
    return {name.rpartition("/")[2] for name in arrays["name"][arrays["split"] == "test"]}


def test_groups_that_only_their_structure_shows_are_not_tested_on_later(quick, tmp_path):
    early = write_herd(tmp_path / "early", flat)
    run = quick("pretrain", "crop", data=early, settings={"split_seed": 3})
    unseen = {name[:4] for name in held_out(early, "untrained", settings={"split_seed": 3})}
    late = write_herd(tmp_path / "late", in_classes, shots=range(3, 6))
    assert {name[:4] for name in held_out(late, run)} == unseen
    assert augsearch.evaluate(late, run)["split"]["pretrained_on_test"] == "no"

    for name in unseen:
        for path in late.glob(f"*/{name}-*"):
            path.unlink()
    assert augsearch.evaluate(late, run)["split"]["pretrained_on_test"] == "unknown"


@pytest.mark.parametrize("has_unlabelled_test", [False, True])
def test_features_call_no_pretrained_image_a_test_image(quick, tmp_path, has_unlabelled_test):
    data = write_herd(tmp_path / "data", flat, animals=60, shots=[0])
    run = quick("pretrain", "crop", data=data, settings={"split_seed": 3})
    unseen = held_out(data, "untrained", settings={"split_seed": 3})
    (data / "empty.png").touch()
    (data / "scan.nii").write_text("not read")
    rows = [
        f"{flat(n, 0)},,test" if n < 5 and has_unlabelled_test else f"{flat(n, 0)},{n % 2},"
        for n in range(60)
    ]
    (table := tmp_path / "t.csv").write_text("\n".join(["file,label,split", *rows]))
    assert set() < held_out(data, run, labels=table) <= unseen


def test_a_run_finds_its_data_again_without_what_shaped_its_split(quick, tmp_path):
    data = write_herd(tmp_path / "data", in_classes)
    search = quick("search", data=data, settings={"strategy": "random", "evolve.generations": 0, "steps": 1})
    settings = {"split_seed": 11}
    compared = quick("compare", [search], data=data, out="compared", seeds=1, settings=settings)
    trained = quick(
        "pretrain", "crop", data=data, out="later", settings=settings | {"init": str(search.path)}
    )
    search.path.rename(tmp_path / "elsewhere")
    for run in (compared, trained):
        folder = RunFolder(run.path)
        session = reopen_data(folder, settings_for(folder.named_record(), {}), {"data": data})
        assert session.fingerprint == folder.record().data.fingerprint


def test_pretraining_passes_on_no_name_of_a_folder(tmp_path):
    data = write_herd(tmp_path / "data", lambda animal, shot: f"Okafor{animal}/{shot}.png", animals=8)
    (data / "Okafor0/0.png").unlink()
    settings = {"inline": True, "steps": 1, "batch_size": 8, "device": "cpu"}
    assert "Okafor0" in " ".join(augsearch.inspect(data)["warnings"])
    run = augsearch.pretrain(data, "crop", settings=settings, out=tmp_path / "run")
    files = [path for path in run.path.rglob("*") if path.is_file()]
    assert [path.name for path in files if b"Okafor" in path.read_bytes()] == []
