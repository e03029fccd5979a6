from http.client import IncompleteRead

import pytest
from torchvision.datasets import utils

from augsearch import InputError
from augsearch.data.discover.named import fetched


def test_a_download_that_breaks_off_is_explained_and_tried_again(monkeypatch, tmp_path):
    def break_off(*arguments):
        raise IncompleteRead(b"half", 4)

    monkeypatch.setenv("AUGSEARCH_CACHE", str(tmp_path))
    monkeypatch.setattr(utils, "download_url", break_off)
    with pytest.raises(InputError, match=r"Cannot fetch svhn .*4 more expected.*repeat the call"):
        fetched("svhn")
    monkeypatch.setattr(utils, "download_url", lambda address, folder, name, md5: (folder / name).touch())
    assert {path.name for path in fetched("svhn").glob("*.mat")} == {"train_32x32.mat", "test_32x32.mat"}
