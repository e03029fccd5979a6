"""Users' operations that move pixels, or that bear a built-in operation's name."""

import json

import numpy as np
import pytest
import torch

from augsearch import Augmenter, InputError, Policy, register_operation
from augsearch.policy import operations
from augsearch.policy.operations import own_operations
from augsearch.policy.schema import digest_of
from tests.augment.policies import always, bare_space

pytestmark = pytest.mark.usefixtures("register")


def slide(images, shares):
    """Down by a number from torch, leaving a border, and round to the right by one from NumPy."""
    height, width = images.shape[2:]
    drops = (torch.rand(len(images)) * shares * height).long().tolist()
    moved = [torch.nn.functional.pad(image, (0, 0, n, -n)) for image, n in zip(images, drops, strict=True)]
    return torch.stack(moved).roll(np.random.randint(width), 3)  # noqa: NPY002


@pytest.mark.parametrize("channels", [1, 5])
def test_masks_follow_a_random_geometric_operation(channels):
    register_operation("slide", slide, neutral=0, bounds=(0, 0.5), geometric=True)
    ops = [{"op": "slide", "range": [0.2, 0.5]}, {"op": "flip_y"}, {"op": "slide", "range": [0, 0.1]}]
    policy = Policy(views=[{"count": 2, "stages": [[{"p": 0.8, "ops": ops, "shuffle": True}]]}])
    masks = torch.randint(1, 200, (8, 20, 28), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))

    views, moved = map(
        torch.cat, Augmenter(policy, (20, 28))(masks[:, None].repeat(1, channels, 1, 1), masks)
    )

    assert (moved == 255).float().mean() > 0.05
    assert torch.equal((255 * views[:, 0]).round().byte(), moved.masked_fill(moved == 255, 0))


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda x, m: x.flip(3) ** 2, "could not follow"),
        (lambda x, m: torch.nn.functional.pad(x, (2, -2), value=1), "could not follow"),
        (lambda x, m: x.roll(int(torch.rand(x.shape).sum()), 3), "could not follow"),
        (lambda x, m: x[:, [0, 1, 2]], "failed on a test image.*IndexError"),
        (lambda x, m: x[..., 1:], "must return a tensor shaped"),
    ],
)
def test_an_operation_that_masks_could_not_follow_is_refused(function, cause):
    with pytest.raises(InputError, match=cause):
        register_operation("warp", function, neutral=0, bounds=(0, 1), geometric=True)
    assert "warp" not in bare_space().names


def test_a_run_records_that_an_operation_is_geometric():
    register_operation("slide", slide, neutral=0, bounds=(0, 0.5))
    before = own_operations(["slide"])["slide"]
    register_operation("slide", slide, neutral=0, bounds=(0, 0.5), geometric=True)
    assert own_operations(["slide"])["slide"] == [*before, "geometric"]
    assert before[1:] == [0, 0, 0.5]


@pytest.mark.parametrize("name", ["erase", "clahe", "gamma", "elastic", "motion_blur", "jpeg", "downscale"])
def test_a_users_operation_takes_the_name_of_an_optional_one(name):
    def lift(images, amounts):
        return images - amounts.view(-1, 1, 1, 1)

    for each in ("first", name, "last", name):
        register_operation(each, lift, neutral=0, bounds=(-1, 0))
    masks = torch.arange(64).view(8, 8)

    (view,), (moved,) = Augmenter(always(name, -0.25), 8)(torch.zeros(3, 8, 8), masks)

    assert view.unique().tolist() == [0.25]
    assert torch.equal(moved, masks)
    assert bare_space().names[-3:] == ("first", name, "last")
    assert list(own_operations([name, "blur"])) == [name]


def test_an_operation_of_a_preset_cannot_be_replaced():
    with pytest.raises(InputError, match="'equalize' is a built-in"):
        register_operation("equalize", slide, neutral=0, bounds=(0, 1))


@pytest.mark.parametrize(("other", "format"), [("solarize", 1), ("erase", 2)])
def test_a_saved_policy_never_takes_the_built_in_for_the_users(tmp_path, monkeypatch, other, format):
    built_in, path = dict(operations._REGISTRY), tmp_path / "policy.json"
    register_operation("gamma", slide, neutral=0, bounds=(0, 2))
    policy = Policy(views=always("gamma", 0.5).views + always(other, 0.5).views)
    policy.save(path)

    assert json.loads(path.read_text())["format"] == format
    assert digest_of(Policy.load(path)) == digest_of(policy)
    monkeypatch.setattr(operations, "_REGISTRY", built_in)
    with pytest.raises(InputError, match="'gamma' is an operation of your own"):
        Policy.load(path)


def test_a_policy_with_an_optional_built_in_is_saved_as_format_2(tmp_path):
    policy = always("gamma", 0.5)
    policy.save(path := tmp_path / "policy.json")
    assert json.loads(path.read_text())["format"] == 2
    assert Policy.load(path) == Policy.model_validate(policy.model_dump()) == policy
