"""What run.json and the journal say of a run, and what a report may show of that."""

import json

import numpy as np
import pytest
from PIL import Image

import augsearch
from augsearch.runs.folder import RunFolder


def test_the_record_holds_what_was_given_and_what_was_left_open(quick):
    run = quick(
        "pretrain", "crop", method="moco", seed=0, settings={"exclude": "hue", "bounds.rotate": "0,5"}
    )
    record, (trial,) = RunFolder(run).record(), RunFolder(run).trials().values()

    assert record.given["seed"] == 0
    assert "protocol" not in record.given
    assert record.hyperparameters["moco"]["queue"] == 60
    assert record.space.operations["rotate"] == (0, 5)
    assert record.space.dropped == {"hue": "excluded by the settings"}
    assert (
        trial.policy == record.result.policies["crop"] == json.loads((run.path / "policy.json").read_text())
    )


def test_groups_from_a_column_that_was_found_by_itself_are_numbered(quick, stripes, tmp_path):
    images, labels = stripes(60, 0)
    (tmp_path / "scans").mkdir()
    lines = ["file,label,patient_id"]
    for index, (image, label) in enumerate(zip(images, labels, strict=True)):
        Image.fromarray(image).save(tmp_path / "scans" / f"{index}.png")
        lines.append(f"{index}.png,{'ab'[label]},MRN77{index // 6}")
    (tmp_path / "scans.csv").write_text("\n".join(lines))
    settings = {"strategy": "random", "evolve.population": 3, "evolve.generations": 0, "evolve.finalists": 1}

    run = quick("search", data=tmp_path / "scans", labels=tmp_path / "scans.csv", settings=settings)

    shown = RunFolder(run).record()
    assert all(name.startswith("MRN77") for name in run.verdict.by_group)
    assert list(shown.result.verdict.by_group.values()) == list(run.verdict.by_group.values()) != []
    assert "MRN77" not in shown.model_dump_json()


@pytest.mark.parametrize(
    ("command", "arguments", "settings", "warning"),
    [
        ("pretrain", ["crop"], {"seeds": 5}, "seeds is for compare alone"),
        ("compare", [["crop"]], {"methods": "byol", "seeds": 1}, "methods is for search alone"),
    ],
)
def test_a_setting_of_another_command_gets_a_warning(quick, capsys, command, arguments, settings, warning):
    quick(command, *arguments, settings=settings)
    said = " ".join(capsys.readouterr().err.split())
    assert warning in said
    assert said.count("has no effect here") == 1


def test_a_policy_with_an_unknown_operation_is_an_input_error(quick):
    run = quick("pretrain", "crop")
    path = run.path / "run.json"
    path.write_text(path.read_text().replace('"op": "flip_x"', '"op": "smoke"'))

    with pytest.raises(augsearch.InputError, match="Unknown operation 'smoke'"):
        augsearch.Run(run.path).policy.describe()


def test_features_name_the_splits_of_other_commands_beside_an_unlabelled_test_split(stripes, tmp_path):
    (images, labels), path = stripes(60, 0), tmp_path / "contest.npz"
    np.savez(path, train_images=images[:50], train_labels=labels[:50], test_images=images[50:])

    splits = augsearch.features(path, "untrained", settings={"device": "cpu"})["split"].tolist()

    usual = {name: split["images"] for name, split in augsearch.inspect(path)["splits"].items()}
    assert {name: splits.count(name) for name in splits} == usual | {"unlabelled_test": 10}
