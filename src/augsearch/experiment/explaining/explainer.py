"""Explain one finished run: measure what is missing, and write its report again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from augsearch.analysis.embeddings import Features
from augsearch.analysis.history import History
from augsearch.analysis.landscapes import Landscapes
from augsearch.analysis.tables import landscape_losses, run_tables
from augsearch.console import note
from augsearch.encoders.planning import OwnEncoder
from augsearch.experiment.explaining.embeddings import FeatureRequest, measure_features
from augsearch.experiment.explaining.kept_encoders import Unavailable
from augsearch.experiment.explaining.landscapes import LandscapeRequest, measure_landscapes
from augsearch.experiment.explaining.reopening import as_judged, reopen_data, settings_for
from augsearch.experiment.explaining.retraining import retrain
from augsearch.experiment.session import Session
from augsearch.report.blocks import Document
from augsearch.report.details import removal_findings
from augsearch.report.embeddings import features_section
from augsearch.report.landscapes import landscapes_section
from augsearch.report.opening import opening
from augsearch.report.page import report_page
from augsearch.report.strategies import report_of, strategy_tables
from augsearch.report.writing import write_files
from augsearch.runs.folder import RunFolder
from augsearch.settings.roles import Role
from augsearch.wording import for_caller


@dataclass(frozen=True)
class Explanation:
    result: dict[str, Any]
    page: Document
    tables: dict[str, pd.DataFrame]
    landscapes: Landscapes | None


@dataclass(frozen=True)
class Explainer:
    own: Mapping[str, Any]
    moved: Mapping[str, Any]
    encoder: OwnEncoder | None
    workers: int | None
    measured: Sequence[History]
    """The runs that get features and landscapes: one of each setup."""

    def explain(self, history: History, home: RunFolder) -> Explanation:
        note(f"Explaining {history.folder.path}")
        store = RunFolder(home.path / "explain" / "stored")
        with home.locked():
            record = history.folder.named_record()
            settings = settings_for(record, self.own)
            for name in history.result.policies:
                history.policy(name)
            session = reopen_data(history.folder, settings, self.moved)
            if settings.explain.retrain:
                retrain(
                    history, session and _as_searched(history, session), store, self.encoder, self.workers
                )
            features = self._features(FeatureRequest(history, settings, store.path), session)
            budget = self.own.get("budget")
            request = LandscapeRequest(
                history, settings, frozenset(self.own), budget and budget / len(self.measured), store.path
            )
            outcome = self._landscapes(request, session)
            landscapes = outcome if isinstance(outcome, Landscapes) else None
            history = replace(history, retrained=list(store.trials().values()))
            dataset = None if session is None else as_judged(history, session).dataset
            sections = [
                features_section(features, is_supervised=history.is_supervised),
                landscapes_section(outcome, is_supervised=history.is_supervised),
            ]
            page = report_page(history, dataset, shown=settings.explain, measured=sections)
            tables = run_tables(history) | strategy_tables(history)
            tables |= {} if landscapes is None else {"landscapes": landscape_losses(landscapes)}
            tables |= {} if isinstance(features, str) else features.tables()
            paths = write_files(home.path, page, tables)
        top = opening(history.record)
        left_out = [each for each in (features, outcome) if isinstance(each, str)]
        summary = [
            top.advice.sentence,
            *top.advice.reasons,
            *map(for_caller, top.doubts),
            *removal_findings(history.record),
            *report_of(history).summary(history),
            *map(for_caller, left_out),
        ]
        result = {"run": history.folder.path, "report": home.report_path, **paths, "summary": summary}
        return Explanation(result, page, tables, landscapes)

    def _features(self, request: FeatureRequest, session: Session | None) -> Features | str:
        """Or why there are none."""
        if (stored := request.stored()) is not None:
            return stored
        try:
            if not request.settings.explain.features:
                raise Unavailable("the setting explain.features is off.")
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
                raise Unavailable("the setting explain.landscapes is off.")
            judged = as_judged(request.history, self._for_measuring(request.history, session))
            return measure_landscapes(request, judged, self.encoder)
        except Unavailable as reason:
            return stored or f"No loss landscapes: {reason}"

    def _for_measuring(self, history: History, session: Session | None) -> Session:
        if history not in self.measured:
            raise Unavailable(
                "of runs that differ only in their seed, one gets them. Explain this run by itself."
            )
        if session is None:
            raise Unavailable(
                "the run's data could not be found. Tell augsearch explain with --data where it is now."
            )
        return session


def _as_searched(history: History, session: Session) -> Session:
    """Further trials must be the search's own, whatever was set for the landscapes."""
    searched = settings_for(history.folder.named_record(), {})
    return replace(session, settings=searched.updated(session.settings.with_role(Role.MACHINE)))
