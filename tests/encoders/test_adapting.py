"""Files that were made for other channels or sizes, or under other names."""

import pytest
import timm
import torch
import torchvision
from timm.layers import resample_abs_pos_embed
from torch import nn

from augsearch import InputError
from augsearch.encoders.architectures import create_backbone
from augsearch.encoders.filling import load_into
from augsearch.encoders.planning import plan_encoder
from augsearch.encoders.weights import WeightsCard, serialise
from augsearch.experiment.resolving import sized_for
from augsearch.experiment.session import open_session
from augsearch.experiment.sources import source_of
from augsearch.settings.loading import load_settings
from augsearch.settings.plan import CPU


def card(encoder, size=(32, 32), channels=3):
    return WeightsCard(encoder=encoder, size=size, mean=(0.3,) * channels, std=(0.2,) * channels)


@pytest.fixture
def reopened(tmp_path):
    def reopen(network, stored, wanted):
        (tmp_path / "w.safetensors").write_bytes(serialise(network, stored))
        plan = plan_encoder(wanted, named=True, init=str(tmp_path / "w.safetensors"))
        return plan.build(torch.device("cpu")).eval()

    return reopen


@pytest.mark.parametrize(("before", "now"), [(3, 1), (1, 3), (3, 6), (5, 3)])
def test_on_other_channels_a_grey_image_gives_the_features_that_it_gave(reopened, before, now):
    network, grey = create_backbone("small", before, (32, 32)).eval(), torch.rand(2, 1, 32, 32)
    encoder = reopened(network, card("small", channels=before), card("small", channels=now))
    expected = network((grey.expand(-1, before, -1, -1) - 0.3) / 0.2)
    torch.testing.assert_close(encoder(grey.expand(-1, now, -1, -1)), expected)


@pytest.mark.parametrize("is_ours", [True, False])
@pytest.mark.parametrize(
    ("before", "now"), [((4, 4), (8, 8)), ((3, 6), (6, 3)), ((2, 8), (4, 4)), ((3, 5), (3, 5))]
)
def test_positions_are_resampled_from_the_grid_that_the_file_has(reopened, is_ours, before, now):
    sizes = [(16 * rows, 16 * columns) for rows, columns in (before, now)]
    network = create_backbone("test_vit", 3, sizes[0])
    places = torch.cartesian_prod(*(torch.linspace(0, 1, side) for side in before))
    network.pos_embed.data[0, 1:] = places.repeat(1, network.embed_dim // 2)
    encoder = reopened(network, card("test_vit", sizes[0]) if is_ours else None, card("test_vit", sizes[1]))

    cells = encoder.backbone.pos_embed[0, 1:].unflatten(0, now)
    rows, columns = cells[..., 0], cells[..., 1]
    torch.testing.assert_close(rows, rows[:, :1].expand(now))
    torch.testing.assert_close(columns, columns[:1].expand(now))
    assert rows.diff(dim=0).min() > 0 < columns.diff(dim=1).min()
    if before == (4, 4):
        torch.testing.assert_close(encoder.backbone.pos_embed, resample_abs_pos_embed(network.pos_embed, now))


def test_a_file_without_a_card_gets_its_architectures_normalisation(reopened, capsys):
    encoder = reopened(timm.create_model("test_vit"), None, card("test_vit"))
    assert encoder.mean.flatten().tolist() == encoder.std.flatten().tolist() == [0.5] * 3
    assert "mean 0.5,0.5,0.5" in capsys.readouterr().err


def test_a_vit_with_other_patches_is_refused(reopened):
    with pytest.raises(InputError, match=r"patch_embed\.proj\.weight is"):
        reopened(timm.create_model("test_vit", patch_size=8), None, card("test_vit"))


def test_a_backbone_saved_as_a_sequential_loads_whole_or_not_at_all():
    resnet, images = torchvision.models.resnet18().eval(), torch.rand(2, 3, 32, 32)
    trunk, ours = (
        nn.Sequential(*list(resnet.children())[:-1]),
        create_backbone("resnet18", 3, (32, 32)).eval(),
    )
    model = nn.ModuleDict({"head": nn.Sequential(nn.Linear(512, 8), nn.BatchNorm1d(8)), "backbone": trunk})
    for saved in (trunk, model):
        nn.init.zeros_(ours.conv1.weight)
        load_into(ours, saved.state_dict(), "w.pt", "resnet18")
        torch.testing.assert_close(ours(images), trunk(images).flatten(1))

    with pytest.raises(InputError, match=r"layer4\.0\.conv1\.weight is missing"):
        load_into(ours, trunk[:7].state_dict(), "w.pt", "resnet18")
    trunk[4].append(trunk[4][1])
    with pytest.raises(InputError, match=r"4\.2\.conv1\.weight has no place"):
        load_into(ours, trunk.state_dict(), "w.pt", "resnet18")


@pytest.mark.parametrize(
    ("given", "size"),
    [
        ({"encoder": "vit_small_patch14_dinov2"}, (28, 28)),
        ({"init": "vit_small_patch14_dinov2.lvd142m"}, (28, 28)),
        ({"encoder": "vit_small_patch14_dinov2", "size": 20}, (20, 20)),
        ({"init": "resnet18.a1_in1k"}, (16, 16)),
    ],
)
def test_a_vits_default_size_is_whole_patches(stripes_file, given, size):
    settings, sides = sized_for(load_settings(overrides=given), None, CPU)
    assert open_session(source_of(stripes_file), settings, sides).size == size
