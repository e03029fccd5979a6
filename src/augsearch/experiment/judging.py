"""How a run's encoders are scored: by which protocol, and on which images."""

import numpy as np

from augsearch.data.dataset import Dataset, Samples
from augsearch.errors import InputError
from augsearch.experiment.session import Session
from augsearch.methods.catalogue import SUPERVISED
from augsearch.scoring.encoding import at_most_by_class
from augsearch.scoring.finetune import CROP_AND_FLIP, SHIFT_AND_FLIP, Finetuning, TrainedProbe
from augsearch.scoring.intervals import FEWEST_GROUPS
from augsearch.scoring.mask_probe import MaskProbe
from augsearch.scoring.metrics import Metric, check_metric, default_metric
from augsearch.scoring.probes import Probe, assign_folds
from augsearch.scoring.protocols import Scoring
from augsearch.scoring.segmentation import MILD_CROP_AND_FLIP, Segmentation, decoder_class
from augsearch.scoring.supervised import Supervised

_FEWEST_VALIDATION_LABELS = 500
# A short trial's probe must not cost more than its training.
_SEARCH_PROBE_IMAGES = 4000


def has_labels(dataset: Dataset) -> bool:
    return len(dataset.development.labelled()) > 0


def validation_scoring(session: Session) -> Scoring | None:
    """With few validation labels or groups, all development data serves: in folds, one for each supervised trial."""
    dataset = session.dataset
    if not has_labels(dataset):
        return None
    most = min(session.settings.probe_images, _SEARCH_PROBE_IMAGES)
    fit, held_out = dataset.train.labelled(), dataset.validation.labelled()
    few_groups = held_out.groups is not None and len(np.unique(held_out.groups)) < FEWEST_GROUPS
    takes_folds = session.settings.method == SUPERVISED or not isinstance(_protocol(session), Supervised)
    if takes_folds and (len(held_out) < _FEWEST_VALIDATION_LABELS or few_groups):
        return _scoring(session, dataset.development.labelled(), None, "cross-validation", most)
    if len(held_out) == 0 and fit.targets is not None:
        # The given validation split has no labels, so a fold of the training images stands in for it.
        is_held = assign_folds(fit.targets, fit.groups) == 0
        fit, held_out = fit.select(np.flatnonzero(~is_held)), fit.select(np.flatnonzero(is_held))
    return _scoring(session, fit, _at_most(session, held_out, most), "validation", most)


def held_back_scoring(session: Session) -> Scoring | None:
    """On the test split. None where either side has no labels."""
    dataset = session.dataset
    held_out = dataset.test.labelled()
    if not has_labels(dataset) or len(held_out) == 0:
        return None
    split = f"test {dataset.test_fingerprint}"
    scoring = _scoring(
        session, dataset.development.labelled(), held_out, split, session.settings.probe_images
    )
    scoring.check()
    return scoring


def _scoring(session: Session, fit: Samples, held_out: Samples | None, split: str, most: int) -> Scoring:
    metric = _metric(session)
    if len(fit) < 2 or (held_out is not None and len(held_out) == 0):
        raise InputError(
            f"Too few labelled images to score on {split.split()[0]}. Add labels, or use --no-labels."
        )
    protocol = _protocol(session)
    if not isinstance(protocol, Supervised):
        fit = _at_most(session, fit, most)
    return Scoring(protocol, metric, fit, held_out, split)


def _metric(session: Session) -> Metric:
    settings, task = session.settings, session.dataset.task
    metric = settings.metric or default_metric(task, balanced=settings.balance_classes)
    check_metric(metric, task)
    return metric


def _is_balanced(session: Session) -> bool:
    return _metric(session) == "balanced_accuracy"


def _at_most(session: Session, samples: Samples, count: int) -> Samples:
    return at_most_by_class(samples, count, balanced=_is_balanced(session))


def _protocol(session: Session) -> Probe | MaskProbe | Supervised:
    settings, task, allowed = session.settings, session.dataset.task, session.space().restrict
    if task == "segmentation":
        if settings.protocol == "segment":
            decoder_class()
            return Segmentation(settings.segment, allowed(MILD_CROP_AND_FLIP))
        if settings.protocol != "linear":
            raise InputError(
                f"The protocol {settings.protocol} labels whole images. For masks, use linear or segment."
            )
        return MaskProbe()
    if settings.protocol == "segment":
        raise InputError("The protocol segment needs masks, and this data has none. Give --masks.")
    if settings.protocol == "finetune" or settings.method == SUPERVISED:
        return Finetuning(
            settings.finetune, allowed(SHIFT_AND_FLIP), task == "multilabel", _is_balanced(session)
        )
    if settings.protocol == "linear" and settings.probe.trained:
        return TrainedProbe(
            settings.probe, allowed(CROP_AND_FLIP), task == "multilabel", settings.resize == "stretch"
        )
    return settings.protocol
