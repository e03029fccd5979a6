"""In an albumentations export, a `mask=` goes where its image goes."""

import numpy as np
import pytest
import torch

from augsearch import Augmenter, register_operation
from augsearch.augment import functions
from augsearch.policy import operations as registry
from augsearch.policy.operations import operations
from augsearch.policy.schema import Crop, Policy, View
from tests.augment.test_own import slide
from tests.exporters.views import one_step, seed_all

TARGET = "albumentations"
MASK = np.random.default_rng(0).integers(0, 4, (4, 5), np.uint8).repeat(16, 0).repeat(16, 1)
PICTURE = np.eye(4, dtype=np.float32)[MASK]
BUILT_IN = [record for record in operations() if not record.is_own]


def over_its_range(record):
    return one_step(record.name, record.search_range if record.has_magnitude else None).views[0]


@pytest.mark.parametrize("record", [each for each in BUILT_IN if each.geometric], ids=lambda r: r.name)
def test_a_mask_moves_as_the_picture_of_it_does(exported, record):
    policy = Policy(views=[View(count=8, crop=Crop(), stages=over_its_range(record).stages)])
    seed_all(0)
    views, masks = map(np.stack, exported(policy, TARGET, (32, 32), channels=4)(PICTURE, mask=MASK))

    is_clear = views.max(axis=3) > 0.8
    assert is_clear.mean() > 0.5
    assert np.array_equal(masks[is_clear], views.argmax(axis=3)[is_clear])
    assert np.array_equal(masks == 255, views.sum(axis=3) < 0.5)


def test_changes_of_value_leave_a_mask_alone(exported):
    policy = Policy(views=[over_its_range(record) for record in BUILT_IN if not record.geometric])
    _, masks = exported(policy, TARGET, MASK.shape)(PICTURE[..., :3], mask=MASK)
    assert (np.stack(masks) == MASK).all()


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.uint32, np.int64, np.float32, bool])
def test_masks_are_augmenters_in_any_type(exported, dtype):
    steps = [("flip_x", None), ("flip_y", None), ("rotate", (17, 17)), ("translate_x", (0.23, 0.23))]
    policy = Policy(views=[one_step(*step).views[0] for step in steps])
    mask = np.random.default_rng(0).integers(0, 2 if dtype is bool else 250, (60, 84)).astype(dtype)
    image = np.zeros((60, 84, 3), np.uint8)

    _, found = exported(policy, TARGET, (20, 28))(image, mask=mask)

    _, wanted = Augmenter(policy, (20, 28))(image, torch.from_numpy(mask.astype(np.int64)))
    assert {each.dtype for each in found} == {np.dtype(np.int64 if dtype is bool else dtype)}
    for number, (ours, theirs) in enumerate(zip(found, wanted, strict=True)):
        assert np.array_equal(ours == 255, theirs == 255)
        # Augmenter reads the full-size mask once, so between the view's pixels it may read another label.
        assert number > 1 or np.array_equal(ours, theirs)


def test_a_mask_of_another_size_is_refused(exported):
    with pytest.raises(ValueError, match="Height and Width"):
        exported(Policy.load("crop"), TARGET, (8, 8), channels=4)(PICTURE, mask=MASK[1:])


def dim(images, shares):
    return images * (1 - shares.view(-1, 1, 1, 1))


def test_a_mask_follows_those_of_a_users_operations_that_are_geometric(exported, monkeypatch):
    monkeypatch.setattr(registry, "_REGISTRY", dict(registry._REGISTRY))
    monkeypatch.setattr(functions, "_FUNCTIONS", dict(functions._FUNCTIONS))
    monkeypatch.setattr(functions, "_OWN", {})
    register_operation("slide", slide, neutral=0, bounds=(0, 0.5), geometric=True)
    register_operation("elastic", dim, neutral=0, bounds=(0, 1))
    stages = one_step("slide", (0.3, 0.5)).views[0].stages + one_step("elastic", (0.6, 0.6)).views[0].stages
    transform = exported(Policy(views=[View(count=6, stages=stages)]), TARGET, MASK.shape, channels=4)

    seed_all(0)
    views, masks = map(np.stack, transform(PICTURE, mask=MASK))

    assert np.array_equal(masks, np.where(views.any(axis=3), views.argmax(axis=3), 255))
    assert len(np.unique(masks, axis=0)) == 6


def test_a_mask_without_its_keyword_and_boxes_are_refused(exported):
    transform = exported(Policy.load("crop"), TARGET, (8, 8), channels=4)
    for arguments, named in [((PICTURE, MASK), {}), (((PICTURE, MASK),), {}), ((PICTURE,), {"bboxes": []})]:
        with pytest.raises(ValueError, match="Expected one image"):
            transform(*arguments, **named)
