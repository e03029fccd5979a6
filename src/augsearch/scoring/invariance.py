"""Label-free measures of what an encoder's features keep and ignore, under one fixed chain of augmentations.

The chain is the same for every encoder, or a policy would change its own yardstick.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

_JITTER = 1e-4


def lidar(views: Tensor) -> float:
    """LiDAR (Thilak et al., 2024) of [views, images, D]: the effective rank of covariance between over within."""
    views = views.double()
    means = views.mean(dim=0)
    between, within = means.T.cov(), (views - means).flatten(0, 1).T.cov()
    within += (_JITTER * within.diagonal().mean() + 1e-30) * torch.eye(len(within))
    whitening = torch.linalg.cholesky(within).inverse()
    ratios = torch.linalg.eigvalsh(whitening @ between @ whitening.T).clamp_min(0)
    return float(torch.special.entr(ratios / ratios.sum().clamp_min(1e-30)).sum().exp())


def retrieval(first: Tensor, second: Tensor) -> float:
    """The mean reciprocal rank, in points, of each image's second view among all second views. Both are [n, D]."""
    mean, spread = first.mean(dim=0), first.std(dim=0).clamp_min(1e-6)
    similarity = normalize((first - mean) / spread) @ normalize((second - mean) / spread).T
    ranks = (similarity >= similarity.diagonal()[:, None]).sum(dim=1)
    return 100 * float(np.mean(1 / ranks.numpy()))
