"""Users' pipelines: how they are called, seeded, hashed, translated and refused."""

import json
import os
import pickle
import random
import subprocess
import sys
import threading

import albumentations as A
import kornia.augmentation as K
import numpy as np
import pytest
import torch
import torchvision.transforms as T
from albumentations.pytorch import ToTensorV2
from lightly.transforms import DINOTransform
from PIL import Image
from torchvision.transforms import v2

from augsearch import InputError, Policy
from augsearch.augment.pipelines.files import read_pipeline
from augsearch.augment.pipelines.running import pipeline_views
from augsearch.augment.pipelines.trying import Examples, tried, untried
from augsearch.augment.sampled import sample_views
from augsearch.policy.rewrites import argmax, on_views_of
from augsearch.policy.schema import digest_of, operations_in, preset
from augsearch.policy.space import build_space, without
from augsearch.policy.view_counts import ONE_VIEW, TWO_VIEWS, ViewCounts

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
SIZE = (24, 24)


def smooth(count=4, channels=3, size=SIZE):
    coarse = torch.rand(count, channels, 4, 4, generator=torch.Generator().manual_seed(0))
    return torch.nn.functional.interpolate(0.2 + 0.6 * coarse, size, mode="bilinear")


IMAGES = (smooth() * 255).round().byte()


def ready(function, images=IMAGES, native=None, classes=None):
    size = tuple(images.shape[2:])
    return tried("pipeline", untried(function), Examples(images, native or size, size, classes))


def view_of(pipeline, images=IMAGES, seed=(0,)):
    return pipeline_views(pipeline, images, tuple(images.shape[2:]), seed)[0][0]


def hidden(function):
    return lambda image: function(image)


V1 = T.Compose([T.RandomHorizontalFlip(1), T.ToTensor(), T.Normalize(MEAN, STD)])
MIRRORS = {
    "v1": V1,
    "v1 in a function": hidden(V1),
    "v1 at 96 px": T.Compose([T.Resize(96), V1]),
    "v1 in 0..255": T.Compose([*V1.transforms[:2], T.Lambda(lambda x: 255 * x), T.Normalize([120], [60])]),
    "v2": v2.Compose([v2.RandomHorizontalFlip(1), v2.ToDtype(torch.float32, True), v2.Normalize(MEAN, STD)]),
    "albumentations": A.Compose([A.HorizontalFlip(p=1)]),
    "albumentations normalised": A.Compose([A.HorizontalFlip(p=1), A.Normalize(), ToTensorV2()]),
    "kornia": K.AugmentationSequential(K.RandomHorizontalFlip(p=1), K.Normalize(MEAN, STD)),
    "PIL": lambda image: image.transpose(Image.Transpose.FLIP_LEFT_RIGHT),
    "tensor": lambda image: image.flip(-1),
    "tensor of bytes": lambda image: (image.flip(-1).float() / 255 - 0.5) / 0.5,
    "array in 0..255": lambda image: image[:, ::-1].astype(np.float32),
    "array with channels first": lambda image: np.fliplr(image).transpose(2, 0, 1) / 127.5 - 1,
}


@pytest.mark.parametrize("name", MIRRORS)
def test_any_form_size_and_scale_gives_the_same_mirrored_pixels(name):
    error = (view_of(ready(MIRRORS[name])) - IMAGES.flip(3) / 255).abs().max()
    assert error < (0.03 if "96" in name else 1e-4)


def test_a_hidden_normalisation_is_found_under_strong_jitter():
    steps = [T.ColorJitter(0.8, 0.8, 0.8, 0.2), T.TrivialAugmentWide(), T.RandomSolarize(128), T.ToTensor()]
    plain, normalised = T.Compose(steps), hidden(T.Compose([*steps, T.Normalize(MEAN, STD)]))
    torch.testing.assert_close(view_of(ready(normalised)), view_of(ready(plain)), atol=1e-4, rtol=0)


def test_a_darkening_is_not_taken_for_a_normalisation():
    torch.testing.assert_close(view_of(ready(lambda image: image * 0.5)), IMAGES / 510)


@pytest.mark.parametrize("name", ["v1", "v2", "albumentations normalised", "tensor"])
def test_grey_images_stay_grey(name):
    grey = IMAGES[:, :1]
    torch.testing.assert_close(
        view_of(ready(MIRRORS[name], grey), grey), grey.flip(3) / 255, atol=1e-4, rtol=0
    )


@pytest.mark.parametrize(
    "name", ["v2", "albumentations normalised", "tensor", "array with channels first", "v1"]
)
def test_sixteen_bits_are_kept_or_the_loss_is_said(name, capsys):
    deep = (smooth() * 65535).round().to(torch.uint16)
    error = (view_of(ready(MIRRORS[name], deep), deep) - deep.float().flip(3) / 65535).abs().max()
    is_said = "only 8-bit" in capsys.readouterr().err
    assert is_said == (name in ("v1", "array with channels first"))
    assert error < (1 / 255 if is_said else 1e-4)


def test_a_crop_in_pixels_is_of_the_images_own_size_and_not_of_the_caches():
    ramp = torch.linspace(0, 255, 24).round().byte().expand(2, 3, 24, 24)
    view = view_of(ready(T.CenterCrop(120), ramp, native=(240, 240)), ramp)
    assert view[0, 0, 0, [0, -1]].tolist() == pytest.approx([0.25, 0.75], abs=0.02)


@pytest.mark.parametrize(
    "function",
    [
        T.Resize((32, 32)),
        T.RandomResizedCrop(32, (0.5, 0.5), (1, 1)),
        A.Compose([A.LongestMaxSize(32), A.PadIfNeeded(32, 32)]),
    ],
    ids=["stretched", "cropped", "padded"],
)
def test_square_views_of_wide_images_are_not_distorted(function):
    down, across = torch.meshgrid(torch.arange(24), torch.arange(48), indexing="ij")
    ramps = (5 * torch.stack([down, across, down]))[None].byte()
    view = view_of(ready(function, ramps), ramps)[0]
    assert 0.9 < (view[0, 16, 24] - view[0, 8, 24]) / (view[1, 12, 28] - view[1, 12, 20]) < 1.1


NOISE = A.Compose([A.OneOf([A.GaussNoise(), A.Rotate()], p=1)])
OWN_GENERATOR = np.random.default_rng()
RANDOM = {
    "albumentations": NOISE,
    "albumentations in a function": lambda image: NOISE(image=image)["image"],
    "torchvision": v2.ColorJitter(0.5),
    "kornia": K.AugmentationSequential(K.RandomRotation(30, p=1), K.ColorJitter(0.3)),
    "globals": lambda image: image * random.random() * np.random.rand(),  # noqa: NPY002
    "own generator": lambda image: image * OWN_GENERATOR.uniform(0.5, 1),
}


def states():
    own = NOISE.random_generator, NOISE.transforms[0].transforms[0].random_generator, OWN_GENERATOR
    numpy = np.random.get_state()[1].tolist()  # noqa: NPY002
    return (
        random.getstate(),
        numpy,
        torch.get_rng_state().tolist(),
        [each.bit_generator.state for each in own],
    )


@pytest.mark.parametrize("name", RANDOM)
def test_views_follow_from_the_seed_in_any_process_and_leave_the_generators_alone(name):
    before, digest, same = states(), digest_of(untried(RANDOM[name])), IMAGES[[0, 0, 0, 0]]
    pipeline = ready(RANDOM[name])
    view = view_of(pipeline, same)
    assert states() == before
    assert digest_of(untried(RANDOM[name])) == digest
    assert len(view.unique(dim=0)) == 4
    assert not torch.equal(view_of(pipeline, same, (1,)), view)
    assert torch.equal(view_of(pickle.loads(pickle.dumps(pipeline)), same), view)
    assert torch.equal(pipeline_views(pipeline, same[2:], SIZE, (0,), first=2)[0][0], view[2:])


def test_a_generator_that_cannot_be_seeded_is_warned_of(capsys):
    ready(lambda image: image * np.random.default_rng().uniform(0.5, 1))
    assert "cannot be seeded" in capsys.readouterr().err


FILE = """
import dataclasses, albumentations as A
import pipeline_helper
{comment}
STRENGTH = {strength}
inner = A.Compose([A.Rotate({limit})])
@dataclasses.dataclass
class Mine:
    offset: int = 0
    def __call__(self, image):
        return pipeline_helper.shifted(inner(image=image)["image"] // STRENGTH) {sign} self.offset
train = Mine()
"""


def test_the_digest_follows_every_edit_that_matters_and_no_other(tmp_path):
    def digest(folder, comment="", strength=2, limit=10, sign="+", shift=1):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "mine.py").write_text(FILE.format_map(locals()))
        (tmp_path / folder / "pipeline_helper.py").write_text(f"def shifted(x): return x + {shift}")
        pipeline = untried(read_pipeline(f"{tmp_path / folder}/mine.py:train"))
        del sys.modules["pipeline_helper"]
        # A worker has neither file.
        pickle.loads(pickle.dumps(pipeline))
        return digest_of(pipeline)

    first = digest("a")
    assert digest("b", comment="# moved\n\n") == first
    edited = digest("c", strength=3), digest("d", limit=11), digest("e", sign="-"), digest("f", shift=2)
    assert len({first, *edited}) == 5


def test_an_albumentations_pipeline_has_one_digest_in_every_process():
    script = (
        "from augsearch.augment.pipelines import code; code.keep_offline(); import albumentations as A; "
        "print(code.Code(A.Compose([A.Rotate(), A.Normalize()])).digest)"
    )
    first, second = (
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    )
    assert first == second


@pytest.mark.parametrize("full", [1, 255])
def test_a_small_mean_that_a_function_subtracts_is_added_back(full):
    pipeline = ready(lambda image: (T.functional.to_tensor(image) - 0.25) * full)
    torch.testing.assert_close(view_of(pipeline), IMAGES / 255, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("step", "images", "named"),
    [
        (A.CLAHE(p=1), IMAGES, "clahe"),
        (A.CLAHE(p=0.5), IMAGES, None),
        (A.ToGray(p=1), IMAGES, "grey"),
        (A.ToGray(p=1), IMAGES[:, [0, 0, 0]], None),
        (A.Normalize(normalization="min_max"), IMAGES, "a Normalize by its own values"),
    ],
)
def test_a_preparation_that_test_images_lack_is_warned_of(step, images, named, capsys):
    ready(A.Compose([step]), images)
    said = " ".join(capsys.readouterr().err.split())
    assert f"gives every image {named}," in said if named else "every image" not in said


def test_a_pipeline_is_never_taken_for_its_translation():
    pipeline = ready(T.Compose([T.RandomVerticalFlip(0.3), T.RandomHorizontalFlip()]))
    plain = Policy(views=pipeline.views)
    assert pipeline != plain
    assert plain != pipeline
    assert digest_of(pipeline) != digest_of(plain)
    assert argmax(pipeline) is pipeline
    rest = without(pipeline, ["flip_y"])
    assert (type(rest), rest.origin, operations_in(rest)) == (Policy, {}, {"flip_x"})

    known = {"standard": preset("trivial"), "channels": 3, "grey": False, "size": SIZE, "bounds": {}}
    fitted = build_space(**known, exclude=["flip_y"], kept_views=ONE_VIEW).fitted(pipeline)
    assert fitted == pipeline
    assert Policy(views=fitted.views) == rest


def test_a_pipeline_is_called_for_as_many_views_as_the_method_needs():
    pair = on_views_of(ready(v2.ColorJitter(0.5)), preset("simclr"), TWO_VIEWS)
    first, second = pipeline_views(pair, IMAGES, SIZE, (0,))[0]
    assert not torch.equal(first, second)

    dino = ready(DINOTransform(global_crop_size=32, local_crop_size=16, n_local_views=2))
    assert dino.origin["pipeline"]["untranslated"] == []
    assert on_views_of(dino, preset("dino"), ViewCounts(3)) is dino
    assert [each.shape[-1] for each in pipeline_views(dino, IMAGES, SIZE, (0,))[0]] == [24, 24, 12, 12]
    assert [view.crop.scale for view in dino.views] == [(0.4, 1), (0.4, 1), (0.05, 0.4)]
    assert on_views_of(dino, preset("none"), ONE_VIEW).cost == 1


def flip_both(image, mask):
    return (image[:, ::-1], mask[:, ::-1]) if random.random() < 0.5 else (image, mask)


V2_MOVES = v2.Compose(
    [v2.RandomResizedCrop(48, (0.5, 1)), v2.RandomVerticalFlip(), v2.RandomRotation(40), v2.GaussianBlur(3)]
)
FOLLOWING = {
    "albumentations": A.Compose([A.D4(), A.Affine(rotate=(-30, 30), p=1), A.Normalize(), ToTensorV2()]),
    "v2": V2_MOVES,
    "v2 in a function": lambda image, mask: V2_MOVES(image, mask),
    "function": flip_both,
    "kornia": K.AugmentationSequential(K.RandomHorizontalFlip(), data_keys=["input", "mask"]),
}


@pytest.mark.parametrize("name", FOLLOWING)
def test_masks_follow_their_images(name):
    masks = torch.zeros(8, 24, 24, dtype=torch.uint8)
    masks[:, 3:13, 4:12] = 4
    images = (50 * masks)[:, None].repeat(1, 3, 1, 1)
    (view,), moved = pipeline_views(
        ready(FOLLOWING[name], images, classes=5), images, SIZE, (0,), masks=masks
    )
    assert moved.unique().tolist() == [0, 4]
    assert (moved != masks).float().mean() > 0.05
    assert ((view[:, 0] > 0.4) != (moved == 4)).float().mean() < 0.015


def test_strong_colour_changes_are_not_taken_for_a_mask_left_behind():
    steps = [A.Rotate(), A.GaussNoise(), A.CoarseDropout(), A.InvertImg(), A.Blur(3), A.ColorJitter()]
    inner = A.Compose(steps)
    assert ready(lambda image, mask: inner(image=image, mask=mask), classes=3).caller.form.mask == "array"


def rarely(image, mask):
    return (image[::-1] if random.random() < 0.1 else image), mask


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (V1, "must move the mask"),
        (lambda image: image, "must move the mask"),
        (rarely, "does not move the mask"),
        (lambda image, mask: (T.RandomRotation(8)(image), mask), "does not move the mask"),
        (lambda image, mask: (T.RandomVerticalFlip()(image), T.RandomVerticalFlip()(mask)), "does not move"),
        (A.Compose([A.Lambda(image=lambda image, **_: image[::-1])]), "does not move the mask"),
        (lambda image, mask: (T.ToTensor()(image), T.ToTensor()(mask)), "class numbers"),
    ],
)
def test_a_pipeline_that_would_misalign_masks_is_refused(function, message):
    with pytest.raises(InputError, match=message):
        ready(function, classes=5)


LOCK = threading.Lock()


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda image: None, "returns a NoneType"),
        (lambda train: V1, "If it builds the pipeline, call it"),
        (T.ToTensor, "Give an instance"),
        (T.RandomCrop(100), "24x24 px.*Required crop size"),
        (lambda image: image.flatten(), r"shape \[1728\]"),
        (lambda image: image * float("nan"), "not finite"),
        (A.Compose([A.Normalize(normalization="image")]), "standardised by its own mean"),
        (lambda image: LOCK and image, "cannot be sent to a worker"),
    ],
)
def test_a_bad_pipeline_is_refused_with_its_cause(function, message):
    with pytest.raises(InputError, match=f"(?s){message}"):
        ready(function)


def test_a_translation_is_as_worked_out_on_paper():
    pipeline = ready(
        A.Compose(
            [
                A.Resize(100, 100),
                A.RandomCrop(50, 50),
                A.OneOf([A.MotionBlur((3, 5), p=0.75), A.RandomGamma((50, 150), p=0.25)], p=0.4),
                A.Sequential([A.VerticalFlip(p=0.5), A.ToGray(p=1)], p=0.5),
                A.GridDistortion(),
            ]
        )
    )
    assert Policy(views=pipeline.views).describe() == [
        "1 view cropped to 25% of the image",
        "  30%: motion blur over 6 to 10% of the short side",
        "    or 10%: gamma 0.5 to 1.5",
        "  25%: flip upside down, turn grey",
        "    or 25%: turn grey",
    ]
    assert pipeline.origin["pipeline"]["untranslated"] == ["GridDistortion"]


@pytest.mark.parametrize(
    "step",
    [
        T.RandomCrop(24, padding=3),
        T.Compose([T.Resize(48), T.RandomCrop(36)]),
        T.RandomApply([T.ColorJitter(0.4, 0.4, 0.4, 0.1), T.RandomGrayscale(0.5)], 0.6),
        T.RandomChoice([T.RandomVerticalFlip(1), T.RandomInvert(0.5)], [1, 3]),
        T.RandomAffine((10, 30), (0.1, 0.2), shear=(0, 10)),
        T.RandomRotation((10, 40)),
        T.GaussianBlur(9, (1, 2)),
        T.RandAugment(),
        v2.TrivialAugmentWide(),
        v2.RandomResizedCrop(24, (0.3, 0.8)),
        v2.RandomErasing(0.8),
        v2.ElasticTransform(30, 3),
        v2.JPEG((5, 20)),
        A.Compose([A.PadIfNeeded(32, 32), A.RandomCrop(24, 24)]),
        A.Affine(rotate=(10, 30), translate_px=(0, 4), p=1),
        A.ShiftScaleRotate(scale_limit=0),
        A.Rotate((10, 40)),
        A.D4(),
        A.RandomBrightnessContrast((0, 0.2), (-0.3, 0)),
        A.HueSaturationValue(),
        A.CoarseDropout((2, 2), (4, 6), (4, 6)),
        A.GaussNoise((0.05, 0.1)),
    ],
    ids=lambda step: type(step).__name__,
)
def test_a_translation_changes_images_about_as_its_pipeline_does(step):
    pipeline, images = ready(step), IMAGES[[0] * 150]
    assert pipeline.origin["pipeline"]["untranslated"] == []
    real = view_of(pipeline, images) - images / 255
    ours = sample_views(Policy(views=pipeline.views), images, SIZE, (0,))[0] - images / 255
    assert 2 / 3 < ours.abs().mean() / real.abs().mean() < 3 / 2
    # The mean change shows a wrong direction.
    assert (ours.mean(dim=0) - real.mean(dim=0)).abs().mean() < real.abs().mean() / 2


@pytest.mark.parametrize("suffix", ["json", "yaml"])
def test_a_saved_pipeline_gives_the_pixels_of_the_one_that_was_saved(suffix, tmp_path):
    saved = A.Compose([A.OneOf([A.Rotate(), A.CLAHE()], p=1), A.Normalize(), ToTensorV2()])
    A.save(saved, path := tmp_path / f"mine.{suffix}", suffix)
    assert torch.equal(view_of(ready(read_pipeline(str(path)))), view_of(ready(saved)))
    with pytest.raises(InputError, match="names a pipeline"):
        Policy.load(path)


@pytest.mark.parametrize(
    "step",
    [
        {"__class_fullname__": "os.mkdir", "path": "ran"},
        {"__class_fullname__": "Lambda", "__name__": "ran"},
        {"__class_fullname__": "FDA", "reference_images": ["ran.png"]},
    ],
)
def test_a_saved_pipeline_names_no_code_and_no_file(step, tmp_path):
    content = {"transform": {"__class_fullname__": "Compose", "transforms": [step]}}
    (path := tmp_path / "mine.json").write_text(json.dumps(content))
    with pytest.raises(InputError, match="never runs those"):
        read_pipeline(str(path))


def test_yaml_builds_no_objects(tmp_path):
    (path := tmp_path / "mine.yaml").write_text(
        f"transform: !!python/object/apply:os.mkdir ['{tmp_path}/ran']"
    )
    with pytest.raises(InputError, match="not a file that albumentations"):
        read_pipeline(str(path))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ("train = abs", "", "Say which object"),
        ("train = abs", ":trian", "Did you mean 'train'"),
        ("train = [abs]", ":train", "is a list"),
        ("raise SystemExit(2)", ":train", "must run by itself"),
    ],
)
def test_a_wrong_file_or_name_is_explained(text, name, message, tmp_path):
    (tmp_path / "mine.py").write_text(text)
    with pytest.raises(InputError, match=message):
        read_pipeline(f"{tmp_path}/mine.py{name}")
