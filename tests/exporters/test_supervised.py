"""Exports for supervised training: one view, its mask, and the transform for validation."""

import ast
import pickle
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision import tv_tensors
from torchvision.datasets import ImageFolder
from torchvision.transforms.functional import pil_to_tensor

import augsearch
from augsearch import Augmenter, InputError, register_operation
from augsearch.augment import functions
from augsearch.data.dataset import Samples
from augsearch.experiment.session import open_session
from augsearch.experiment.sources import source_of
from augsearch.exporters.code import WIDTH
from augsearch.exporters.framing import Framing, framing
from augsearch.exporters.source import export_source
from augsearch.exporters.trained import TrainedInput
from augsearch.policy import operations as registry
from augsearch.policy.rewrites import first_view, with_origin
from augsearch.policy.schema import Crop, Policy, View
from augsearch.scoring.encoding import plain_batches
from augsearch.settings.loading import load_settings
from tests.exporters.views import DISTINCT_TARGETS, TARGETS, one_step, picture, seed_all, views_of

WITH_MASKS = ("torchvision", "albumentations")
BUILT_IN = [record for record in registry.operations() if not record.is_own]
MASK = torch.from_numpy(np.random.default_rng(0).integers(0, 4, (4, 5), np.uint8).repeat(16, 0).repeat(16, 1))
PICTURE = torch.eye(4)[MASK.long()].permute(2, 0, 1)
"""Each class of the mask has a band of its own."""
NONE = Policy(views=[View()])


@pytest.fixture
def supervised(imported):
    return lambda *arguments, **keywords: imported(export_source(*arguments, framing=Framing(), **keywords))


def applied(transform, target, image, mask=None):
    """From tensors to tensors, by the library's own convention."""
    if target != "albumentations":
        return transform(image) if mask is None else transform(image, tv_tensors.Mask(mask))
    result = transform(
        image=image.permute(1, 2, 0).numpy(), **({} if mask is None else {"mask": mask.numpy()})
    )
    image = torch.from_numpy(result["image"].copy()).permute(2, 0, 1)
    return image if mask is None else (image, torch.from_numpy(result["mask"].copy()))


def stages_of(*records):
    steps = (one_step(each.name, each.search_range if each.has_magnitude else None) for each in records)
    return [step.views[0].stages[0] for step in steps]


@pytest.mark.parametrize("target", WITH_MASKS)
@pytest.mark.parametrize("record", [each for each in BUILT_IN if each.geometric], ids=lambda each: each.name)
def test_a_mask_moves_as_the_picture_of_it_does(supervised, target, record):
    policy = Policy(views=[View(crop=Crop(), stages=stages_of(record))])
    transform = supervised(policy, target, (32, 40), channels=4).transform
    seed_all(0)
    drawn = [applied(transform, target, PICTURE, MASK) for _ in range(8)]
    views, masks = map(torch.stack, zip(*drawn, strict=True))

    is_clear = views.amax(1) > 0.8
    assert is_clear.float().mean() > 0.5
    assert torch.equal(masks[is_clear].long(), views.argmax(1)[is_clear])
    assert torch.equal(masks == 255, views.sum(1) < 0.5)


@pytest.mark.parametrize(
    "step",
    [
        ("rotate", (17, 17)),
        ("shear_x", (0.27, 0.27)),
        ("shear_y", (-0.27, -0.27)),
        ("translate_y", (0.23, 0.23)),
    ],
)
def test_a_mask_is_augmenters_pixel_for_pixel(supervised, step):
    mask = torch.randint(250, (20, 28), generator=torch.Generator().manual_seed(0))
    _, found = supervised(one_step(*step), "torchvision", (20, 28)).transform(picture(), mask)
    _, [wanted] = Augmenter(one_step(*step), (20, 28))(picture(), mask)
    assert type(found) is tv_tensors.Mask
    assert torch.equal(found, wanted)


@pytest.mark.parametrize("target", WITH_MASKS)
def test_a_shrunken_mask_is_read_at_pixels_centres(supervised, target):
    mask = torch.randint(250, (30, 30), generator=torch.Generator().manual_seed(0)).to(torch.uint8)
    whole = Policy(views=[View(crop=Crop(scale=(1, 1), ratio=(1, 1)))])
    # 30 px are shrunk to the frame's 12, and those to 6.
    wanted = mask[[3, 8, 13, 18, 23, 28]][:, [3, 8, 13, 18, 23, 28]]
    exported = supervised(whole, target, (6, 6))
    for transform in (exported.transform, exported.validation_transform):
        assert torch.equal(applied(transform, target, picture(size=(30, 30)), mask)[1], wanted)


@pytest.mark.parametrize("target", WITH_MASKS)
def test_changes_of_value_leave_a_mask_alone(supervised, target):
    policy = Policy(views=[View(stages=stages_of(*(each for each in BUILT_IN if not each.geometric)))])
    transform = supervised(policy, target, (64, 80), normalisation=((0.5,) * 3, (0.2,) * 3)).transform
    assert torch.equal(applied(transform, target, PICTURE[:3], MASK)[1], MASK)


def test_validation_gets_the_preparation_of_every_training_image_and_no_augmentation(supervised):
    stages = [[{"p": 1, "ops": [{"op": name}]}] for name in ("flip_x", "autocontrast")]
    module = supervised(Policy(views=[{"stages": stages}]), "torchvision", (2, 3), channels=1)
    image = torch.tensor([0.25, 0.5, 0.75]).expand(1, 2, 3)
    assert module.validation_transform(image)[0, 0].tolist() == pytest.approx([0, 0.5, 1], abs=1e-5)


def roll(images, shares):
    return images.roll(int(np.random.randint(1, 30)) + int(torch.randint(30, ())), 3)  # noqa: NPY002


@pytest.mark.parametrize("target", WITH_MASKS)
def test_a_mask_follows_a_users_operation_whichever_generator_it_draws_from(supervised, target, monkeypatch):
    monkeypatch.setattr(registry, "_REGISTRY", dict(registry._REGISTRY))
    monkeypatch.setattr(functions, "_FUNCTIONS", dict(functions._FUNCTIONS))
    monkeypatch.setattr(functions, "_OWN", {})
    register_operation("roll", roll, neutral=0, bounds=(0, 1), geometric=True)
    transform = supervised(one_step("roll", (0.5, 1)), target, (64, 80), channels=4).transform
    view, mask = applied(transform, target, PICTURE, MASK)
    assert torch.equal(view.argmax(0), mask.long())
    assert not torch.equal(mask, MASK)


@pytest.mark.parametrize("target", TARGETS)
def test_the_view_is_that_of_the_export_as_a_list(supervised, exported, target):
    policy = Policy(views=[View(crop=Crop(), stages=Policy.load("randaugment").views[0].stages)])
    one = pickle.loads(pickle.dumps(supervised(policy, target, (20, 28)).transform))
    listed = exported(policy, target, (20, 28))
    if target == "albumentations":
        # The letterbox would take a draw of its own.
        listed.views[0].transforms.insert(0, one.transforms[0])
    for seed in range(6):
        seed_all(seed)
        [wanted] = views_of(listed, target, picture())
        seed_all(seed)
        assert torch.equal(applied(one, target, picture()), wanted)
        if target != "kornia":
            seed_all(seed)
            assert torch.equal(applied(one, target, picture(), picture(1)[0])[0], wanted)


def pictures():
    """Most are 60x90. The others are upright, flat, small, and upright between white margins."""
    sizes = [(60, 90)] * 8 + [(90, 60), (30, 100), (21, 20), (90, 60)]
    rng = np.random.default_rng(0)
    coarse = (Image.fromarray(rng.integers(256, size=(9, 9, 3), dtype=np.uint8)) for _ in sizes)
    each = [pil_to_tensor(one.resize(size[::-1])) for one, size in zip(coarse, sizes, strict=True)]
    each[-1][:, :20] = each[-1][:, -20:] = 255
    return each


def as_scoring_reads(images, masks=None, **settings):
    """All of them, whichever split they are in."""
    source = source_of(images, None if masks else [0] * len(images), masks=masks)
    samples = open_session(source, load_settings(overrides={"threads": 1} | settings)).dataset.development
    return Samples(samples.pixels, np.arange(len(images)), masks=samples.masks)


@pytest.mark.parametrize(
    ("resize", "size", "task"),
    [("pad", (16, 24), "multiclass"), ("stretch", (16, 16), "multiclass"), ("pad", (48, 48), "segmentation")],
)
def test_validation_gives_the_pixels_of_our_own_scoring(imported, resize, size, task):
    images = pictures()
    masks = [(image[0] > 120).to(torch.uint8) for image in images] if task == "segmentation" else None
    samples = as_scoring_reads(images, masks, resize=resize, size=size)
    wanted = torch.cat(list(plain_batches(samples, size, torch.device("cpu"))))
    run = TrainedInput(channels=3, size=size, native_size=(60, 90), task=task, resize=resize)

    for target in DISTINCT_TARGETS:
        source = export_source(Policy.load("randaugment"), target, size, framing=framing(size, run, None))
        transform = imported(source).validation_transform
        found = torch.stack([applied(transform, target, image) for image in images])
        # Our cache holds 8 bits.
        torch.testing.assert_close(found, wanted, atol=1.01 / 255, rtol=0)
        if masks and target in WITH_MASKS:
            found = torch.stack(
                [applied(transform, target, *pair)[1] for pair in zip(images, masks, strict=True)]
            )
            cached = torch.from_numpy(samples.masks.take(samples.rows))
            ours = torch.nn.functional.interpolate(cached, size, mode="nearest-exact")[:, 0]
            assert torch.equal(found == 255, ours == 255)
            # A centre that lies just between two pixels may go to either.
            assert (found == ours).float().mean() > 0.99


def test_a_supervised_run_brings_its_method_letterbox_and_normalisation(imported, tmp_path):
    images = pictures()
    settings = {"steps": 2, "batch_size": 4, "size": 16, "inline": True, "threads": 1}
    run = augsearch.pretrain(
        images, "randaugment", labels=[0, 1] * 6, method="supervised", settings=settings, out=tmp_path / "run"
    )
    encoder, seen = augsearch.load_encoder(run), []
    encoder.backbone.register_forward_pre_hook(lambda _, given: seen.append(given[0]))
    encoder(next(plain_batches(as_scoring_reads(images, size=16), (16, 24), torch.device("cpu"))))

    exported = imported(augsearch.export(run, "torchvision"))

    found = torch.stack([exported.validation_transform(image) for image in images])
    torch.testing.assert_close(found, seen[0], atol=1.01 / 255 / min(exported.STD), rtol=0)
    assert not hasattr(exported, "Learner")
    assert "MultiView" in augsearch.export(run, "torchvision", method="simclr")
    assert 'fit="stretch"' in augsearch.export(run, "torchvision", settings={"resize": "stretch"})
    assert "typical=(" not in augsearch.export(run, "torchvision", size=224)


def test_the_method_comes_from_the_option_or_the_origin():
    def code(policy, **options):
        return augsearch.export(policy, "torchvision", **options).partition("\nimport ")[2]

    dino = Policy.load("dino")
    wanted = export_source(first_view(dino), "torchvision", (224, 224), framing=Framing())
    assert code(dino, method="supervised") == code(with_origin(dino, method="supervised"))
    assert code(dino, method="supervised") == wanted.partition("\nimport ")[2]
    assert code(first_view(dino)).endswith("transform = MultiView([view])\n")
    with pytest.raises(InputError, match="takes one view"):
        code(dino, method="supervised", settings={"views": 2})


@pytest.mark.parametrize("target", TARGETS)
def test_the_code_in_the_docstring_runs(imported, target, tmp_path, monkeypatch):
    source = augsearch.export(one_step("flip_x"), target, size=(20, 28), method="supervised")
    lines = ast.get_docstring(ast.parse(source)).splitlines()
    image, mask = picture(), picture(1)[0]
    monkeypatch.chdir(tmp_path)
    for split in ("train", "val"):
        (tmp_path / split / "cells").mkdir(parents=True)
        Image.fromarray(image.permute(1, 2, 0).numpy()).save(tmp_path / split / "cells/0.png")
    names = vars(imported(source)) | {"ImageFolder": ImageFolder, "tv_tensors": tv_tensors}
    names |= {"image": image.permute(1, 2, 0).numpy(), "mask": mask.numpy(), "images": image[None]}
    names |= {"model": SimpleNamespace(training=True), "is_training": True}

    exec("\n".join(line.strip() for line in lines if line.startswith(" " * 12)), names)

    if "training" in names:
        torch.testing.assert_close(names["validation"][0], (image / 255, 0))
        names["pixels"] = names["training"][0][0]
    torch.testing.assert_close(torch.as_tensor(names.get("pixels", names["images"][0])), image.flip(2) / 255)
    assert np.array_equal(names["mask"], mask if target == "kornia" else mask.flip(1))


@pytest.mark.parametrize("target", DISTINCT_TARGETS)
def test_grey_and_rgb_images_get_the_exports_channels(supervised, target):
    grey = pil_to_tensor(Image.fromarray(picture().permute(1, 2, 0).numpy()).convert("L"))
    for channels, given in ((1, picture()), (3, grey)):
        transform = supervised(NONE, target, (20, 28), channels=channels).validation_transform
        wanted = grey.expand(channels, -1, -1) / 255
        torch.testing.assert_close(applied(transform, target, given), wanted, atol=0.51 / 255, rtol=0)


def test_a_mask_may_be_of_any_kind(supervised):
    transform = supervised(NONE, "torchvision", (80, 80)).validation_transform
    wanted = torch.nn.functional.pad(MASK.long(), (0, 0, 8, 8), value=255)
    palette = Image.fromarray(MASK.numpy()).convert("P")
    for mask in (palette, MASK.numpy().astype(np.uint16), MASK.to(torch.int8), tv_tensors.Mask(MASK)):
        assert torch.equal(transform(PICTURE[:3], mask)[1].long(), wanted)
    assert torch.equal(transform(PICTURE[:3], MASK.expand(2, -1, -1))[1].long(), wanted.expand(2, -1, -1))


def test_what_is_no_mask_of_the_image_is_refused(supervised):
    transform, image = supervised(NONE, "torchvision", (8, 8)).transform, picture()
    boxes = tv_tensors.BoundingBoxes([[0, 0, 4, 4]], format="XYXY", canvas_size=(20, 28))
    for wrong in (MASK, 3, boxes, image.permute(1, 2, 0).numpy()):
        with pytest.raises(ValueError, match=r"like its image, \[20, 28\]"):
            transform(image, wrong)
    with pytest.raises(ValueError, match=r"transform\(image, mask\)"):
        transform((image, image[0]))
    with pytest.raises(ValueError, match="export to torchvision or albumentations"):
        supervised(NONE, "kornia", (8, 8)).transform(image, image[0])


def test_they_are_clean_python(tmp_path):
    everything = Policy(views=[View(crop=Crop(), stages=stages_of(*BUILT_IN))])
    for target in TARGETS:
        for number, policy in enumerate((NONE, everything)):
            source = export_source(policy, target, (480, 854), framing=Framing("trim", (1080, 1920)))
            assert "augsearch" not in source
            (tmp_path / f"{target}_{number}.py").write_text(source)
    rules = ["--isolated", "--no-cache", "--select=E,W,F,I,B", f"--line-length={WIDTH}"]
    linted = subprocess.run(
        [sys.executable, "-m", "ruff", "check", *rules], cwd=tmp_path, capture_output=True
    )
    assert linted.returncode == 0, linted.stdout.decode()
