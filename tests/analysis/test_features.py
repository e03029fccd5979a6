import numpy as np
import pytest

from augsearch.analysis.embeddings import feature_map, labels_in_words
from augsearch.data.dataset import UNKNOWN

# Two runs of ten points on a line, far apart.
FEATURES = np.outer(np.r_[0:10, 100:110] ** 1.01, [1, 2]).astype(np.float32)
LID = np.roll(np.arange(20, dtype=np.float32), -5)


def test_the_map_keeps_clusters_apart_and_finds_the_neighbours_of_the_median_image():
    barred = np.zeros((20, 20), bool)
    barred[5, 4] = True
    found = feature_map("found", FEATURES, LID, 3, barred, seed=0)
    assert (found.query, found.neighbours) == (5, (6, 3, 7))
    places = np.array(found.places)
    distances = np.linalg.norm(places[:, None] - places, axis=-1)
    assert distances[:10, :10].max() < distances[:10, 10:].min()


def test_collapsed_features_get_no_map():
    found = feature_map("found", np.ones_like(FEATURES), LID, 3, None, seed=0)
    assert (found.places, found.problem) == ((), "every image has the same features.")


@pytest.mark.parametrize(
    ("row", "words"), [([0, 1], "b"), ([1, 1], "a + b"), ([0, 0], "none"), ([0, UNKNOWN], "unlabelled")]
)
def test_an_unknown_label_is_not_an_absent_one(row, words):
    assert labels_in_words(np.array([row], np.int8), "ab") == (words,)
