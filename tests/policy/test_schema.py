import json
import pickle
from pathlib import Path

import pytest

from augsearch.errors import InputError
from augsearch.policy.rewrites import laid_over, with_origin
from augsearch.policy.schema import Choice, Crop, Policy, Step, View, digest_of
from augsearch.policy.words import describe_views

EXAMPLE = """
{"format": 1,
 "views": [{"count": 2, "relative_size": 1.0, "crop": {"scale": [0.08, 1.0], "ratio": [0.75, 1.3333]},
   "stages": [
     [{"p": 0.5,  "ops": [{"op": "flip_x"}]}],
     [{"p": 0.90, "ops": [{"op": "saturation", "range": [0.0, 1.12]}]},
      {"p": 0.05, "ops": [{"op": "blur", "range": [0.001, 0.009]}]}]]}],
 "origin": {"strategy": "dda", "method": "simclr"}}
"""


@pytest.fixture
def load(tmp_path):
    def from_text(text, encoding="utf-8"):
        (tmp_path / "mine.json").write_text(text, encoding=encoding)
        return Policy.load(tmp_path / "mine.json")

    return from_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_loads_as_editors_save_it(load, encoding):
    flip = Choice(p=0.5, ops=[Step(op="flip_x")])
    saturation = Choice(p=0.9, ops=[Step(op="saturation", range=(0, 1.12))])
    blur = Choice(p=0.05, ops=[Step(op="blur", range=(0.001, 0.009))])
    view = View(count=2, crop=Crop(ratio=(0.75, 1.3333)), stages=[[flip], [saturation, blur]])
    policy = load(EXAMPLE.replace("\n", "\r\n"), encoding)
    assert (policy.views, policy.origin) == ((view,), {"strategy": "dda", "method": "simclr"})


def test_saving_keeps_everything_and_leaves_one_file(load, tmp_path):
    policy = with_origin(load(EXAMPLE), data=Path("données"), size=(32, 56), score=float("nan"))
    policy.save(tmp_path / "run" / "policy.json")
    again = Policy.load(tmp_path / "run")
    assert again == policy == pickle.loads(pickle.dumps(policy))
    assert again.origin == {
        "strategy": "dda",
        "method": "simclr",
        "data": "données",
        "size": [32, 56],
        "score": None,
    }
    assert [file.name for file in (tmp_path / "run").iterdir()] == ["policy.json"]
    assert '[{"p": 0.5, "ops": [{"op": "flip_x"}]}],' in (tmp_path / "run" / "policy.json").read_text()


def test_the_digest_follows_behaviour_alone(load):
    policy = load(EXAMPLE)
    retold = with_origin(policy, seed=3)
    assert (digest_of(retold), hash(retold)) == (digest_of(policy), hash(policy))
    assert digest_of(load(EXAMPLE.replace('"relative_size": 1.0, ', "").replace("0.0,", "0,"))) == digest_of(
        policy
    )
    assert digest_of(load(EXAMPLE.replace("1.12", "1.13"))) != digest_of(policy)


def test_an_existing_path_wins_over_a_preset(load, tmp_path, monkeypatch):
    mine = load(EXAMPLE)
    monkeypatch.chdir(tmp_path)
    mine.save("simclr/policy.json")
    assert Policy.load("simclr") == mine
    Path("crop").mkdir()
    with pytest.raises(InputError, match="hides the preset 'crop'"):
        Policy.load("crop")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 3, "new": 1', "format 3.*Upgrade"),
        ('"saturation"', '"saturate"', "Unknown operation 'saturate'. Did you mean 'saturation'"),
        ("0.90", "0.99", "add up to 1.04"),
        ("0.90", "90", r"stages\.1\.0\.p.*got 90"),
        ("[0.0, 1.12]", "[1.12, 0.0]", "lower end must come first"),
        ("[0.0, 1.12]", "[0.0, NaN]", "finite"),
        ("[0.0, 1.12]", '[0.0, 1.12], "random_sign": true', "random_sign would leave"),
        (', "range": [0.0, 1.12]', "", 'saturation needs "range"'),
        ("[0.001, 0.009]", "[0.1, 2.0]", r"blur takes magnitudes from 0 to 0.25 \(of the short side\)"),
        ('"flip_x"', '"flip_x", "range": [0, 1]', "flip_x has no magnitude"),
        ('"count": 2', '"count": 2000000', "less than or equal to 64"),
        ('"count"', '"cuont"', "cuont"),
        ('"simclr"}', '"simclr",}', "not valid JSON.*line 8"),
        pytest.param('"dda"', json.dumps("x" * 1_000_000), "over 1,000,000 bytes", id="huge"),
    ],
)
def test_a_wrong_file_is_told_why(load, old, new, message):
    with pytest.raises(InputError, match=message):
        load(EXAMPLE.replace(old, new))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("simclrr", "Did you mean 'simclr'"),
        ("", "Choose from: byol"),
        ("runs/absent/policy.json", "No such file"),
        pytest.param("x" * 300, "Cannot read|Unknown", id="long"),
    ],
)
def test_a_missing_policy_is_told_why(source, message):
    with pytest.raises(InputError, match=message):
        Policy.load(source)


def test_laid_over_keeps_the_other_policys_views():
    byol, swav = Policy.load("byol"), Policy.load("swav")
    first, second = (view.stages for view in byol.views)
    laid = laid_over(byol, swav)
    assert [(v.count, v.relative_size, v.crop, v.stages) for v in laid.views] == [
        (1, 1.0, swav.views[0].crop, first),
        (1, 1.0, swav.views[0].crop, second),
        (6, swav.views[1].relative_size, swav.views[1].crop, second),
    ]
    assert laid_over(swav, swav) == swav


def test_a_policy_in_words(load):
    assert load(EXAMPLE).describe() == [
        "2 views cropped to 8 to 100% of the image",
        "  50%: flip left to right",
        "  90%: saturation x0 to 1.12",
        "    or 5%: blur with sigma 0.1 to 0.9% of the short side",
    ]
    turn = Choice(p=1, ops=[Step(op="rotate", range=(0, 30), random_sign=True)])
    assert Policy(views=[View(relative_size=0.5, stages=[[turn]])]).describe() == [
        "1 view at 50% size of the whole image",
        "  always: rotate up to 30 degrees either way",
    ]


def test_a_brief_description_adds_up_the_rare_choices():
    chances = {"grey": 0.1, "flip_y": 0.5, "equalize": 0.05, "rotate90": 0.2}
    stage = [{"p": p, "ops": [{"op": name}]} for name, p in chances.items()]
    views = Policy.model_validate({"views": [{"count": 2, "stages": [stage]}]}).views

    assert describe_views(views, lines_for_a_stage=3)[1:] == [
        "  50%: flip upside down",
        "    or 20%: turn by right angles",
        "    or 15%: one of 2 other choices",
    ]
    assert describe_views(views, lines_for_a_stage=4) == describe_views(views)


def test_equal_views_are_described_once():
    policy = Policy.model_validate({"views": [{}, {}, {"count": 3, "relative_size": 0.5}]})
    assert [line.split(" of ")[0] for line in policy.describe()] == ["2 views", "3 views at 50% size"]


def test_policies_that_differ_in_origin_alone_are_equal():
    crop = Policy.load("crop")
    assert with_origin(crop, seed=3) == crop != Policy.load("simclr")


def test_saving_expands_the_home_folder_as_loading_does(tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    Policy.load("crop").save("~/mine.json")
    assert Policy.load(tmp_path / "home" / "mine.json") == Policy.load("crop")
