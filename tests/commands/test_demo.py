import numpy as np
import pytest

from augsearch.commands.demo import with_demo_task
from augsearch.data.source import Source
from augsearch.experiment.session import open_session
from augsearch.settings.loading import load_settings


def task(data, **given):
    return with_demo_task(data, load_settings(overrides=given))


def test_the_demo_keeps_ten_labels_of_each_digit_and_all_of_the_test_split(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = task("demo", seed=3, budget="1m", device="cpu")
    assert (settings.views, settings.seed, settings.budget) == ("2", 3, 60)
    dataset = open_session(Source("demo"), settings).dataset
    assert dataset.development.labelled().labels.positives.sum(0).tolist() == [10] * 10
    assert len(dataset.test.labelled()) == len(dataset.test)


@pytest.mark.parametrize(
    ("data", "given"),
    [("demo", {"sample": 100}), ("demo", {"method": "supervised"}), ("cells", {}), (np.zeros((4, 8, 8)), {})],
)
def test_other_data_and_other_tasks_keep_all_labels(data, given):
    assert task(data, **given).given() == given


def test_a_folder_called_demo_is_the_users_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "demo").mkdir()
    assert task("demo").label_fraction == 1
