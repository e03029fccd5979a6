import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
os.environ["OMP_NUM_THREADS"] = "1"
# Verdicts get their default references only where a test serves them.
USERS_HUB_CACHE = os.environ.setdefault("USERS_HUB_CACHE", os.environ.get("HF_HUB_CACHE", ""))
os.environ |= {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(Path(__file__).with_name("no-hub-cache"))}

from tests.stand_in_hub import hub  # noqa: E402, F401

settings.register_profile("quick", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("quick")


def pytest_runtest_setup(item):
    import torch

    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs a GPU")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    import torch

    return torch.device(request.param)


@pytest.fixture
def users_hub_cache(monkeypatch):
    from huggingface_hub import constants

    monkeypatch.setattr(constants, "HF_HUB_CACHE", USERS_HUB_CACHE or constants.default_cache_path)
    return constants.HF_HUB_CACHE


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs ../shared/data")
    return folder


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AUGSEARCH_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def stripes():
    """Makes [n, 16, 16, 3] images of random colour, and labels: 0 for level stripes and 1 for upright ones."""

    def make(count, seed):
        rng = np.random.default_rng(seed)
        labels = np.arange(count) % 2
        waves = np.sin(np.arange(16) * rng.uniform(0.8, 1.6, (count, 1)) + rng.uniform(0, 6.3, (count, 1)))
        pattern = np.where(labels[:, None, None], waves[:, None, :], waves[:, :, None])
        images = (
            rng.uniform(70, 180, (count, 1, 1, 3))
            + 30 * pattern[..., None]
            + rng.normal(0, 25, (count, 16, 16, 3))
        )
        return images.clip(0, 255).astype(np.uint8), labels

    return make


@pytest.fixture(scope="session")
def stripes_file(stripes, tmp_path_factory):
    path = tmp_path_factory.mktemp("stripes") / "stripes.npz"
    (train_images, train_labels), (test_images, test_labels) = stripes(120, 0), stripes(60, 1)
    np.savez(
        path,
        train_images=train_images,
        train_labels=train_labels,
        test_images=test_images,
        test_labels=test_labels,
    )
    return path


@pytest.fixture(scope="session")
def context_for(stripes_file):
    from augsearch.experiment.machine import choose_hardware
    from augsearch.experiment.resolving import make_context
    from augsearch.experiment.session import open_session
    from augsearch.experiment.sources import source_of
    from augsearch.settings.loading import load_settings

    def make(own=None, **settings):
        chosen = load_settings(
            overrides={"batch_size": 16, "device": "cpu", "threads": 1, "precision": "fp32"} | settings
        )
        return make_context(
            open_session(source_of(stripes_file), chosen, hardware=choose_hardware(chosen)), own
        )

    return make


@pytest.fixture(scope="session")
def search_for(stripes_file):
    """A search's command and its context, with no count filled in."""
    from augsearch.experiment.request import Request
    from augsearch.experiment.resolving import make_context
    from augsearch.experiment.search_command import search_command
    from augsearch.experiment.session import open_session
    from augsearch.experiment.sources import source_of
    from augsearch.settings.loading import load_settings

    def make(**settings):
        session = open_session(
            source_of(stripes_file), load_settings(overrides={"batch_size": 16} | settings)
        )
        request = Request("search", session.source, session.settings, None, None, None)
        return search_command(request, None, session, look=1), make_context(session, None)

    return make
