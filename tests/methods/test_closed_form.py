import numpy as np
import pytest
import scipy.linalg
import scipy.stats
import torch
from sklearn.kernel_ridge import KernelRidge

from augsearch.data.dataset import Samples
from augsearch.data.labels import Labels
from augsearch.encoders.convnets import small
from augsearch.encoders.inner_layers import inner_layers, pooled_with_output
from augsearch.methods.closed_form import FeatureSpace
from augsearch.policy.changes import changes_in, policy_of
from augsearch.policy.schema import Policy, operations_in, preset
from augsearch.policy.space import build_space
from augsearch.scoring.left_out import LeftOut, standard_errors
from augsearch.scoring.probes import predict
from augsearch.trials.frozen import Shown, parts_of


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def space_with(**changes):
    given = {"channels": 3, "grey": False, "size": (96, 96), "exclude": (), "bounds": {}} | changes
    return build_space(standard=preset("simclr"), **given)


def test_the_adapter_gives_the_inner_products_of_the_documented_map():
    plain, shifts = normal(200, 6) * np.arange(1, 7, dtype=np.float32) + 3, normal(300, 6, seed=1)
    space = FeatureSpace.of(plain, [2])
    variance = plain.var(axis=0)
    floored = variance + np.repeat([variance[:2].mean(), variance[2:].mean()], [2, 4]) / 4
    scale = np.sqrt(floored * (variance / floored).mean())
    standard, moved = (plain - plain.mean(axis=0)) / scale, shifts / scale
    damping = np.linalg.inv(np.eye(6) + 1.5 * moved.T @ moved / 300)
    expected = standard @ damping @ scipy.linalg.sqrtm(standard.T @ standard / 200 + 0.3 * np.eye(6))
    expected /= np.sqrt(np.square(expected).mean())

    matrix, bias = space.adapter(space.scatter(shifts))

    mapped = plain @ matrix.T + bias
    np.testing.assert_allclose(mapped @ mapped.T, expected @ expected.T, atol=2e-3)


def test_a_probe_that_standardises_still_ignores_what_the_views_scatter():
    classes = np.arange(600) % 2
    features = normal(600, 64) * 0.2
    features[:, :4] += classes[:, None]
    features[:, 4:] = normal(600, 60, seed=1)
    space, targets = FeatureSpace.of(features, ()), np.eye(2, dtype=np.int8)[classes]
    shifts = 3 * normal(500, 64, seed=2) * (np.arange(64) >= 4)

    def accuracy(scatter):
        matrix, bias = space.adapter(scatter)
        mapped = features @ matrix.T + bias
        return (predict("linear", mapped[:6], targets[:6], mapped[6:]).argmax(axis=1) == classes[6:]).mean()

    assert accuracy(None) < 0.9 < 0.98 < accuracy(space.scatter(shifts))


@pytest.mark.parametrize("groups", [None, np.arange(30) // 4])
def test_left_out_errors_are_those_of_fitting_again_without_each_unit(groups):
    features, classes = normal(30, 8), (np.arange(30) % 5 == 0).astype(int)
    targets = np.eye(2, dtype=np.int8)[classes]
    samples = Samples(None, np.arange(30), Labels.from_dense(targets), groups)
    centred, weights = features - features.mean(axis=0), np.where(classes, 15 / 6, 15 / 24)
    kernel = centred @ centred.T / np.square(centred).sum(axis=1).mean() + 100
    units, expected = np.arange(30) if groups is None else groups, []
    for held in (units == unit for unit in np.unique(units)):
        model = KernelRidge(alpha=0.3, kernel="precomputed")
        model.fit(kernel[~held][:, ~held].astype(float), targets[~held], weights[~held])
        errors = np.square(model.predict(kernel[held][:, ~held]) - targets[held]).sum(axis=1)
        expected.append(weights[held] @ errors / 30)

    np.testing.assert_allclose(LeftOut.of(samples, balanced=True).errors(features, 0.3), expected, rtol=2e-3)


def test_standard_errors_are_a_t_statistic():
    gains = normal(20).astype(float) + 0.5
    assert standard_errors(gains) == pytest.approx(scipy.stats.ttest_1samp(gains, 0).statistic)
    assert standard_errors(np.zeros(5)) == 0


def test_weights_become_a_crop_and_chances_and_a_flip_is_never_certain():
    changes = {each.name: each for each in changes_in(space_with())}
    weights = {
        changes["mild crop"]: 0.5,
        changes["tight crop"]: 0.25,
        changes["flip"]: 1,
        changes["blur"]: 0.3,
    }

    (view,) = policy_of(weights | {changes["noise"]: 0.01}, space_with()).views

    assert (view.count, view.crop.scale) == (2, (0.6, 1))
    assert [(choice.ops[0].op, choice.p) for (choice,) in view.stages] == [("flip_x", 0.5), ("blur", 0.3)]


def test_changes_keep_to_the_exclusions_the_bounds_and_grey_images():
    space = space_with(grey=True, exclude=["flip_x"], bounds={"crop": (0.7, 1), "rotate": (0, 5)})

    policy = policy_of(dict.fromkeys(changes_in(space), 1), space)

    assert operations_in(policy) == {"rotate", "brightness", "contrast", "blur", "noise"}
    assert (policy.views[0].crop.scale, policy.views[0].stages[0][0].ops[0].range) == ((0.7, 1), (0, 5))


def test_a_policys_parts_weigh_as_often_as_they_apply():
    flip, grey = ({"p": 0.5, "ops": [{"op": name}]} for name in ("flip_x", "grey"))
    policy = Policy(views=[{"crop": {}, "stages": [[flip]]}, {"count": 3, "stages": [[flip, grey]]}])

    parts = {tuple(operations_in(part)): weight for part, weight in parts_of(policy).items()}

    assert parts == {(): 0.25, ("flip_x",): 0.5, ("grey",): 0.375}


def test_a_subset_shows_those_of_its_images_that_the_whole_shows():
    whole = Samples(None, np.arange(1000))
    some = whole.select(np.arange(0, 1000, 3))
    shown = Shown(whole, 0.2).images().rows

    assert abs(len(shown) - 200) <= 2
    assert Shown(some, 0.2).images().rows.tolist() == [row for row in shown if row % 3 == 0]


def test_inner_layers_are_timms_own_stages_and_blocks():
    import timm

    images = torch.rand(2, 3, 64, 64)
    resnet, vit = (
        timm.create_model("resnet18", num_classes=0).eval(),
        timm.create_model("test_vit", img_size=64, num_classes=0),
    )
    layers = inner_layers(resnet, images)
    maps = resnet.forward_intermediates(images, indices=3, intermediates_only=True)

    assert layers == {"layer2": 128, "layer3": 256}
    torch.testing.assert_close(
        pooled_with_output(resnet, images, list(layers)),
        torch.cat([each.mean(dim=(2, 3)) for each in maps], dim=1),
    )
    assert list(inner_layers(vit, images)) == ["blocks.1", "blocks.3", "blocks.5"]
    assert len(inner_layers(small(3), images)) == 2
