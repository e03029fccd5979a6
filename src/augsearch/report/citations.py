"""The papers that a report cites."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Paper:
    name: str
    """What the text calls the thing that the paper brought."""
    short: str
    authors: str
    year: int
    title: str
    venue: str

    @property
    def cited(self) -> str:
        return f"{self.name} ({self.short}, {self.year})"

    @property
    def reference(self) -> str:
        return f"{self.authors} ({self.year}). {self.title}. {self.venue}."


METHODS = {
    "simclr": Paper(
        "SimCLR",
        "Chen et al.",
        "Chen, T., Kornblith, S., Norouzi, M. and Hinton, G.",
        2020,
        "A Simple Framework for Contrastive Learning of Visual Representations",
        "ICML",
    ),
    "moco": Paper(
        "MoCo v2",
        "X. Chen et al.",
        "Chen, X., Fan, H., Girshick, R. and He, K.",
        2020,
        "Improved Baselines with Momentum Contrastive Learning",
        "arXiv:2003.04297",
    ),
    "byol": Paper(
        "BYOL",
        "Grill et al.",
        "Grill, J.-B., Strub, F., Altché, F., Tallec, C., Richemond, P., Buchatskaya, E. et al.",
        2020,
        "Bootstrap Your Own Latent: A New Approach to Self-Supervised Learning",
        "NeurIPS",
    ),
    "simsiam": Paper(
        "SimSiam",
        "Chen and He",
        "Chen, X. and He, K.",
        2021,
        "Exploring Simple Siamese Representation Learning",
        "CVPR",
    ),
    "nnclr": Paper(
        "NNCLR",
        "Dwibedi et al.",
        "Dwibedi, D., Aytar, Y., Tompson, J., Sermanet, P. and Zisserman, A.",
        2021,
        "With a Little Help from My Friends: Nearest-Neighbor Contrastive Learning of Visual Representations",
        "ICCV",
    ),
    "swav": Paper(
        "SwAV",
        "Caron et al.",
        "Caron, M., Misra, I., Mairal, J., Goyal, P., Bojanowski, P. and Joulin, A.",
        2020,
        "Unsupervised Learning of Visual Features by Contrasting Cluster Assignments",
        "NeurIPS",
    ),
    "dino": Paper(
        "DINO",
        "Caron et al.",
        "Caron, M., Touvron, H., Misra, I., Jégou, H., Mairal, J., Bojanowski, P. and Joulin, A.",
        2021,
        "Emerging Properties in Self-Supervised Vision Transformers",
        "ICCV",
    ),
}


PRESETS = {
    "trivial": Paper(
        "TrivialAugment",
        "Müller and Hutter",
        "Müller, S. G. and Hutter, F.",
        2021,
        "TrivialAugment: Tuning-free Yet State-of-the-Art Data Augmentation",
        "ICCV",
    ),
    "randaugment": Paper(
        "RandAugment",
        "Cubuk et al.",
        "Cubuk, E. D., Zoph, B., Shlens, J. and Le, Q. V.",
        2020,
        "RandAugment: Practical Automated Data Augmentation with a Reduced Search Space",
        "NeurIPS",
    ),
}
DEEPLAB = Paper(
    "DeepLabV3+",
    "L.-C. Chen et al.",
    "Chen, L.-C., Zhu, Y., Papandreou, G., Schroff, F. and Adam, H.",
    2018,
    "Encoder-Decoder with Atrous Separable Convolution for Semantic Image Segmentation",
    "ECCV",
)


def cited_method(method: str) -> str:
    return METHODS[method].cited if method in METHODS else method
