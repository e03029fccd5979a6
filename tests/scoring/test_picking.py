import numpy as np

from augsearch.scoring.picking import pick


def test_each_cluster_gives_a_central_image_however_small_it_is():
    rng = np.random.default_rng(0)
    clusters = np.repeat(np.arange(4), [200, 40, 10, 5])
    offsets = rng.normal(0, 1, (len(clusters), 20))
    central = [7, 210, 245, 252]
    offsets[central] = 0
    features = (rng.normal(0, 10, (4, 20))[clusters] + offsets).astype(np.float32)

    assert pick(features, 4, seed=0).tolist() == central


def test_identical_images_still_give_different_rows():
    assert len(set(pick(np.ones((9, 5), np.float32), 6, seed=0).tolist())) == 6
