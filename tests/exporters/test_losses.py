"""The loss that comes with an export is the one that augsearch trains with."""

import pickle

import pytest
import torch
from torch import nn
from torch.utils.data import default_collate

import augsearch
from augsearch.methods.learner import Learner
from augsearch.methods.registry import hyperparameters, method_class
from augsearch.policy.designs import Design
from augsearch.policy.schema import Policy, View
from augsearch.settings.loading import load_settings
from tests.exporters.views import TARGETS, picture, seed_all

METHODS = ["simclr", "moco", "byol", "simsiam", "nnclr"]
BATCH, WIDTH = 6, 16
# The queue ends in the middle of the second batch.
TUNING = {
    "temperature": 0.3,
    "teacher_momentum": 0.6,
    "queue": 10,
    "hidden_width": 24,
    "projection_width": 8,
    "predictor_width": 20,
}
TWO_HEADS = Design("local", colour="half", coloured="heads").policy()
POLICIES = {
    "two heads": TWO_HEADS,
    "two sizes": Policy(views=[View(), View(relative_size=0.5)]),
    "heads that skip views": Policy(
        views=[
            View(relative_size=0.5, heads=["train"]),
            View(heads=["a", "train"]),
            View(relative_size=0.5, count=2, heads=["a"]),
            View(relative_size=0.5, heads=["train"]),
        ]
    ),
}


def encoder():
    return nn.Sequential(
        nn.Conv2d(3, 4, 3, bias=False), nn.BatchNorm2d(4), nn.Tanh(), nn.AdaptiveAvgPool2d(2), nn.Flatten()
    )


def both(imported, policy, method, target="torchvision", tuning=TUNING):
    """The export, its learner and augsearch's. One seed gives them the same weights and queues."""
    module = imported(augsearch.export(policy, target, size=8, method=method, settings=tuning))
    hyper = hyperparameters(method, load_settings(overrides=tuning), encoder="small", images=10_000)
    torch.manual_seed(0)
    exported = module.Learner(encoder(), WIDTH)
    torch.manual_seed(0)
    return module, exported, Learner(method_class(method), encoder(), WIDTH, hyper, policy.heads.values())


def step(learner, views):
    """The loss and the gradients."""
    trained = [each for each in learner.parameters() if each.requires_grad]
    loss = learner(views)
    gradients = torch.autograd.grad(loss, trained)
    with torch.no_grad():
        for parameter, gradient in zip(trained, gradients, strict=True):
            parameter -= 0.1 * gradient
    return loss, gradients


def random_views(policy):
    return [torch.randn(BATCH, 3, *view.size((8, 8))) for view in policy.views for _ in range(view.count)]


@pytest.mark.parametrize("policy", POLICIES.values(), ids=POLICIES)
@pytest.mark.parametrize("method", METHODS)
def test_losses_and_gradients_are_augsearchs_at_every_step(imported, method, policy):
    _, exported, own = both(imported, policy, method)
    for _ in range(4):
        views = random_views(policy)
        torch.testing.assert_close(step(exported, views), step(own, views), atol=1e-4, rtol=1e-3)
        own.after_step()


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("method", METHODS)
def test_each_librarys_views_give_that_loss_under_the_defaults(imported, method, target):
    module, exported, own = both(imported, TWO_HEADS, method, target, {})
    seed_all(0)
    image = picture().permute(1, 2, 0).numpy()
    views = default_collate([module.transform(image) for _ in range(BATCH)])
    as_trained = [view.permute(0, 3, 1, 2) for view in views] if target == "albumentations" else views
    torch.testing.assert_close(step(exported, views), step(own, as_trained), atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("method", ["moco", "byol", "nnclr"])
def test_the_state_resumes_and_a_validation_leaves_it_alone(imported, method):
    module, learner, _ = both(imported, TWO_HEADS, method)
    views = random_views(TWO_HEADS)
    step(learner, views)
    resumed = pickle.loads(pickle.dumps(module.Learner(encoder(), WIDTH)))
    resumed.load_state_dict(learner.state_dict())
    learner.eval()(views)
    for _ in range(2):
        torch.testing.assert_close(step(resumed, views), step(learner.train(), views), atol=0, rtol=0)


@pytest.mark.parametrize("method", METHODS)
def test_mixed_precision_gives_nearly_the_same_loss(imported, method):
    _, exported, own = both(imported, TWO_HEADS, method)
    views = random_views(TWO_HEADS)
    with torch.autocast("cpu", torch.bfloat16):
        loss, gradients = step(exported, views)
    assert loss.item() == pytest.approx(own(views).item(), abs=0.1)
    assert all(each.isfinite().all() for each in gradients)


def test_two_of_five_views_are_refused(imported):
    with pytest.raises(ValueError, match="each of the 5 views, got 2"):
        both(imported, TWO_HEADS, "simclr")[1](random_views(TWO_HEADS)[:2])


@pytest.mark.parametrize(
    ("policy", "said"),
    [
        (
            TWO_HEADS,
            "unpacks two views will not do: this policy has 5 views of 2 sizes, and 2 projection heads.",
        ),
        (Design("patches").policy(), "unpacks two views will not do: this policy has 8 views."),
        (
            POLICIES["two sizes"],
            "two equal views and one head will not do: this policy has 2 views of 2 sizes.",
        ),
    ],
)
def test_the_header_says_that_a_loop_for_two_views_will_not_do(imported, policy, said):
    words = " ".join(imported(augsearch.export(policy, "torchvision")).__doc__.split())
    assert said in words
    assert "two-views.json" in words


@pytest.mark.parametrize(("method", "loss"), [("dino", "DINOLoss"), ("swav", "SwaVLoss")])
def test_a_multi_crop_method_gets_its_heads_and_the_name_of_lightlys_loss(imported, method, loss):
    module = imported(augsearch.export(TWO_HEADS, "lightly", method=method))
    assert module.HEADS == {"all": (0, 1, 2, 3, 4), "colour": (0, 1, 2)}
    assert not hasattr(module, "Learner")
    assert loss in module.__doc__
    assert loss in augsearch.export(method, "lightly")
