"""A frozen probe for masks: ridge regression from the feature maps at each place to the classes there."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool2d, interpolate

from augsearch.data.dataset import Samples
from augsearch.encoders.encoder import Encoder
from augsearch.encoders.feature_maps import feature_maps
from augsearch.errors import InputError
from augsearch.scoring.encoding import images_at_once, plain_batches
from augsearch.scoring.overlaps import true_masks
from augsearch.scoring.ridge import fit_ridge
from augsearch.sizes import Size
from augsearch.training.loop import DivergedError
from augsearch.training.monitor import Monitor

_PLACES_FITTED = 12_000
_MAPS = 3


class _Columns(nn.Module):
    """The deepest maps, stacked at the size of the finest of them."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, images: Tensor) -> Tensor:
        maps = feature_maps(self.encoder, images)[-_MAPS:]
        return torch.cat(
            [interpolate(each.float(), maps[0].shape[2:], mode="bilinear") for each in maps], dim=1
        )


@dataclass(frozen=True)
class MaskProbe:
    def identity(self) -> dict[str, Any]:
        return {"kind": "MaskProbe"}

    @torch.no_grad()
    def run(
        self,
        encoder: Encoder,
        samples: Samples,
        size: Size,
        seed: int,
        device: torch.device,
        monitor: Monitor,
    ) -> nn.Module:
        """From images to scores [B, classes, h, w]. The places that it fits do not depend on the seed."""
        assert samples.targets is not None
        classes, network, rng = samples.targets.shape[1], _Columns(encoder).eval(), np.random.default_rng(0)
        features, shares = [], []
        for images, truth in zip(
            plain_batches(samples, size, device), true_masks(samples, images_at_once(size)), strict=True
        ):
            columns = network(images).cpu().permute(0, 2, 3, 1)
            present = torch.stack(
                [adaptive_avg_pool2d((truth == k).float(), columns.shape[1:3]) for k in range(classes)], dim=3
            )
            known = (present.sum(dim=3) > 0.5).nonzero()
            wanted = math.ceil(_PLACES_FITTED * len(images) / len(samples))
            places = known[rng.permutation(len(known))[:wanted]].unbind(1)
            features.append(columns[places])
            shares.append(present[places] / present[places].sum(dim=1, keepdim=True))
            monitor.beat("fit", 0)
        fitted, targets = torch.cat(features).numpy(), torch.cat(shares).double().numpy()
        if len(fitted) < 2:
            raise InputError("Nearly every pixel of the masks is ignored. Check mask_values and mask_ignore.")
        if not np.isfinite(fitted).all():
            raise DivergedError("The features are not finite.")
        ridge = fit_ridge(fitted, targets, None)
        # IoU counts a rare class as much as a common one, so the best cut lies between the likeliest class and
        # equal priors.
        gain = 1 / np.sqrt(np.maximum(ridge.offset, 1 / len(targets)))
        head = nn.Conv2d(fitted.shape[1], classes, 1)
        head.weight.copy_(torch.from_numpy(gain * ridge.weights).T[..., None, None])
        assert head.bias is not None
        head.bias.copy_(torch.from_numpy(gain * (ridge.offset - ridge.mean @ ridge.weights)))
        return nn.Sequential(network, head.to(device))
