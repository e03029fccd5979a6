import numpy as np
import pytest
import torch
from sklearn.metrics import jaccard_score

from augsearch.encoders.encoder import EncoderPlan, Running
from augsearch.encoders.feature_maps import dilate, feature_maps
from augsearch.encoders.weights import WeightsCard
from augsearch.scoring.metrics import per_class, score, score_without_blocks
from augsearch.scoring.overlaps import count_overlaps
from augsearch.scoring.segmentation import DeepLab


def encoder(name, size):
    card = WeightsCard(encoder=name, size=size, mean=(0.5,) * 3, std=(0.25,) * 3)
    return EncoderPlan(card).build(torch.device("cpu")).eval()


def test_miou_is_scikit_learns_with_absent_classes_and_ignored_pixels():
    rng = np.random.default_rng(0)
    # Class 3 is only ever predicted, and class 4 only under ignored pixels.
    truth = rng.choice([0, 1, 2, 255], (6, 9, 7), p=[0.5, 0.3, 0.1, 0.1]).astype(np.uint8)
    predicted = np.where(
        truth == 255, 4, np.where(rng.random(truth.shape) < 0.6, truth, rng.integers(4, size=truth.shape))
    )
    counts = count_overlaps(torch.from_numpy(predicted), torch.from_numpy(truth), 5)
    targets = (truth[..., None] == np.arange(5)).any(axis=(1, 2)).astype(np.int8)

    def theirs(images, average):
        known = truth[images] != 255
        return 100 * jaccard_score(
            truth[images][known], predicted[images][known], labels=[0, 1, 2], average=average
        )

    assert score("miou", targets, counts) == pytest.approx(theirs(slice(None), "macro"))
    assert per_class("miou", targets, counts) == pytest.approx([*theirs(slice(None), None), None, None])
    halves = score_without_blocks("miou", targets, counts, np.arange(6) // 3)
    assert halves == pytest.approx([theirs(slice(3, 6), "macro"), theirs(slice(3), "macro")])


@pytest.mark.parametrize(
    ("name", "shapes"),
    [
        ("small", [(64, 15, 27), (128, 8, 14), (256, 4, 7)]),
        ("resnet10t", [(64, 15, 27), (128, 8, 14), (256, 4, 7), (512, 2, 4)]),
        ("test_vit", [(64, 4, 7)]),
    ],
)
@torch.no_grad()
def test_deeplab_takes_odd_sizes_and_one_image_on_any_encoder(name, shapes):
    built, image = encoder(name, (60, 107)), torch.rand(1, 3, 60, 107)
    assert [each.shape[1:] for each in feature_maps(built, image)] == shapes
    assert DeepLab(built, (60, 107), 3).eval()(image).shape == (1, 3, 60, 107)


@torch.no_grad()
def test_dilating_keeps_the_weights_and_doubles_the_last_map():
    built, images = encoder("resnet18", (64, 64)), torch.rand(2, 3, 64, 64)
    before = feature_maps(built, images)
    dilate(built)
    after = feature_maps(built.eval(), images)
    assert after[-1].shape[1:] == (512, 4, 4)
    torch.testing.assert_close(after[-1][..., ::2, ::2], before[-1], atol=0.05, rtol=0.05)


def test_dilating_keeps_recomputing_and_leaves_the_users_own_network_alone():
    card = WeightsCard(encoder="resnet10t", size=(32, 32), mean=(0.5,) * 3, std=(0.25,) * 3)
    named = EncoderPlan(card, running=Running(recompute=True)).build(torch.device("cpu"))
    own = EncoderPlan(card, factory=lambda: named.backbone).build(torch.device("cpu"))
    before = own.backbone
    dilate(named)
    dilate(own)
    assert (named.backbone is before, named.backbone.grad_checkpointing, own.backbone is before) == (
        False,
        True,
        True,
    )
