import numpy as np
import pytest
import torch
from PIL import Image
from torchvision.transforms import RandAugment

import augsearch
from augsearch.analysis.history import read_history
from augsearch.policy.designs import SINGLE, Design
from augsearch.policy.schema import operations_in, preset
from augsearch.report.provenance import data_section
from augsearch.runs.folder import RunFolder
from augsearch.scoring import supervised
from augsearch.strategies.auto.halving import finalist_steps
from augsearch.strategies.auto.search import AutoSearch
from augsearch.training.monitor import Monitor

SHORT = {"strategy": "auto", "steps": 30, "reference": "none"}
TURNS = Design(SINGLE, orientation="turns").policy()


def test_the_policy_decides_what_the_classifier_learns(quick):
    """A quarter turn makes level stripes upright ones, and so leaves nothing to learn."""
    run = quick("compare", ["none", TURNS], method="supervised", seeds=2, settings=SHORT)
    plain, turned = run.rows
    assert plain.mean > 95
    assert turned.mean < 75


@pytest.mark.parametrize("strategy", ["auto", "random"])
def test_a_search_keeps_stripes_upright_and_is_judged_against_four_presets(quick, strategy):
    counts = {"trial_steps": 15, "evolve.generations": 0, "evolve.finalists": 1, "parts": False}
    run = quick("search", method="supervised", settings=SHORT | counts | {"strategy": strategy})
    assert [row.policy for row in run.rows] == ["found", "trivial", "crop", "randaugment", "none"]
    assert run.verdict.against == "trivial"
    assert [view.count for view in run.policy.views] == [1]
    assert "rotate90" not in operations_in(run.policy)


def test_test_images_are_prepared_as_every_training_image_is(quick, stripes):
    """The stripes are so faint that a classifier which knows only stretched ones cannot read them."""
    images, labels = stripes(200, 2)
    stretch = augsearch.Policy(views=[{"stages": [[{"p": 1, "ops": [{"op": "autocontrast"}]}]]}])
    faint = images // 16 + np.random.default_rng(0).integers(230, size=(200, 1, 1, 3), dtype=np.uint8)
    run = quick("compare", [stretch], data=faint, labels=labels, method="supervised", seeds=1, settings=SHORT)
    assert run.rows[0].mean > 90


def test_several_labels_for_an_image_are_learnt(quick, stripes):
    images, upright = stripes(200, 2)
    is_dark = np.arange(200) % 4 < 2
    images[is_dark] //= 2
    labels = np.stack([upright, is_dark], axis=1).astype(int)
    run = quick("compare", ["none"], data=images, labels=labels, method="supervised", seeds=1, settings=SHORT)
    assert run.rows[0].mean > 95


def test_masks_follow_the_flips_and_turns_of_their_images(quick):
    rng = np.random.default_rng(0)
    images, masks = rng.integers(120, size=(60, 32, 32, 3), dtype=np.uint8), np.zeros((60, 32, 32), np.uint8)
    for image, mask, (top, left) in zip(images, masks, rng.integers(18, size=(60, 2)), strict=True):
        mask[top : top + 14, left : left + 14] = 1
        image[..., 0] += 127 * mask
    settings = SHORT | {"steps": 25, "batch_size": 8}
    run = quick("compare", [TURNS], data=images, masks=masks, method="supervised", seeds=1, settings=settings)
    # Calling everything background gives 40.
    assert run.rows[0].mean > 70


def test_pretrain_hands_on_an_encoder_that_has_learnt_the_labels(quick, stripes):
    run = quick("pretrain", "none", method="supervised", settings=SHORT)
    images, labels = stripes(40, 3)
    with torch.no_grad():
        features = augsearch.load_encoder(run.weights)(torch.from_numpy(images).permute(0, 3, 1, 2) / 255)
    nearest = torch.cdist(features, features).fill_diagonal_(torch.inf).argmin(dim=1)
    assert (labels[nearest] == labels).mean() > 0.9


def test_the_report_of_a_pretraining_on_class_folders_says_that_it_used_the_labels(quick, stripes, tmp_path):
    for number, (image, label) in enumerate(zip(*stripes(20, 2), strict=True)):
        (folder := tmp_path / "data" / ("level", "upright")[label]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / f"{number}.png")
    quick("pretrain", "none", data=tmp_path / "data", labels=None, method="supervised")
    home = RunFolder(tmp_path / "run")
    said = data_section(read_history(home, home.record()), None).blocks[0]
    assert said.endswith("Labels give one class for each image.")


def test_a_length_that_only_the_protocol_reads_is_warned_of(quick, capsys):
    quick("pretrain", "none", method="supervised", settings={"finetune.epochs": 75})
    assert "finetune.epochs does not change a training" in capsys.readouterr().err


def test_epochs_count_the_labelled_images_alone(context_for):
    context = context_for(method="supervised", label_fraction=0.4, batch_size=16, epochs=10)
    assert (len(context.development), context.plan["steps"]) == (48, 30)


def test_finalists_are_judged_on_images_that_the_race_did_not_use(context_for):
    context = context_for(method="supervised")
    seeds = (*context.fresh_seeds("rounds", 1), *context.fresh_seeds("finalists", 3))
    tasks = [context.validation_trial(TURNS, "supervised", 1, seed, "search", "").task for seed in seeds]
    judged = [set(task.scoring.judged.rows) for task in tasks]
    assert sorted(row for rows in judged for row in rows) == sorted(context.development.rows)
    assert all(rows.isdisjoint(task.samples.rows) for rows, task in zip(judged, tasks, strict=True))


@pytest.mark.parametrize(("epochs", "short"), [(20, 20), (50, 30), (200, 100)])
def test_trials_last_thirty_epochs_or_half_the_users_length_and_the_final_all_of_it(
    context_for, epochs, short
):
    context = context_for(method="supervised", batch_size=12, epochs=epochs)
    context = context.with_counts(AutoSearch().counts(context, 100_000))
    assert (context.plan["trial_steps"], finalist_steps(context)) == (10 * short, 10 * epochs)


@pytest.mark.parametrize(("given", "rates"), [({}, [1.5e-3, 3e-3]), ({"learning_rate": 0.02}, [0.02])])
def test_from_init_the_new_classifier_learns_faster_unless_the_user_gives_the_rate(
    quick, context_for, monkeypatch, given, rates
):
    weights = quick("pretrain", "none", method="supervised").weights
    context, seen = context_for(method="supervised", init=str(weights), **given), set()

    def train(module, batch_at, optimiser, **others):
        seen.update(group["lr"] for group in optimiser.param_groups)
        return torch.zeros(1)

    monkeypatch.setattr(supervised, "train", train)
    context.objective(TURNS, "supervised", 1, 0, None).fit(torch.device("cpu"), Monitor())
    assert sorted(seen) == pytest.approx(rates)


@pytest.mark.parametrize(
    ("options", "settings", "message"),
    [
        ({"no_labels": True}, {}, "needs labelled images"),
        ({}, {"strategy": "dda"}, "auto, evolve or random"),
        ({}, {"protocol": "knn"}, "its own predictions"),
        ({}, {"views": 2}, "one view"),
    ],
)
def test_what_cannot_go_with_labels_is_refused(quick, options, settings, message):
    with pytest.raises(augsearch.InputError, match=message):
        quick("search", method="supervised", settings=SHORT | settings, **options)


def test_randaugment_has_torchvisions_magnitudes():
    theirs = {
        name: float(values[9])
        for name, (values, _) in RandAugment()._augmentation_space(31, (1, 1)).items()
        if values.ndim
    }
    _, first, second = preset("randaugment").views[0].stages
    ours = {step.op: step.range[1] for choice in first for step in choice.ops if step.range}
    factors = {
        "brightness": "Brightness",
        "saturation": "Color",
        "contrast": "Contrast",
        "sharpness": "Sharpness",
    }
    plain = {"shear_x": "ShearX", "shear_y": "ShearY", "rotate": "Rotate", "posterize": "Posterize"}
    plain |= {"translate_x": "TranslateX", "translate_y": "TranslateY"}
    expected = {own: 1 + theirs[name] for own, name in factors.items()} | {
        own: theirs[name] for own, name in plain.items()
    }
    assert ours == pytest.approx(expected | {"solarize": theirs["Solarize"] / 255}, abs=1e-4)
    assert first == second
    assert sum(choice.p for choice in first) == pytest.approx(13 / 14, abs=1e-5)
