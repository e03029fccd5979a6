"""What counts as an extension, which spends a look at the test split."""

import json

import pytest

from augsearch import InputError

SMALL = {
    "evolve.population": 3,
    "evolve.elites": 1,
    "evolve.generations": 0,
    "evolve.finalists": 1,
    "evolve.finalist_seeds": 1,
}


def test_a_count_that_the_run_does_not_use_extends_nothing_and_a_shorter_verdict_is_refused(quick):
    def search(**more):
        return quick("search", strategy="random", settings=SMALL | {"steps": 3} | more)

    stored = (search().path / "run.json").read_bytes()

    for unused in ({"seeds": 5}, {"auto.rounds": 9}, {"verdict.steps": 3}):
        assert (search(**unused).path / "run.json").read_bytes() == stored
    with pytest.raises(InputError, match=r"verdict\.steps: 3 -> 2"):
        search(**{"verdict.steps": 2})
    assert search(**{"verdict.seeds": 4}).look == 2


def test_an_extension_keeps_to_the_operations_that_the_run_began_with(quick):
    settings = SMALL | {"evolve.operations": "all"}
    run = quick("search", strategy="random", settings=settings)
    # As if an earlier version, which knew three operations, had made it.
    record = json.loads((run.path / "run.json").read_text())
    known = record["space"]["operations"] = {
        name: record["space"]["operations"][name] for name in ("hue", "grey", "contrast")
    }
    (run.path / "run.json").write_text(json.dumps(record))

    extended = quick("search", strategy="random", settings=settings | {"evolve.generations": 1})

    assert {stage[0].ops[0].op for stage in extended.found.views[0].stages[-3:]} == set(known)
