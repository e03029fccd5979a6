"""`explain.retrain`: run the further trials that a finished run's strategy asks for."""

from contextlib import closing

from augsearch.analysis.history import History
from augsearch.console import note, progress_bar, warn
from augsearch.encoders.planning import OwnEncoder
from augsearch.errors import InputError
from augsearch.experiment.machine import executor_for
from augsearch.experiment.resolving import make_context
from augsearch.experiment.session import Session
from augsearch.runs.folder import RunFolder
from augsearch.strategies.registry import strategy_of
from augsearch.trials.runner import Runner


def retrain(
    history: History, session: Session | None, store: RunFolder, own: OwnEncoder | None, workers: int | None
) -> None:
    """The trials go into the journal of `store`, so that the run's own stays as the search left it."""
    if session is None:
        raise InputError("Retraining needs the run's data. Say with --data where it is now.")
    context, strategy = make_context(session, own), strategy_of(history)
    if not (trials := strategy.retraining(context, history) if strategy else []):
        warn("This run's strategy has nothing to retrain.")
        return
    note(f"Training {trials[0].name} again, and {len(trials) - 1} variants with one operation replaced.")
    with (
        store.locked(),
        closing(executor_for(context.settings, context.plan, workers)) as executor,
        progress_bar("Retraining", sum(trial.units for trial in trials)) as show_progress,
    ):
        Runner(store, executor, context.settings, session.hardware, show_progress).run(trials)
