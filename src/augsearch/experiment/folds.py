"""Every label tested once: the test split is one fold, and the other images make four more."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from augsearch.data import cache
from augsearch.data.dataset import Samples
from augsearch.experiment.judging import held_back_scoring, validation_scoring
from augsearch.experiment.session import Session
from augsearch.scoring.probes import assign_folds
from augsearch.scoring.protocols import Scoring
from augsearch.trials.context import SearchContext

_FURTHER_FOLDS = 4
_FEWEST_LABELS, _MOST_LABELS = 20, 5000
"""Above that, the test split alone is large enough."""


class Folds(NamedTuple):
    """The run's own split first."""

    sessions: list[Session]
    scorings: list[Scoring]
    """Each on its fold."""
    pooled: Scoring
    """On the labelled images of all folds, one fold after the other."""

    def contexts(self, context: SearchContext) -> list[SearchContext]:
        """None of them holds an image of its own fold."""
        others = (
            replace(
                context,
                development=session.dataset.development,
                train=session.dataset.train,
                validation=session.dataset.validation,
                fingerprint=session.dataset.development_fingerprint,
                scoring=validation_scoring(session),
            )
            for session in self.sessions[1:]
        )
        return [context, *others]


def folds_of(session: Session, scoring: Scoring) -> Folds:
    """Only the run's own split, if it must stay the only test split or is enough."""
    dataset, everything = session.dataset, session.dataset.with_made_test
    if everything is None or not _may_fold(session, scoring):
        return Folds([session], [scoring], scoring)
    development = dataset.development
    assert development.targets is not None
    fold_of = assign_folds(development.targets, development.groups, _FURTHER_FOLDS)
    units = development.rows if development.groups is None else development.groups
    # An image that gives no label away is in no fold, so that every search learns from it.
    is_tested = np.isin(units, units[np.isin(development.rows, development.labelled().rows)])
    held = (development.rows[is_tested & (fold_of == fold)] for fold in np.unique(fold_of[is_tested]))
    sessions = [session, *(_without(session, everything, np.isin(everything.rows, rows)) for rows in held)]
    scorings = [scoring, *filter(None, map(held_back_scoring, sessions[1:]))]
    rows = np.concatenate([each.judged.rows for each in scorings])
    return Folds(
        sessions, scorings, replace(scoring, held_out=everything.select(everything.rows.searchsorted(rows)))
    )


def _may_fold(session: Session, scoring: Scoring) -> bool:
    labelled, seen = session.dataset.development.labelled(), session.source.trained_on
    units = len(labelled) if labelled.groups is None else len(np.unique(labelled.groups))
    return (
        _FEWEST_LABELS <= len(labelled) <= _MOST_LABELS
        and units >= _FURTHER_FOLDS
        # The other metrics rank scores, and those of different probes cannot be ranked together.
        and scoring.metric.endswith("accuracy")
        # Otherwise the test split's labels would add to the fraction.
        and session.settings.label_fraction == 1
        and (seen is None or not (len(seen.thumbnails) or seen.groups))
    )


def _without(session: Session, everything: Samples, is_held: np.ndarray) -> Session:
    fingerprint = cache.digest(session.fingerprint, is_held.tobytes())
    dataset = replace(
        session.dataset,
        development=everything.select(np.flatnonzero(~is_held)),
        is_validation=np.zeros((~is_held).sum(), bool),
        test=everything.select(np.flatnonzero(is_held)),
        development_fingerprint=fingerprint,
        test_fingerprint=fingerprint,
    )
    return replace(session, dataset=dataset)
