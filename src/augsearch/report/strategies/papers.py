"""The papers behind the strategies."""

from augsearch.report.citations import Paper

DDA = Paper(
    "DDA",
    "Zhou et al.",
    "Zhou, Y., Badgery, H., Read, M., Bailey, J. and Davey, C. E.",
    2024,
    "DDA: Dimensionality Driven Augmentation Search for Contrastive Learning in Laparoscopic Surgery",
    "MIDL",
)
SELFAUGMENT = Paper(
    "SelfAugment",
    "Reed et al.",
    "Reed, C. J., Metzger, S., Srinivas, A., Darrell, T. and Keutzer, K.",
    2021,
    "SelfAugment: Automatic Augmentation Policies for Self-Supervised Learning",
    "CVPR",
)
EVOLUTION = Paper(
    "a genetic algorithm",
    "Barrett et al.",
    "Barrett, N., Sadeghi, Z. and Matwin, S.",
    2023,
    "Evolutionary Augmentation Policy Optimization for Self-Supervised Learning",
    "arXiv:2303.01584",
)
RANKME = Paper(
    "RankMe",
    "Garrido et al.",
    "Garrido, Q., Balestriero, R., Najman, L. and LeCun, Y.",
    2023,
    "RankMe: Assessing the Downstream Performance of Pretrained Self-Supervised Representations by Their Rank",
    "ICML",
)
HALVING = Paper(
    "successive halving",
    "Jamieson and Talwalkar",
    "Jamieson, K. and Talwalkar, A.",
    2016,
    "Non-stochastic Best Arm Identification and Hyperparameter Optimization",
    "AISTATS",
)
