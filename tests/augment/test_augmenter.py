import pickle

import numpy as np
import pytest
import torch
from PIL import Image
from torch.utils.data import DataLoader
from torchvision import tv_tensors

from augsearch.augment.augmenter import Augmenter
from augsearch.errors import InputError
from augsearch.policy.schema import Policy

SIMCLR = Policy.load("simclr")


def fingerprint(views):
    return b"".join(view.numpy().tobytes() for view in views)


def test_draws_follow_the_seed_and_resume_from_state_or_pickle(images):
    augment = Augmenter(SIMCLR, 16, seed=3)
    first = fingerprint(augment(images))
    resumed, copied = Augmenter(SIMCLR, (16, 16)), pickle.loads(pickle.dumps(augment))
    resumed.load_state_dict(augment.state_dict())
    assert (
        fingerprint(resumed(images)) == fingerprint(copied(images)) == fingerprint(augment(images)) != first
    )
    assert fingerprint(Augmenter(SIMCLR, 16, seed=3)(images)) == first
    assert fingerprint(Augmenter(SIMCLR, 16, seed=4)(images)) != first


def test_every_type_of_one_image_gives_the_same_views_and_is_left_alone(images):
    expected = Augmenter(SIMCLR, 16)(images)
    for same in (
        (images.int() * 257).to(torch.uint16),
        images.double() / 255,
        (images / 255).requires_grad_(),
    ):
        before = same.detach().clone()
        torch.testing.assert_close(Augmenter(SIMCLR, 16)(same), expected)
        assert torch.equal(same, before)


@pytest.mark.parametrize("batch", [0, 1])
def test_large_views_come_first(images, batch):
    views = Augmenter(Policy.load("dino"), (32, 56))(images[:batch])
    assert [view.shape for view in views] == 2 * [(batch, 3, 32, 56)] + 6 * [(batch, 3, 14, 24)]


@pytest.mark.parametrize("persistent", [False, True])
def test_loader_workers_and_epochs_never_repeat_draws(images, persistent):
    augment = Augmenter(SIMCLR, 16)
    augment(images)
    loader = DataLoader(
        range(4),
        collate_fn=lambda _: fingerprint(augment(images)),
        num_workers=2,
        persistent_workers=persistent,
        multiprocessing_context="fork",
    )
    assert len({views for _ in range(2) for views in loader}) == 8


def test_ranks_draw_differently_even_in_a_spawned_worker(images, monkeypatch):
    rank_zero = fingerprint(Augmenter(SIMCLR, 16)(images))
    with monkeypatch.context() as patch:
        patch.setattr(torch.distributed, "is_initialized", lambda: True)
        patch.setattr(torch.distributed, "get_rank", lambda: 1)
        augment = Augmenter(SIMCLR, 16)
        sent_to_worker = pickle.dumps(augment)
        rank_one = fingerprint(augment(images))
    assert fingerprint(pickle.loads(sent_to_worker)(images)) == rank_one != rank_zero
    monkeypatch.setenv("SLURM_PROCID", "1")
    assert fingerprint(Augmenter(SIMCLR, 16)(images)) == rank_one


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda x: x.float(), "run from 0 to 255"),
        (lambda x: x / 127.5 - 1, "run from -1 to 1"),
        (lambda x: x / x, "run from nan"),
        (lambda x: (x.int() * 16).to(torch.uint16), "run from 0 to 4080 and would be black"),
        (lambda x: (x[0, :1], tv_tensors.Mask(x[1, :1])), "masks as the second argument"),
        (lambda x: x.long(), "got torch.int64"),
        (lambda x: x[None], r"got \[1, "),
        (lambda x: x.numpy(), "arrays have their channels after"),
        (lambda x: x.permute(0, 2, 3, 1), "Tensors have their channels before"),
        (lambda x: [x[0], x[0, :1]], r"number of channels, got \[1, 3\]"),
        (lambda x: "cat.png", "got str"),
    ],
)
def test_wrong_images_are_told_why(images, spoil, message):
    with pytest.raises(InputError, match=message):
        Augmenter(SIMCLR, 16)(spoil(images))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("simclr", 16), "Policy.load"),
        ((SIMCLR, 0), "size must be a whole number from 1"),
        ((SIMCLR, 16.5), "size must be a whole number"),
        ((SIMCLR, (3, 16, 16)), r"\(height, width\)"),
        ((SIMCLR, 16, -1), "seed must be a whole number from 0"),
    ],
)
def test_wrong_arguments_are_told_why(arguments, message):
    with pytest.raises(InputError, match=message):
        Augmenter(*arguments)


@pytest.mark.parametrize("keep", [lambda view: view[3, 1], lambda view: view.numpy()[3, 1]])
def test_large_views_are_reused_only_once_nothing_refers_to_them(images, keep):
    augment = Augmenter(SIMCLR, 160)
    first = augment(images)[0]
    address, kept, expected = first.data_ptr(), keep(first), first[3, 1].tolist()
    del first
    later = [augment(images)[0] for _ in range(4)]
    assert kept.tolist() == expected
    del kept
    assert augment(images)[0].data_ptr() == address not in [view.data_ptr() for view in later]


def test_every_kind_of_image_gives_the_views_of_the_tensor(images):
    arrays = images.permute(0, 2, 3, 1).numpy()
    pictures = [Image.fromarray(each).convert("RGBA") for each in arrays]
    batch, alone = (torch.stack(Augmenter(SIMCLR, 16)(each)) for each in (images, images[:1]))
    for given in (arrays, list(arrays), pictures, list(images), arrays / 255):
        torch.testing.assert_close(torch.stack(Augmenter(SIMCLR, 16)(given)), batch, atol=1e-4, rtol=0)
    for given in (images[0], arrays[0], pictures[0]):
        assert torch.equal(torch.stack(Augmenter(SIMCLR, 16)(given)), alone[:, 0])


def test_images_of_several_sizes_come_with_their_masks():
    masks = [
        np.kron(np.random.default_rng(side).integers(2, size=(3, 4)), np.ones((side, side), int))
        for side in (20, 30)
    ]
    pictures = [Image.fromarray((255 * mask).astype(np.uint8)) for mask in masks]

    views, moved = Augmenter(Policy.load("crop"), 24)(pictures, masks)

    assert (torch.stack(views)[:, :, 0].round() == torch.stack(moved)).float().mean() > 0.98
    assert not torch.equal(*moved)
    with pytest.raises(InputError, match=r"like their images, \[60, 80\]"):
        Augmenter(SIMCLR, 24)(pictures[0], masks[1])
