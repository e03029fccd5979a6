"""One contract that every method keeps."""

import pytest
import torch

from augsearch.methods.learner import Learner
from augsearch.methods.registry import METHODS, hyperparameters
from augsearch.policy.designs import Design
from augsearch.settings.loading import load_settings
from augsearch.training.monitor import Monitor

CPU = torch.device("cpu")
TWO_HEADS = Design("local", colour="half", coloured="heads").policy()


@pytest.mark.parametrize("method", METHODS)
def test_a_resumed_training_equals_an_undisturbed_one(context_for, method):
    training = context_for(method=method).pretraining(TWO_HEADS, method, steps=6, seed=3)
    checkpoints = []
    encoder, losses = training.run(CPU, Monitor(save=checkpoints.append, save_every=0))
    beats = []
    monitor = Monitor(checkpoints[2], save=beats.append, save_every=0)
    resumed, resumed_losses = training.run(CPU, monitor)
    assert len(beats) == 3
    assert torch.equal(resumed_losses, losses)
    torch.testing.assert_close(resumed.state_dict(), encoder.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize("method", METHODS)
def test_it_learns_to_tell_matching_views_from_others(context_for, method, monkeypatch):
    built = []
    original = Learner.__init__
    monkeypatch.setattr(Learner, "__init__", lambda self, *a: (original(self, *a), built.append(self))[0])
    context = context_for(method=method, batch_size=32)
    training = context.pretraining(context.space.base, method, steps=40, seed=0)
    training.run(CPU, Monitor())
    views = training.batches(CPU).views(1000)
    with torch.no_grad():
        mismatched = built[0]([views[0], *(view.roll(1, dims=0) for view in views[1:])])
        assert built[0](views) < mismatched - 0.1


def test_simclr_is_the_standard_nt_xent():
    hyper = hyperparameters("simclr", load_settings(), encoder="small", images=100)
    learner = Learner(METHODS["simclr"], torch.nn.Flatten(), 2, hyper, [(0, 1)])
    learner.heads[0].projector = torch.nn.Identity()
    views = [torch.eye(2).view(2, 2, 1, 1)] * 2
    # Each view meets its twin at similarity 1 and two others at 0.
    expected = -torch.log_softmax(torch.tensor([1.0, 0, 0]) / hyper.temperature, dim=0)[0]
    torch.testing.assert_close(learner(views), expected)


def test_defaults_follow_the_data_and_the_starting_weights():
    def hyper(method="moco", images=10_000, rate_share=1, **settings):
        return hyperparameters(
            method, load_settings(overrides=settings), encoder="small", images=images, rate_share=rate_share
        )

    assert hyper(images=300).queue <= 150
    assert hyper(images=300, queue=4096).queue == 4096
    assert hyper(rate_share=0.1).learning_rate == pytest.approx(hyper().learning_rate / 10)
    assert hyper(optimiser="lars", batch_size=192).learning_rate == pytest.approx(1.04, abs=0.005)
    tuned = {"learning_rate": 0.5, "per_method.swav.learning_rate": 0.25}
    assert (hyper(**tuned).learning_rate, hyper("swav", **tuned).learning_rate) == (0.5, 0.25)


def test_the_default_rate_follows_the_encoder_whether_or_not_it_was_named(context_for):
    rates = [
        context_for(encoder=name).hyperparameters("simclr").learning_rate
        for name in (None, "small", "six-conv")
    ]
    assert rates == pytest.approx([3e-3, 3e-3, 1e-3])


def test_a_queue_longer_than_the_data_is_warned_of(context_for, capsys):
    context_for(method="nnclr", queue=500)
    assert "queue of nnclr (500) is longer than the data (120)" in capsys.readouterr().err
