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


def join_group(monkeypatch, rank):
    monkeypatch.setattr(torch.distributed, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.distributed, "get_rank", lambda: rank)
    monkeypatch.setattr(torch.distributed, "get_world_size", lambda: 4)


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
@pytest.mark.parametrize("workers", [0, 1])
def test_ranks_seeded_alike_draw_apart_and_repeatably(exported, monkeypatch, target, workers):
    transform = exported(one_step("noise", (0.05, 0.1)), target, (8, 8))
    options = {"num_workers": 1, "multiprocessing_context": "fork"} if workers else {}

    def epoch(rank):
        join_group(monkeypatch, rank)
        seed_all(7)
        return torch.cat([batch[0] for batch in DataLoader(Repeated(transform, target), **options)])

    first, second, again = map(epoch, (0, 1, 1))
    assert len(torch.cat([first, second]).unique(dim=0)) == 8
    assert torch.equal(second, again)


@pytest.mark.parametrize("target", TARGETS)
def test_the_rank_reaches_a_spawned_worker_or_comes_from_the_launcher(exported, monkeypatch, target):
    def drawn(transform):
        seed_all(7)
        return views_of(transform, target, picture())[0].tolist()

    transform = exported(one_step("noise", (0.05, 0.1)), target, (8, 8))
    with monkeypatch.context() as patch:
        join_group(patch, 3)
        on_rank, sent_to_worker = drawn(transform), pickle.dumps(transform)
    assert drawn(pickle.loads(sent_to_worker)) == on_rank != drawn(transform)
    monkeypatch.setenv("RANK", "3")
    assert drawn(transform) == on_rank


def test_ranks_seeded_alike_keep_their_own_generators_in_step(exported, monkeypatch):
    transform, after = exported(Policy.load("simclr"), "torchvision", (8, 8)), set()
    for rank in range(3):
        join_group(monkeypatch, rank)
        seed_all(7)
        transform(picture())
        after.add(torch.rand(()).item())
    assert len(after) == 1


@pytest.mark.parametrize("target", TARGETS)
def test_the_image_is_left_as_it_was(exported, target):
    image = picture(size=(8, 8)) / 255
    views_of(exported(every_operation(), target, (8, 8)), target, image)
    assert torch.equal(image, picture(size=(8, 8)) / 255)
