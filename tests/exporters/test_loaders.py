"""Exports in other people's data loaders."""

import pickle

import pytest
import torch
from torch.utils.data import DataLoader

from augsearch.policy.schema import Policy, View
from tests.exporters.views import TARGETS, every_operation, one_step, picture, seed_all, views_of


class Repeated:
    def __init__(self, transform, target):
        self.transform, self.target = transform, target

    def __len__(self):
        return 4

    def __getitem__(self, index):
        return torch.stack(views_of(self.transform, self.target, picture()))


@pytest.mark.parametrize("target", TARGETS)
def test_a_pickled_copy_draws_the_same_from_the_same_seed(exported, target):
    transform = exported(every_operation(), target, (8, 8), scale=(0, 200), normalisation=((0.5,) * 3,) * 2)
    views_of(transform, target, picture())
    drawn = []
    for each in (transform, pickle.loads(pickle.dumps(transform))):
        seed_all(3)
        drawn.append(views_of(each, target, picture()))
    torch.testing.assert_close(*drawn, atol=0, rtol=0)


@pytest.mark.parametrize("target", TARGETS)
def test_workers_epochs_and_views_never_repeat_a_draw(exported, target):
    stages = one_step("noise", (0.05, 0.1)).views[0].stages
    transform = exported(Policy(views=[View(count=2, stages=stages)]), target, (8, 8))
    seed_all(0)
    loader = DataLoader(Repeated(transform, target), num_workers=2, multiprocessing_context="fork")
    views = torch.cat([batch[0] for _ in range(2) for batch in loader])
    assert len(views.unique(dim=0)) == len(views) == 16


@pytest.mark.parametrize("target", TARGETS)
def test_the_image_is_left_as_it_was(exported, target):
    image = picture(size=(8, 8)) / 255
    views_of(exported(every_operation(), target, (8, 8)), target, image)
    assert torch.equal(image, picture(size=(8, 8)) / 255)
