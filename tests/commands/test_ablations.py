import pytest

import augsearch
from augsearch.runs.folder import RunFolder
from augsearch.strategies.registry import strategy_named
from tests.strategies.rehearsed import rounds_of

SEARCH = {"dda.steps": 3, "dda.batch_size": 20, "dda.stages": 2}


def test_a_given_encoder_replaces_the_first_pretraining_and_finds_the_same_policy(quick):
    first = quick("search", strategy="dda", no_labels=True, out="first", settings=SEARCH)
    folder = RunFolder(first.path)
    (key,) = first.trials.query("phase == 'encoder'").key

    given = {"dda.encoder": folder.checkpoint_path(key, "safetensors")}
    second = quick("search", strategy="dda", no_labels=True, out="second", settings=SEARCH | given)

    assert "encoder" not in set(second.trials.phase)
    assert second.policy.views == first.policy.views


def test_argmax_rewrites_each_given_policy(quick):
    run = quick("pretrain", "dda-cholec80", settings={"sampling": "argmax"})
    kept = [(choice.ops[0].op, choice.p) for (choice,) in run.policy.views[0].stages]
    assert kept == [("flip_x", 0.5), ("saturation_hsv", 0.9), ("blur", 1)]


def test_the_search_can_be_counted_in_epochs(context_for):
    context = context_for(**{"dda.epochs": 3, "dda.batch_size": 20})
    assert strategy_named("dda").counts(context, 500)["dda.steps"] == 3 * (len(context.train) // 20)
    with pytest.raises(augsearch.InputError, match="Set one of them"):
        context_for(**{"dda.epochs": 3, "dda.steps": 20})


def test_the_first_encoder_can_learn_from_turns_alone(context_for):
    context = context_for(**{"dda.first_augmentation": "rotation", "dda.encoder_steps": 1, "dda.steps": 1})
    (trial,), *_ = rounds_of("dda", context)
    assert trial.policy.describe() == [
        "2 views of the whole image",
        "  always: rotate up to 30 degrees either way",
    ]
