"""`explain`: analyse finished runs from their stored trials, each by itself and against the others."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from augsearch.analysis.embeddings import Features
from augsearch.analysis.history import History, read_history
from augsearch.analysis.landscapes import Landscapes
from augsearch.analysis.setups import Setup, sort_into_setups
from augsearch.analysis.tables import run_tables, tables_across
from augsearch.console import note, warn
from augsearch.encoders.planning import OwnEncoder
from augsearch.errors import InputError
from augsearch.experiment.explaining.embeddings import FeatureRequest, measure_features
from augsearch.experiment.explaining.kept_encoders import Unavailable
from augsearch.experiment.explaining.landscapes import LandscapeRequest, measure_landscapes
from augsearch.experiment.explaining.out_folder import check_out
from augsearch.experiment.explaining.reopening import as_judged, own_settings, reopen_data, settings_for
from augsearch.experiment.explaining.retraining import retrain, stored_replacements
from augsearch.experiment.naming import default_path, read_as_part_of
from augsearch.experiment.run import Run
from augsearch.experiment.session import Session
from augsearch.paths import PathLike, expanded
from augsearch.report.across import comparison_answer, comparison_page
from augsearch.report.blocks import Document
from augsearch.report.embeddings import features_section
from augsearch.report.landscapes import landscapes_section
from augsearch.report.page import report_page
from augsearch.report.scores import answer
from augsearch.report.strategies.generations import operations_in_words
from augsearch.report.writing import PAGE, write_files
from augsearch.runs.anonymity import UNNAMED_DATA
from augsearch.runs.folder import RunFolder
from augsearch.settings.roles import OF_THE_MACHINE


def explain(
    runs: Run | PathLike | Sequence[Run | PathLike],
    *more_runs: Run | PathLike,
    data: PathLike | None = None,
    labels: PathLike | None = None,
    masks: PathLike | None = None,
    test: PathLike | None = None,
    encoder: OwnEncoder | None = None,
    budget: str | float | None = None,
    workers: int | None = None,
    seed: int | None = None,
    recipe: str | None = None,
    config: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    out: PathLike | None = None,
) -> dict[str, Any]:
    """Rebuild each run's report with every analysis, and compare the runs if there are several.

    `data`, `labels`, `masks` and `test` say where the runs' data has moved to. `encoder` is for a run that
    was given one of your own. Returns the paths of the `report`, the `figures` and the `tables` on all that
    was given, a `summary` in words, and the same for each of the `runs`.
    """
    if workers is not None and workers < 1:
        raise InputError(f"--workers must be 1 or more, got {workers}.")
    options = {key: value for key, value in {"budget": budget, "seed": seed}.items() if value is not None}
    own = own_settings(recipe, config, dict(settings or {}) | options)
    histories = _histories([*([runs] if isinstance(runs, Run | str | os.PathLike) else runs), *more_runs])
    setups = sort_into_setups(list(histories.values()))
    places = {"data": data, "labels": labels, "masks": masks, "test": test}
    moved = {key: value for key, value in places.items() if value is not None}
    folder = _out_folder(out, list(histories.values()), moved)
    explainer = _Explainer(own, moved, encoder, workers, [setup.first for setup in setups])
    explained = {
        history: explainer.explain(history, _home(name, history, folder))
        for name, history in histories.items()
    }
    each = [explanation.result for explanation in explained.values()]
    if len(histories) > 1:
        assert folder is not None
        return _compare(histories, setups, explained, folder) | {"runs": each}
    (only,) = explained.values()
    result = {key: only.result[key] for key in ("report", "figures", "tables", "summary")} | {"runs": each}
    if folder is not None:
        result |= {"report": folder / PAGE, **write_files(folder, only.page, only.tables)}
    return result


@dataclass(frozen=True)
class _Explanation:
    result: dict[str, Any]
    page: Document
    tables: dict[str, pd.DataFrame]
    landscapes: Landscapes | None


@dataclass(frozen=True)
class _Explainer:
    own: Mapping[str, Any]
    moved: Mapping[str, Any]
    encoder: OwnEncoder | None
    workers: int | None
    measured: Sequence[History]
    """The runs that get features and landscapes: one of each setup."""

    def explain(self, history: History, home: RunFolder) -> _Explanation:
        note(f"Explaining {history.folder.path}")
        store = RunFolder(home.path / "explain" / "stored")
        with home.locked():
            record = history.folder.named_record()
            settings = settings_for(record, self.own)
            for name in history.result.policies:
                history.policy(name)
            session = reopen_data(history.folder, settings, self.moved)
            if settings.explain.retrain:
                self._retrain(history, session, store)
            features = self._features(FeatureRequest(history, settings, store.path), session)
            budget = self.own.get("budget")
            request = LandscapeRequest(
                history, settings, frozenset(self.own), budget and budget / len(self.measured), store.path
            )
            outcome = self._landscapes(request, session)
            landscapes = outcome if isinstance(outcome, Landscapes) else None
            retrained = stored_replacements(history, store)
            dataset = None if session is None else as_judged(history, session).dataset
            sections = [features_section(features), landscapes_section(outcome)]
            page = report_page(
                history, dataset, shown=settings.explain, retrained=retrained, measured=sections
            )
            tables = run_tables(history, retrained, landscapes)
            tables |= {} if isinstance(features, str) else features.tables()
            paths = write_files(home.path, page, tables)
        left_out = [each for each in (features, outcome) if isinstance(each, str)]
        summary = [answer(history), *operations_in_words(history), *left_out]
        result = {"run": history.folder.path, "report": home.report_path, **paths, "summary": summary}
        return _Explanation(result, page, tables, landscapes)

    def _retrain(self, history: History, session: Session | None, store: RunFolder) -> None:
        if not history.result.generations:
            warn("This run has no chromosomes, so there is nothing to retrain.")
        elif session is None:
            raise InputError("Retraining needs the run's data. Say with --data where it is now.")
        else:
            # Its trials must be the search's own, whatever was set for the landscapes.
            searched = settings_for(history.folder.named_record(), {})
            machine = session.settings.model_dump(include={*OF_THE_MACHINE, "threads"})
            as_searched = replace(session, settings=searched.updated(machine))
            retrain(history, as_searched, store, self.encoder, self.workers)

    def _features(self, request: FeatureRequest, session: Session | None) -> Features | str:
        """Or why there are none."""
        if (stored := request.stored()) is not None:
            return stored
        try:
            if not request.settings.explain.features:
                raise Unavailable("explain.features is off.")
            searched = self._for_measuring(request.history, session)
            judged = as_judged(request.history, searched)
            return measure_features(request, searched, judged, self.encoder)
        except Unavailable as reason:
            return f"No LID distributions or t-SNE maps: {reason}"

    def _landscapes(self, request: LandscapeRequest, session: Session | None) -> Landscapes | str:
        """Or why there are none."""
        task, stored = request.history.record.data.task, request.stored()
        if stored is not None and (request.budget or 0) <= stored.budget:
            return stored
        try:
            if task not in ("multiclass", "multilabel"):
                has = "was judged on masks" if task == "segmentation" else "has no class labels"
                raise Unavailable(f"they show a classifier's loss, and this run {has}.")
            if not request.settings.explain.landscapes:
                raise Unavailable("explain.landscapes is off.")
            judged = as_judged(request.history, self._for_measuring(request.history, session))
            return measure_landscapes(request, judged, self.encoder)
        except Unavailable as reason:
            return stored or f"No loss landscapes: {reason}"

    def _for_measuring(self, history: History, session: Session | None) -> Session:
        if history not in self.measured:
            raise Unavailable("among several runs, one of each setup gets them. Explain this run by itself.")
        if session is None:
            raise Unavailable(
                "the run's data was not at hand. Tell augsearch explain with --data where it is now."
            )
        return session


def _histories(runs: Sequence[Run | PathLike]) -> dict[str, History]:
    """By what the page calls each. A folder that is given twice counts once."""
    folders = [RunFolder(run.path if isinstance(run, Run) else run) for run in runs]
    distinct = {folder.path.resolve(): folder for folder in folders}
    if not distinct:
        raise InputError("Name at least one run folder to explain.")
    histories = [read_history(folder, folder.record()) for folder in distinct.values()]
    names = [path.name for path in distinct]
    named = {}
    for place, (name, history) in enumerate(zip(names, histories, strict=True), start=1):
        # A run folder is often named after its data.
        if history.record.data.name == UNNAMED_DATA:
            named[f"run {place}"] = history
        else:
            named[name if names.count(name) == 1 else f"{name} ({place})"] = history
    return named


def _out_folder(out: PathLike | None, histories: Sequence[History], moved: Mapping[str, Any]) -> Path | None:
    """None where a single run's own folder receives everything."""
    paths = sorted(str(history.folder.path.resolve()) for history in histories)
    if len(paths) == 1 and (out is None or str(expanded(out).resolve()) in paths):
        return None
    folder = default_path("explain", paths) if out is None else expanded(out)
    if out is not None:
        sources = (history.folder.named_record().data.source for history in histories)
        places = (place for source in sources for place in (source.data, source.masks, source.test))
        if data := read_as_part_of(folder, *places, *moved.values()):
            raise InputError(
                f"{folder} lies in {data}, so its pictures and tables would become part of your data. Give --out "
                "a folder outside it."
            )
    check_out(folder)
    return folder


def _home(name: str, history: History, out: Path | None) -> RunFolder:
    """Where a run's report and tables go: in its own folder, unless that is read-only."""
    return history.folder if out is None or os.access(history.folder.path, os.W_OK) else RunFolder(out / name)


def _compare(
    runs: Mapping[str, History],
    setups: Sequence[Setup],
    explained: Mapping[History, _Explanation],
    folder: Path,
) -> dict[str, Any]:
    tables = tables_across(runs, setups)
    landscapes = {history: each.landscapes for history, each in explained.items() if each.landscapes}
    paths = write_files(folder, comparison_page(runs, setups, tables, landscapes), tables)
    return {"report": folder / PAGE, **paths, "summary": [comparison_answer(runs, setups)]}
