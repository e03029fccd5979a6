"""Whole searches on planted scores, with no training."""

from dataclasses import replace

import numpy as np
import pytest
from torch import nn

from augsearch.errors import InputError
from augsearch.experiment.budget import planned, rehearse
from augsearch.policy.designs import Design
from augsearch.policy.rewrites import is_pair
from augsearch.policy.schema import operations_in, preset
from augsearch.strategies.auto.halving import decide
from augsearch.strategies.auto.search import AutoSearch
from augsearch.strategies.registry import strategy_named
from augsearch.trials.trial import Outcome, TrialResult

PORTFOLIO = {
    "first": Design("local"),
    "second": Design("local", colour="half", orientation="upright"),
    "third": Design("patches", orientation="turns"),
}


def scored(score_of, tried=None, folds_of=lambda trial: 0):
    def run_trials(trials):
        results = []
        for trial in trials:
            score = score_of(trial)
            folds = tuple(score + np.zeros(5) + folds_of(trial))
            outcome = Outcome(score=score, measures={"agreement": score}, folds=folds)
            results.append(TrialResult(trial.record(outcome, 0, 0), lambda kind: None))
        if tried is not None:
            tried.extend(trials)
        return results

    return run_trials


def planted(policy):
    """Small views, changes of colour and upright images gain 3 points each. No member of the portfolio has all."""
    used = operations_in(policy)
    are_small = all(view.relative_size < 1 for view in policy.views)
    coloured = np.mean([len(view.stages) > 1 for view in policy.views]) * ("hue" in used)
    return 50 + 3 * are_small + 3 * coloured + 3 * (not used & {"flip_x", "flip_y", "rotate90"})


@pytest.fixture(scope="module")
def context(search_for):
    command, context = search_for(size=32)
    return planned(command, context, 400)


def test_the_search_combines_what_different_members_do_well(context):
    found = []
    for seed in range(4):
        rng, own = (
            np.random.default_rng(seed),
            replace(context, settings=context.settings.updated({"seed": seed})),
        )
        run_trials = scored(lambda trial, rng=rng: planted(trial.policy) + rng.normal(0, 0.4))
        found.append(planted(AutoSearch(PORTFOLIO).search(own, run_trials).finalists[0].policy))
    assert max(planted(design.policy()) for design in PORTFOLIO.values()) == 56
    assert np.mean(found) >= 58


def test_a_preset_that_beats_every_design_is_the_answer(context):
    findings = AutoSearch(PORTFOLIO).search(context, scored(lambda trial: 50 + 2 * (trial.name == "trivial")))
    assert findings.finalists[0].policy == preset("trivial")
    assert findings.notes == (
        "Nothing else that the search tried did better than the trivial preset, so it chose that.",
    )


@pytest.mark.parametrize("strategy", ["auto", "evolve", "random"])
def test_nothing_that_is_proposed_costs_more_than_two_views_and_a_pair_reaches_the_final(
    search_for, strategy
):
    command, context = search_for(size=32, strategy=strategy, **{"evolve.base": "design"})
    context, tried = replace(planned(command, context, 520), baseline=preset("swav")), []

    findings = strategy_named(strategy).search(context, scored(lambda trial: planted(trial.policy), tried))

    assert preset("swav").cost > 2 == max(trial.policy.cost for trial in tried)
    assert planted(max(findings.finalists, key=lambda each: each.fitness).policy) >= 56
    assert any(is_pair(each.policy) for each in findings.finalists)


@pytest.mark.parametrize("settings", [{}, {"strategy": "evolve", "evolve.base": "design"}])
def test_with_views_2_every_trial_has_two_views_of_one_size(search_for, settings):
    command, context = search_for(size=32, views=2, **settings)
    trials = rehearse(command, planned(command, context, 520)).trials
    assert {is_pair(trial.policy) for trial in trials if trial.policy} == {True}
    assert any("rotate90" in operations_in(trial.policy) for trial in trials if trial.policy)


def test_views_2_is_refused_for_a_method_that_needs_more(search_for):
    with pytest.raises(InputError, match="swav trains on more than two views"):
        search_for(views=2, method="swav")


def test_only_sizes_that_the_encoders_take_are_proposed(context_for, search_for):
    flat = context_for(lambda: nn.Sequential(nn.Conv2d(3, 4, 4, stride=4), nn.Flatten()), size=32)
    assert flat.space.layouts == ("pair",)
    assert "tiles" not in context_for(size=16).space.layouts

    command, context = search_for(size=32, **{"verdict.size": 12})
    trials = rehearse(command, planned(command, context, 200)).trials
    assert all(is_pair(trial.policy) for trial in trials if trial.policy)


@pytest.mark.parametrize(("spread", "winner"), [(1, "new"), (3, "crop")])
def test_a_new_policy_must_lead_by_a_standard_error_over_the_folds(context, spread, winner):
    """The folds' differences have a standard error of `spread` times 0.447, and the lead is 1."""
    run_trials = scored(
        lambda trial: 50 + (trial.name == "new"),
        folds_of=lambda trial: (trial.name == "new") * spread * np.array([-1, -1, 0, 1, 1]),
    )
    _, ranked = decide(
        context, {"new": Design("local").policy(), "crop": preset("crop")}, ["crop"], run_trials
    )

    assert next(iter(ranked)) == winner
    assert ranked["new"].fitness == pytest.approx(51 - spread / 5**0.5)


@pytest.mark.parametrize(
    ("steps", "given", "seeds"), [(50, None, 3), (100, None, 4), (400, None, 5), (400, 3, 3)]
)
def test_the_verdict_gets_more_seeds_where_the_budget_allows(search_for, steps, given, seeds):
    command, context = search_for(**{"verdict.seeds": given})
    finals = rehearse(command, planned(command, context, steps)).rounds[-1]
    assert len({trial.seed for trial in finals}) == seeds
