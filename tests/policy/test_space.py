import pytest
from hypothesis import given
from hypothesis import strategies as st

from augsearch.errors import InputError
from augsearch.policy.operations import operation, operations
from augsearch.policy.schema import Choice, Policy, Step, digest_of
from augsearch.policy.space import SearchSpace, build_space

COLOUR = {"hue", "saturation", "grey", "stain"}


def space_for(standard="simclr", **changes):
    defaults = {"channels": 3, "grey": False, "size": (32, 32), "exclude": (), "bounds": {}}
    return build_space(standard=Policy.load(standard), **defaults | changes)


def named(space, name):
    return space.operations[space.names.index(name)]


def steps_of(policy):
    return [step for view in policy.views for stage in view.stages for choice in stage for step in choice.ops]


def test_the_default_space_holds_the_searched_operations_over_crop_and_flip():
    space = space_for()
    assert digest_of(space.base) == digest_of(Policy.load("crop"))
    left_out = {record.name for record in operations()} - set(space.names)
    assert left_out >= {"brightness_add", "saturation_hsv", "autocontrast", "equalize"}
    assert not any(operation(name).searched for name in left_out)
    assert space.only(["noise", "hue", "equalize"]).names == ("hue", "noise")
    assert SearchSpace.model_validate_json(space.model_dump_json()) == space


@pytest.mark.parametrize(
    ("data", "gone", "reason"),
    [
        ({"channels": 1, "grey": True}, {*COLOUR, "band_gain"}, "the images are grey"),
        ({"channels": 3, "grey": True}, {*COLOUR, "band_gain"}, "the images are grey"),
        ({"channels": 13}, COLOUR, "it needs 3 channels, and the images have 13"),
    ],
)
def test_operations_that_the_data_cannot_take_are_dropped(data, gone, reason):
    space = space_for(**data)
    assert set(space_for().names) - set(space.names) == gone
    assert space.dropped["hue"] == reason
    restricted = space.restrict(Policy.load("simclr"))
    assert [step.op for step in steps_of(restricted)] == ["flip_x", "brightness", "contrast", "blur"]


def test_exclusions_reach_the_base_and_other_policies():
    space = space_for(exclude=["flip_x", "crop", "blur"])
    assert [(view.crop, view.stages) for view in space.base.views] == [(None, ())]
    (view,) = space.restrict(Policy.load("dda-cholec80")).views
    assert view.crop is None
    assert [[(c.p, c.ops[0].op) for c in stage] for stage in view.stages] == [
        [(0.08, "posterize")],
        [(0.9, "saturation_hsv"), (0.04, "hue")],
    ]


def test_narrowing_is_not_excluding():
    simclr = Policy.load("simclr")
    assert space_for().only(["rotate"]).restrict(simclr) == simclr
    with pytest.raises(InputError, match="None of hue is left"):
        space_for(exclude=["hue"]).only(["hue"])


def test_bounds():
    bounds = {"crop": (0.1, 0.9), "rotate": (-10, 10), "hue": (-0.1, 0.2), "saturation": (0.5, 1.5)}
    space = space_for("swav", bounds=bounds | {"brightness_add": (0, 0.1)})
    assert [view.crop.scale for view in space.base.views] == [(0.1, 0.9), (0.1, 0.14)]
    found = {s.name: (s.low, s.high, s.anchor, s.signed) for s in space.operations}
    assert found["rotate"] == (0, 10, 0, True)
    assert found["hue"] == (-0.1, 0.2, 0, False)
    assert found["saturation"] == (0.5, 1.5, 0.5, False)
    assert found["brightness_add"] == (0, 0.1, 0, True)


def test_blur_is_searched_wide_enough_to_show_or_else_is_untested():
    assert named(space_for(size=(32, 56)), "blur").high * 32 == 1.5
    assert named(space_for(size=(224, 224)), "blur").high * 224 == pytest.approx(4)
    faint = space_for(bounds={"blur": (0, 0.005)})
    assert faint.untested == {"blur": "too fine to show at 32x32"}
    assert "blur" not in (*faint.names, *faint.dropped)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"exclude": ["gray"]}, "Did you mean 'grey'.*Choose from: .*crop"),
        ({"bounds": {"rotation": (0, 5)}}, "Did you mean 'rotate'"),
        ({"bounds": {"hue": (0, 180)}}, r"from -0.5 to 0.5 \(turns\)"),
        ({"bounds": {"hue": (0.2, 0.1)}}, "lower first"),
        ({"bounds": {"flip_x": (0, 1)}}, "no magnitude"),
        ({"bounds": {"crop": (50, 100)}}, "shares of the image's area"),
    ],
)
def test_wrong_names_and_bounds_are_told_why(changes, message):
    with pytest.raises(InputError, match=message):
        space_for(**changes)


def test_stages_follow_every_views_base():
    stage = (Choice(p=0.3, ops=[Step(op="grey")]),)
    space = space_for("dino")
    views = space.policy([stage, []]).views
    assert [view.stages for view in views] == [(*view.stages, stage) for view in space.base.views]
    assert [view.count for view in views] == [1, 1, 6]


@given(st.floats(-50, 50), st.floats(-50, 50))
def test_a_step_stays_inside_the_space_whatever_its_ends(one_end, other_end):
    for searched in space_for(bounds={"rotate": (0, 1 / 3)}).operations:
        step = searched.step(one_end, other_end)
        assert step == searched.step(other_end, one_end)
        if searched.has_magnitude:
            assert searched.low <= step.range[0] <= step.range[1] <= searched.high
            assert step.random_sign == searched.signed
