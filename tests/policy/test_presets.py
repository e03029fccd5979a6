import pytest

from augsearch.policy.presets import PRESET_FOLDER, preset_names
from augsearch.policy.schema import Policy, digest_of

# A released preset never changes: add a new name instead.
DIGESTS = {
    "byol": "1cb27df34abe",
    "crop": "979ccb356303",
    "dda-base": "979ccb356303",
    "dda-cholec80": "0bacb2aab14a",
    "dda-random": "1f8130d9e3b6",
    "dda-svhm": "b014e6e4e107",
    "dino": "3aaf32351ba4",
    "evolved-cifar10-byol": "d5e8b1f96348",
    "evolved-cifar10-nnclr": "f10b758505ef",
    "evolved-cifar10-simsiam": "80b3b12bf1ea",
    "evolved-cifar10-swav": "f2382a9152de",
    "evolved-svhn-byol": "927f1a0c1b15",
    "evolved-svhn-nnclr": "5ae10d8c874a",
    "evolved-svhn-simsiam": "c520ec578929",
    "evolved-svhn-swav": "227cf68cdc66",
    "moco": "923a5005b18f",
    "nnclr": "1e4947159809",
    "selfaugment-cholec80": "345d7d308677",
    "selfaugment-svhm": "bea0ff75727f",
    "simclr": "1e4947159809",
    "simclr-half": "c30fa89381ed",
    "simsiam": "923a5005b18f",
    "surgical-manual": "ac13d4b1a66d",
    "swav": "9a58ca6f0338",
    "trivial": "f403576f0a09",
    "local": "f351719cccbc",
    "local-colour": "cb3c98e34dda",
    "local-heads": "cc51619cadae",
    "local-heads-turns": "444362b4b433",
    "patches": "83af581e27b1",
    "patches-heads": "45ba2a74148b",
    "patches-strong": "aea2ebf432ee",
    "none": "dae1a2d4ee04",
    "randaugment": "6f8bfc8dc638",
    "gentle-erase": "cfb0dd6d18ef",
    "gentle-upright": "d2759ae9c77e",
    "crop-50": "212623bd85c6",
    "gentle-turns": "12f76f3944d8",
    "crop-25": "2fcae9375cf8",
    "crop-50-turns": "f9697b57f630",
}


def test_presets_are_as_released():
    assert {name: digest_of(Policy.load(name))[:12] for name in preset_names()} == DIGESTS


def test_presets_are_files_as_save_writes_them(tmp_path):
    for name in preset_names():
        Policy.load(name).save(tmp_path / "copy.json")
        assert (tmp_path / "copy.json").read_text() == (PRESET_FOLDER / f"{name}.json").read_text()


def test_small_views_have_the_published_size():
    assert [view.size((224, 224)) for view in Policy.load("swav").views] == [(224, 224), (96, 96)]
    assert [view.size((32, 56)) for view in Policy.load("dino").views] == [(32, 56), (32, 56), (14, 24)]


def facts_of_ours(view):
    side = view.size((224, 224))[0]
    facts = {"side": side, "scale": view.crop.scale, "ratio": view.crop.ratio}
    for (choice,) in view.stages:
        for step in choice.ops:
            pixels = side if step.op == "blur" else 1
            facts[step.op] = (choice.p, *(end * pixels for end in step.range or ()))
    return facts


def facts_of_lightlys(transform):
    """Walks nested transforms, reading the attributes by which each is known."""
    kind = type(transform).__name__
    if kind == "RandomResizedCrop":
        return {"side": transform.size[0], "scale": transform.scale, "ratio": transform.ratio}
    if kind == "RandomApply":
        (jitter,) = transform.transforms
        return {
            name: (transform.p, *getattr(jitter, name))
            for name in ("brightness", "contrast", "saturation", "hue")
        }
    if kind in ("RandomHorizontalFlip", "RandomGrayscale"):
        return {"flip_x" if "Flip" in kind else "grey": (transform.p,)}
    if kind == "GaussianBlur" and transform.prob:
        return {"blur": (transform.prob, *transform.sigmas)}
    if kind == "RandomSolarization" and transform.prob:
        return {"solarize": (transform.prob, transform.threshold / 255, transform.threshold / 255)}
    parts = [transform.transform] if hasattr(transform, "transform") and "View" in kind else []
    parts = transform.transforms if kind == "Compose" else parts
    return {name: fact for part in parts for name, fact in facts_of_lightlys(part).items()}


@pytest.mark.parametrize(
    ("preset", "name", "options"),
    [
        ("simclr", "SimCLRTransform", {}),
        ("simclr-half", "SimCLRTransform", {"cj_strength": 0.5, "gaussian_blur": 0}),
        ("nnclr", "SimCLRTransform", {}),
        ("moco", "MoCoV2Transform", {}),
        ("simsiam", "SimSiamTransform", {}),
        ("byol", "BYOLTransform", {}),
        ("swav", "SwaVTransform", {}),
        ("dino", "DINOTransform", {}),
    ],
)
def test_a_methods_preset_is_lightlys_transform(preset, name, options):
    from lightly import transforms

    theirs = [facts_of_lightlys(view) for view in getattr(transforms, name)(**options).transforms]
    ours = [facts_of_ours(view) for view in Policy.load(preset).views for _ in range(view.count)]
    assert ours == [{key: pytest.approx(fact, rel=1e-4) for key, fact in view.items()} for view in theirs]
