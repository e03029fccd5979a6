"""What becomes of a run's method when its data turns out to have masks."""

from unittest.mock import Mock

import pytest

from augsearch import InputError
from augsearch.experiment.method_choice import for_masks, with_method
from augsearch.settings.loading import load_settings


def on_masks(**settings):
    request = Mock(command="search", settings=load_settings(overrides=settings))
    return for_masks(request, with_method(request))


def test_a_supervised_run_segments_in_that_protocols_batches_unless_the_user_gave_others():
    settings = on_masks(method="supervised", strategy="evolve", **{"segment.batch_size": 5})

    assert (settings.protocol, settings.batch_size, settings.evolve.base) == ("segment", 5, "design")
    assert on_masks(method="supervised", batch_size=7).batch_size == 7
    assert on_masks(method="supervised", protocol="segment") is None


def test_the_closed_form_gives_way_to_pretraining_unless_the_user_asked_for_it():
    assert on_masks(init="resnet18.a1_in1k").method == "simclr"
    assert on_masks() is None
    with pytest.raises(InputError, match="scored on masks"):
        on_masks(init="resnet18.a1_in1k", method="closed-form")
