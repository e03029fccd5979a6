from collections import defaultdict

import pytest

from augsearch.experiment.budget import planned, rehearse
from augsearch.settings.strategies import STRATEGIES


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_no_seed_that_chose_a_policy_also_judges_it_in_this_run_or_the_next(search_for, strategy):
    owners = defaultdict(set)
    for seed in (0, 1):
        command, context = search_for(strategy=strategy, seed=seed, parts=True)
        for trial in rehearse(command, planned(command, context, 200)).trials:
            stage = trial.phase if trial.phase in ("final", "part", "finalist") else "search"
            owners[trial.seed].add((seed, stage))

    assert {(0, "final"), (0, "part"), (0, "search"), (1, "final")} <= set().union(*owners.values())
    assert [seed for seed, stages in owners.items() if len(stages) > 1] == []
