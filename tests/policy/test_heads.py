"""Policies that name projection heads."""

import json
import pickle

import pytest

from augsearch.errors import InputError
from augsearch.policy.rewrites import argmax, with_origin
from augsearch.policy.schema import Policy, View, as_json, digest_of, preset
from augsearch.policy.space import without

GREY = [[{"p": 0.6, "ops": [{"op": "grey"}]}]]
VIEWS = [{"count": 2, "heads": ["colour", "all"]}, {"count": 3, "relative_size": 0.5, "stages": GREY}]
POLICY = Policy(views=VIEWS)


def test_a_head_compares_the_views_that_name_it():
    assert list(POLICY.heads.items()) == [("all", (0, 1, 2, 3, 4)), ("colour", (0, 1))]
    assert Policy(views=[{"count": 2, "heads": ["own"]}, {"count": 2}]).heads == {
        "all": (2, 3),
        "own": (0, 1),
    }
    assert preset("crop").heads == {"all": (0, 1)}


def test_heads_are_saved_in_format_2_and_come_back(tmp_path):
    POLICY.save(tmp_path / "policy.json")
    stored = json.loads((tmp_path / "policy.json").read_text())
    assert (stored["format"], [view["heads"] for view in stored["views"]]) == (
        2,
        [["all", "colour"], ["all"]],
    )
    assert Policy.load(tmp_path) == pickle.loads(pickle.dumps(POLICY)) == POLICY


def test_without_heads_a_policy_is_saved_and_hashed_as_in_format_1():
    plain = preset("crop")
    spelt_out = Policy(
        format=2, views=[dict(plain.views[0]) | {"heads": ["all", "all"]}], origin=plain.origin
    )
    assert (as_json(spelt_out), digest_of(spelt_out)) == (as_json(plain), digest_of(plain))
    assert as_json(plain)["format"] == 1
    assert "heads" not in as_json(plain)["views"][0]


def test_the_digest_follows_the_heads_but_not_their_order():
    def digest(*heads):
        return digest_of(Policy(views=[VIEWS[0] | {"heads": heads}, VIEWS[1]]))

    assert digest("all", "colour") == digest_of(POLICY) != digest("all")


@pytest.mark.parametrize(
    ("version", "heads", "message"),
    [
        (1, ["all", "colour"], 'format 1 has no heads: set "format" to 2'),
        (2, ["all", "colour"], "'colour' has one view"),
        (2, [], r"views\.0\.heads"),
        (2, "colour", r"views\.0\.heads"),
        (2, ['a"\nb'], r"views\.0\.heads\.0"),
        (2, ["all\n"], r"views\.0\.heads\.0"),
        (2, list("abcdefghi"), "at most 8"),
    ],
)
def test_wrong_heads_are_told_why(tmp_path, version, heads, message):
    (tmp_path / "policy.json").write_text(json.dumps({"format": version, "views": [{"heads": heads}, {}]}))
    with pytest.raises(InputError, match=message):
        Policy.load(tmp_path)


def test_rewrites_keep_the_heads():
    for rewritten in (argmax(POLICY), with_origin(POLICY, seed=1), without(POLICY, ["grey"])):
        assert (rewritten.heads, as_json(rewritten)["format"]) == (POLICY.heads, 2)


def test_heads_in_words():
    assert POLICY.describe()[-3:] == [
        "2 projection heads, each with its own loss",
        '  "all" compares all 5 views',
        '  "colour" compares the first 2 views',
    ]
    apart = Policy(views=[View(heads=["a"]), View(count=2, heads=["a", "b"]), View(heads=["b"])])
    assert apart.describe()[-1] == '  "b" compares views 2, 3 and 4'
    assert "head" not in " ".join(preset("swav").describe())
