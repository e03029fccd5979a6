import numpy as np
import pytest

from augsearch.policy.designs import Design
from augsearch.policy.schema import Policy, preset
from augsearch.policy.space import build_space
from augsearch.runs.records import Rung, Standing
from augsearch.strategies.auto.halving import reversals
from augsearch.strategies.auto.mutation_sampler import MutationSampler
from augsearch.strategies.auto.mutations import Mutation, mutated, possible_mutations, profile
from augsearch.strategies.auto.surrogate import fit_surrogate


def space_for(standard="simclr", exclude=(), bounds=None):
    return build_space(
        standard=preset(standard), channels=3, grey=False, size=(32, 32), exclude=exclude, bounds=bounds or {}
    )


SPACE = space_for()


def test_a_mutation_replaces_one_operation_and_keeps_the_rest():
    mutations = [
        Mutation("hue"),
        Mutation("blur"),
        Mutation("brightness", 0.3, 0.5),
        Mutation("crop", 1, 0.4),
    ]
    assert mutated(preset("simclr"), mutations, SPACE).describe() == [
        "2 views cropped to 40 to 100% of the image",
        "  50%: flip left to right",
        "  80%: contrast x0.2 to 1.8, saturation x0.2 to 1.8, in random order",
        "  20%: turn grey",
        "  30%: brightness x0.55 to 1.45",
    ]


def test_small_views_keep_their_crop():
    large, small = mutated(preset("swav"), [Mutation("crop", 1, 0.4)], space_for("swav")).views
    assert (large.crop.scale, small.crop.scale) == ((0.4, 1), preset("swav").views[1].crop.scale)


def test_a_mutation_can_address_one_view_entry():
    policy, space = preset("swav"), space_for("swav")
    everywhere, on_the_second = Mutation("blur", 0.3, 0.5), Mutation("blur", views=(1,))

    large, small = mutated(policy, [on_the_second, everywhere], space).views

    assert large == mutated(policy, [everywhere], space).views[0]
    assert small == mutated(policy, [Mutation("blur")], space).views[1] != policy.views[1]
    assert mutated(policy, [on_the_second], space).views[0] == policy.views[0]
    assert on_the_second.words(space) == "no blur in views of kind 2"


def test_a_mutation_is_named_as_the_policy_that_it_makes_is_described():
    mutation = Mutation("contrast", 0.8, 0.12)
    assert mutation.words(SPACE) == "80%: contrast x0.89 to 1.11"
    assert mutated(preset("crop"), [mutation], SPACE).describe()[-1].strip() == mutation.words(SPACE)


def test_views_that_a_head_compares_for_their_colours_keep_them():
    policy = Design("patches", colour="half", coloured="heads").policy()
    by_words = {each.words(SPACE): each for each in possible_mutations(policy, SPACE)}

    intact, coloured = mutated(
        policy, [by_words["20%: turn grey in views of kind 2"], by_words["50%: flip upside down"]], SPACE
    ).views

    assert [step.op for stage in intact.stages for step in stage[0].ops] == ["flip_x", "flip_y"]
    assert [stage[0].ops[0].op for stage in coloured.stages[-2:]] == ["flip_y", "grey"]
    assert not any(words.startswith("crop") for words in by_words)


def test_a_profile_reads_a_mutations_strength_back():
    read = profile(mutated(SPACE.base, [Mutation("contrast", 0.8, 0.45)], SPACE), SPACE)
    assert read["contrast"][:4] == pytest.approx([0.96, 0.96, 0.48, 0], abs=1e-3)
    assert not read["hue"].any()


def test_no_start_and_no_mutation_leaves_the_users_bounds():
    bounds = {"crop": (0.5, 0.9), "hue": (0, 0.05), "brightness": (0.9, 1.2), "rotate": (-5, 20)}
    space = space_for(exclude=["flip_x"], bounds=bounds)
    start = space.bounded(space.fitted(preset("trivial")))
    policies = [mutated(start, [mutation], space) for mutation in possible_mutations(start, space)]
    for view in (
        view for each in (*policies, space.bounded(space.fitted(preset("simclr")))) for view in each.views
    ):
        assert 0.5 <= view.crop.scale[0] <= view.crop.scale[1] <= 0.9
        for step in (step for stage in view.stages for choice in stage for step in choice.ops):
            low, high = bounds.get(step.op, (-np.inf, np.inf))
            assert step.op != "flip_x"
            assert step.range is None or low <= step.range[0] <= step.range[1] <= high
            assert not (step.op == "rotate" and step.random_sign)


def test_effects_are_recovered_beside_each_rounds_luck():
    rng = np.random.default_rng(0)
    table, rounds = rng.integers(2, size=(200, 3)).astype(float), np.arange(200) // 10
    scores = table @ [2, -5, 0] + 0.5 * rng.normal(size=20)[rounds] + rng.normal(0, 0.5, 200)

    effects = fit_surrogate(
        [dict(zip("abc", row[:, None], strict=True)) for row in table], scores, rounds.tolist()
    )

    assert effects.weights == pytest.approx([2, -5, 0], abs=0.2)
    assert effects.doubt(np.eye(3)) == pytest.approx(0.5 / np.sqrt(180 / 4), rel=0.3)


def planted(policy: Policy) -> float:
    """Vertical flips and a mild crop help, and hue ruins. It is no linear function of what the sampler sees."""
    (view,) = policy.views
    chance = {step.op: choice.p for stage in view.stages for choice in stage for step in choice.ops}
    return (
        2 * min(chance.get("flip_y", 0) / 0.5, 1)
        - 6 * ("hue" in chance)
        - np.log(view.crop.scale[0] / 0.35) ** 2
    )


def test_the_sampler_finds_a_planted_optimum_through_noise_and_failures():
    parent, gains = preset("crop"), []
    for seed in range(4):
        sampler, rng = MutationSampler(SPACE, parent, seed), np.random.default_rng(seed)
        for number in range(10):
            tried = sampler.proposed(8)
            scores = [
                None
                if Mutation("noise", 0.8, 0.3) in each
                else planted(mutated(parent, each, SPACE)) + np.sin(number) + rng.normal(0, 0.8)
                for each in tried
            ]
            sampler.learn(tried, scores)
        gains.append(planted(mutated(parent, sampler.finalists()[0], SPACE)) - planted(parent))
    # The most that can be gained is 4.2.
    assert np.mean(gains) > 3.3


def test_on_a_plateau_mutations_do_not_pile_up():
    counts = []
    for seed in range(4):
        sampler, rng = MutationSampler(SPACE, preset("crop"), seed), np.random.default_rng(seed)
        for _ in range(8):
            tried = sampler.proposed(8)
            counts += [sum(mutation.name != "crop" for mutation in each) for each in tried]
            sampler.learn(tried, rng.normal(size=len(tried)).tolist())
    assert np.mean(counts) < 3.5


def test_a_clear_reversal_is_reported_and_a_faint_one_is_not():
    def rungs(*pairs):
        standings = (
            tuple(Standing(name=n, score=s, trials=()) for n, s in zip("ab", pair, strict=True))
            for pair in pairs
        )
        return [Rung(steps=steps, standings=each) for steps, each in zip((100, 400), standings, strict=True)]

    assert "changed places between 100 and 400 steps" in reversals(rungs((50, 48), (52, 55)))[0]
    assert reversals(rungs((50, 49.5), (52, 55))) == []
