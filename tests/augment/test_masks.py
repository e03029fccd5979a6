import pytest
import torch

from augsearch.augment.masks import sample_masks
from augsearch.augment.sampled import sample_views
from augsearch.policy.operations import operations
from augsearch.policy.schema import Choice, Crop, Policy, Step, View

MASKS = torch.randint(1, 5, (6, 4, 5), generator=torch.Generator().manual_seed(0), dtype=torch.uint8)
MASKS = MASKS.repeat_interleave(16, 1).repeat_interleave(16, 2)


@pytest.mark.parametrize("record", [each for each in operations() if each.geometric], ids=lambda r: r.name)
def test_a_mask_moves_as_the_picture_of_it_does(record):
    step = Step(op=record.name, range=record.search_range if record.has_magnitude else None)
    policy = Policy(views=(View(count=2, crop=Crop(), stages=((Choice(p=0.8, ops=(step,)),),)),))
    pictures = torch.nn.functional.one_hot(MASKS.long()).permute(0, 3, 1, 2).float()

    views = torch.cat(sample_views(policy, pictures, (32, 32), (3,)))
    masks = torch.cat(sample_masks(policy, MASKS, (32, 32), (3,), fill=0))

    share, label = views.max(dim=1)
    assert torch.equal(masks[share > 0.8], label[share > 0.8].byte())
    assert (masks[views.sum(dim=1) < 0.4] == 0).all()
    assert (share > 0.8).float().mean() > 0.6


def test_changes_of_colour_leave_masks_alone():
    plain, jittered = (
        sample_masks(Policy.load(name), MASKS, (24, 32), (1,), 255) for name in ("crop", "simclr")
    )
    assert torch.equal(torch.cat(plain), torch.cat(jittered))
