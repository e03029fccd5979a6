"""The policies that ship with the package, as ordinary policy files. A released preset never changes."""

from pathlib import Path

PRESET_FOLDER = Path(__file__).with_name("preset_files")

_EVOLVED = {
    f"evolved-{data.lower().replace('-', '')}-{method.lower()}": (
        f"the three operations that Barrett et al. (2023) evolved for {method} on {data}"
    )
    for data in ("CIFAR-10", "SVHN")
    for method in ("BYOL", "NNCLR", "SimSiam", "SwAV")
}
PRESET_DESCRIPTIONS = {
    "byol": "BYOL's own augmentation: crops, flips, colour changes, blur and solarizing",
    "crop": "random crops and left-right flips, and nothing else",
    "crop-25": "one crop of at least 25% of the image, and a flip",
    "crop-50": "one crop of at least half of the image, and a flip",
    "crop-50-turns": "one crop of at least half of the image, flips, quarter turns, brightness and contrast",
    "dda-base": "crops and flips, the baseline of Zhou et al. (2024)",
    "dda-cholec80": "what DDA found on the Cholec80 videos in Zhou et al. (2024): mostly saturation and slight blur",
    "dda-random": "five stages of operations drawn at random, like the random baseline of Zhou et al. (2024)",
    "dda-svhm": "what DDA found on the SVHM videos in Zhou et al. (2024): mostly saturation and slight blur",
    "dino": "DINO's own augmentation: two large and six small crops, with flips, colour changes and blur",
    **_EVOLVED,
    "gentle-erase": "one crop of at least 80% of the image, flips both ways, and an erased patch",
    "gentle-turns": "one crop of at least 80% of the image, flips, quarter turns and slight warps",
    "gentle-upright": "one crop of at least 80% of the image, brightness and contrast, and no flip",
    "local": "one large and four small crops, with flips",
    "local-colour": "one large and four small crops, with flips and moderate colour changes",
    "local-heads": "one large and four small crops, two of them recoloured, with a second head for the other three",
    "local-heads-turns": "one large and four small crops, two strongly recoloured, with quarter turns and two heads",
    "moco": "MoCo v2's own augmentation: crops, flips, moderate colour changes and blur",
    "nnclr": "NNCLR's usual augmentation, which is SimCLR's: crops, flips, strong colour changes and blur",
    "none": "the whole image, with no augmentation",
    "patches": "eight small crops, with flips",
    "patches-heads": "eight small crops, four of them recoloured, with a second head for the other four",
    "patches-strong": "eight small, tight crops, with strong colour changes",
    "randaugment": "RandAugment: a crop, a flip and two random operations",
    "selfaugment-cholec80": "what SelfAugment found on the Cholec80 videos in Zhou et al. (2024): saturation and hue",
    "selfaugment-svhm": "what SelfAugment found on the SVHM videos in Zhou et al. (2024), which makes most views black",
    "simclr": "SimCLR's own augmentation: crops, flips, strong colour changes and blur",
    "simclr-half": "SimCLR's augmentation for small images: colour changes at half strength, and no blur",
    "simsiam": "SimSiam's own augmentation: crops, flips, moderate colour changes and blur",
    "surgical-manual": "the hand-made policy of Zhou et al. (2024): crops, flips, rotation, contrast, noise and blur",
    "swav": "SwAV's own augmentation: two large and six small crops, with flips, strong colour changes and blur",
    "trivial": "TrivialAugment: a crop, a flip and one random operation",
}
"""Each preset in a few words, for the terminal, the report and the manual."""


def preset_names() -> tuple[str, ...]:
    return tuple(sorted(file.stem for file in PRESET_FOLDER.glob("*.json")))
