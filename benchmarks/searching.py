"""One search of strategies.py: planned as `--budget` would plan it, run, and stored in results/strategies/.

`auto` races the portfolio that is made without the set that it searches on.
"""

import json
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from harness import RESULTS, open_context
from portfolio import portfolio_without
from stored_trials import USUAL, remembered

from augsearch.experiment.budget import fit_budget, measure_paces, planned, rehearse
from augsearch.experiment.judging import held_back_scoring
from augsearch.experiment.search_command import SearchCommand
from augsearch.policy.schema import Policy, as_json
from augsearch.strategies.auto.search import AutoSearch
from augsearch.strategies.registry import strategy_named
from augsearch.strategies.strategy import Strategy
from augsearch.trials.context import SearchContext
from augsearch.trials.executors.processes import ProcessExecutor

FOLDER = RESULTS / "strategies"
PLANNED_WORKERS, SECONDS_BEFORE_TRAINING = 2, 25


@dataclass(frozen=True)
class Search:
    data: str
    strategy: str
    minutes: int = 10
    labels: int | None = None
    """In all, outside the test split. None keeps every label."""

    @property
    def name(self) -> str:
        return f"{self.strategy}-{self.minutes}m" + ("" if self.labels is None else f"-{self.labels}-labels")

    @property
    def path(self) -> Path:
        return FOLDER / self.data / f"{self.name}.json"

    def policy(self) -> Policy:
        return stored_policy(self.path)

    def command(self, root: Path):
        session, context = open_context(
            root, self.data, self.labels == 0, self.labels, strategy=self.strategy
        )
        strategy = (
            AutoSearch(portfolio_without(self.data))
            if self.strategy == "auto"
            else strategy_named(self.strategy)
        )
        return SearchCommand(session, None, strategy, None, held_back_scoring(session), look=1), context

    def paces(self, root: Path) -> dict[str, float]:
        """Timed once for all strategies and stored, so that a busy or another machine resumes with the same counts."""
        path, (command, context) = FOLDER / self.data / "paces.json", self.command(root)
        known = json.loads(path.read_text()) if path.exists() else {}
        trials = rehearse(command, planned(command, context, 200)).trials
        if any(work.pace not in known for trial in trials for work in trial.task.work()):
            with closing(ProcessExecutor(PLANNED_WORKERS, context.settings.hang_timeout)) as executor:
                paces = measure_paces(command, context, executor)
            known = {pace: round(seconds, 4) for pace, seconds in paces.items()} | known
            _store(path, known)
        return known

    def planned(self, root: Path):
        command, context = self.command(root)
        if context.scoring is None and self.strategy == "auto":
            return command.strategy, planned(command, context, 1)
        budget = 60 * self.minutes
        context, _ = fit_budget(
            command, context, self.paces(root), PLANNED_WORKERS, budget, SECONDS_BEFORE_TRAINING
        )
        return command.strategy, context

    def run(self, root: Path, workers: int) -> None:
        """The verdict and the parts have their share of the budget, but are not run: they do not change the policy."""
        if self.path.exists():
            return
        setup = USUAL if (self.strategy, self.labels) == ("auto", None) else self.name
        run_search(self.path, self.data, setup, *self.planned(root), workers)


def stored_policy(path: Path) -> Policy:
    return Policy.model_validate(json.loads(path.read_text())["policy"])


def run_search(
    path: Path, data: str, setup: str, strategy: Strategy, context: SearchContext, workers: int
) -> None:
    records = {}
    with remembered(data, setup, workers) as run_or_recall:

        def run_trials(trials):
            results = run_or_recall(trials)
            records.update({result.record.key: result.record for result in results})
            return results

        findings = strategy.search(context, run_trials)
    found = {
        "counts": {key: context.plan[key] for key in ("steps", *strategy.counts(context, 1))},
        "precision": context.plan.hardware.precision,
        "trials": len(records),
        "steps trained": sum(record.steps for record in records.values()),
        "rungs": {rung.steps: {each.name: each.score for each in rung.standings} for rung in findings.rungs},
        "notes": findings.notes,
        "policy": as_json(max(findings.finalists, key=lambda each: each.fitness).policy),
    }
    _store(path, found)


def _store(path: Path, content: dict) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        "{\n" + ",\n".join(f" {json.dumps(k)}: {json.dumps(v)}" for k, v in content.items()) + "\n}\n"
    )
