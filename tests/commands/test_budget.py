"""Budgets, on a clock that the tests set."""

import json
from collections import Counter
from unittest.mock import Mock

import pytest
import torch

from augsearch import InputError
from augsearch.experiment import budget, running
from augsearch.experiment.budget import Planner, fit_budget, makespan, measure_paces, planned, rehearse
from augsearch.runs.folder import RunFolder
from augsearch.settings.strategies import STRATEGIES
from augsearch.training.monitor import Monitor
from augsearch.trials import calibration
from augsearch.trials.runner import Runner
from augsearch.trials.trial import Outcome, Work


@pytest.mark.parametrize(
    ("rounds", "spare", "workers", "expected"),
    [
        (["a3 b3 c3"], "", 1, 9),
        (["a3 b3 c3"], "", 2, 6),
        (["a4", "b2", "c1 d1"], "", 8, 7),
        # A trial that comes again costs nothing.
        (["a3 b3", "a3 c1"], "", 1, 7),
        # The idle worker takes both spare trials while the first round runs.
        (["a4", "b1 c1 x2 y2"], "x2 y2", 2, 5),
        # A spare trial that outlasts its round leaves the next round one worker.
        (["a1", "b2 c2 x9"], "x9", 2, 9),
    ],
)
def test_wall_time_on_paper(rounds, spare, workers, expected):
    rounds = [each.split() for each in rounds]
    seconds = {trial: int(trial[1]) for trials in rounds for trial in trials}
    assert makespan(rounds, spare.split(), seconds, workers) == expected


def test_counts_that_the_user_gave_are_kept(search_for):
    plan = planned(*search_for(strategy="evolve", trial_steps=7, **{"evolve.population": 9}), 500).plan
    assert [plan[key] for key in ("steps", "trial_steps", "evolve.population", "evolve.finalist_steps")] == [
        500,
        7,
        9,
        250,
    ]


@pytest.mark.parametrize("strategy", sorted(STRATEGIES.keys() - {"auto"}))
def test_the_rehearsal_asks_for_the_trials_that_the_search_then_runs(quick, search_for, strategy):
    """auto's trials follow its scores in number too."""
    settings = {"steps": 2, "evolve.generations": 1, "evolve.population": 4, "evolve.finalists": 1}
    command, context = search_for(strategy=strategy, **settings)
    rehearsed = rehearse(command, planned(command, context, 2)).trials

    ran = quick("search", strategy=strategy, settings=settings).trials

    assert Counter(zip(ran.phase, ran.steps, strict=True)) == Counter((t.phase, t.steps) for t in rehearsed)


def paces_for(command, context, step=0.01):
    trials = rehearse(command, planned(command, context, 200)).trials
    return {work.pace: step if "step" in work.pace else 0.0 for trial in trials for work in trial.task.work()}


def test_the_plan_is_the_longest_that_fits(search_for):
    command, context = search_for(strategy="dda")

    fitted, seconds = fit_budget(command, context, paces_for(command, context), 1, budget=133, spent=10)

    # Each step is 1 of the first encoder, 2 of the search, and 15 of 3 policies by 5 seeds: 0.18 seconds.
    # The 24 trials cost 1.2 more, and 4 are kept to close, so 660 steps just miss.
    assert fitted.plan["steps"] == 640
    assert seconds == pytest.approx(0.18 * 640 + 1.2)


@pytest.mark.parametrize(("spare", "seeds"), [(0, 3), (-20, 3), (6.4, 5), (1e4, 12)])
def test_time_left_over_buys_seeds(search_for, spare, seeds):
    command, context = search_for(strategy="dda")
    context = context.with_counts({"verdict.seeds": 3})
    paces, context, stored = paces_for(command, context), planned(command, context, 100), {}
    # A seed trains 3 policies for a second each, and has 4 trials.
    left = 12.8 + 4 + spare
    planner = Planner(command, context, (), paces, 1, lambda: left, lambda trial: None, stored.update)

    assert planner("verdict.seeds", least=3) == seeds
    assert stored == {"verdict.seeds": seeds}


class Timers:
    """Stands in for three workers. Each says that every pace takes as many seconds as its job's number."""

    free = 3

    def __init__(self, dying=()):
        self.given, self._dying, self._heard = [], dying, 0

    def start(self, job):
        self.given.append([work.pace for work in job.task.samples])

    def wait(self, listener):
        number, self._heard = self._heard, self._heard + 1
        if number in self._dying:
            listener.lost("", "it died")
        else:
            listener.finished("", Outcome(measures=dict.fromkeys(self.given[number], number)), 0.0)


def test_all_workers_time_the_steps_and_one_times_each_minor_kind_of_work(search_for):
    workers = Timers()
    paces = measure_paces(*search_for(), workers)

    timers = Counter(pace for share in workers.given for pace in share)
    steps, *minor = paces
    assert ("step" in steps, timers[steps], paces[steps]) == (True, 3, 1)
    assert {timers[pace] for pace in minor} == {1}


def test_what_a_dead_worker_had_to_time_is_tried_once_more(search_for):
    workers = Timers(dying=[0])
    paces = measure_paces(*search_for(), workers)

    steps, *own = workers.given[0]
    assert (workers.given[3:], paces[steps], paces[own[0]]) == ([own], 1.5, 3)
    with pytest.raises(InputError, match="No worker survived"):
        measure_paces(*search_for(), Timers(dying=[0, 3]))


@pytest.mark.parametrize(("units", "beats"), [(1, 3), (1000, 11)])
def test_a_kind_of_work_is_timed_for_its_share_of_units(monkeypatch, units, beats):
    """One beat warms up, and at least two are timed. The clock goes on by a millisecond at each."""
    done = []
    monkeypatch.setattr(calibration, "time", Mock(monotonic=lambda: len(done) / 1000))

    def sample(device, monitor):
        done.append(1)
        monitor.beat("", 0)

    outcome = calibration.Calibrate((Work("a", units, sample),), 0.01).run(torch.device("cpu"), Monitor())
    assert (len(done), outcome.measures["a"]) == (beats, pytest.approx(0.001))


@pytest.fixture
def budgeted(quick, monkeypatch):
    """A search whose plan is 2 steps, and which then finds that it has hours to spare."""
    monkeypatch.setattr(
        running, "measure_paces", lambda command, context, executor: paces_for(command, context)
    )
    monkeypatch.setattr(
        running, "fit_budget", lambda command, context, *rest: (planned(command, context, 2), 1.0)
    )
    monkeypatch.setattr(budget, "_MOST_GROWTH", 2)
    small = {"steps": None, "evolve.population": 4, "evolve.finalists": 1, "evolve.finalist_seeds": 1}
    return lambda **more: quick("search", strategy="evolve", budget="2h", settings=small | more)


def test_a_resumed_run_keeps_what_the_clock_decided_and_its_counts_repeat_it(
    budgeted, quick, monkeypatch, tmp_path
):
    finished = Runner.finished

    def interrupt_once_replanned(self, *arguments):
        finished(self, *arguments)
        if "evolve.generations" in RunFolder(tmp_path / "run").record().timing.settled:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Runner, "finished", interrupt_once_replanned)
        with pytest.raises(KeyboardInterrupt):
            budgeted()
    # From here on, no count could grow.
    monkeypatch.setattr(budget, "_MOST_GROWTH", 1)
    run = budgeted()

    stored = json.loads((run.path / "run.json").read_text())
    assert (stored["settings"]["evolve"]["generations"], stored["settings"]["verdict"]["seeds"]) == (4, 3)
    assert stored["timing"]["settled"][-2:] == ["evolve.generations", "verdict.seeds"]
    repeated = quick("search", out="repeated", settings=stored["settings"] | {"budget": None})
    assert (repeated.policy, repeated.rows) == (run.policy, run.rows)


def test_a_count_that_the_user_gave_is_not_planned_again_even_if_a_resumed_command_omits_it(
    budgeted, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setattr(Runner, "finished", Mock(side_effect=KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            budgeted(**{"evolve.generations": 1})
    run = budgeted()

    assert [len(row.scores) for row in run.rows] == [6] * 4
    assert json.loads((run.path / "run.json").read_text())["settings"]["evolve"]["generations"] == 1
