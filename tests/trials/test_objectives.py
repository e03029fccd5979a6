"""An objective with no pretraining and no gradient goes through the runner and the journal."""

import io
from contextlib import closing
from dataclasses import dataclass
from multiprocessing.connection import Connection

import numpy as np
import pytest
from sklearn.neighbors import NearestCentroid

from augsearch.encoders.weights import StartingWeights
from augsearch.runs.folder import PREDICTIONS, WEIGHTS, RunFolder
from augsearch.scoring.protocols import Scoring
from augsearch.settings.plan import CPU
from augsearch.trials.executors.base import InlineExecutor
from augsearch.trials.executors.processes import ProcessExecutor
from augsearch.trials.objectives import Fitted, Objective
from augsearch.trials.runner import Runner
from augsearch.trials.trial import Outcome, Trial


def pixels(samples):
    return samples.pixels.take(samples.rows).reshape(len(samples), -1).astype(np.float32)


@dataclass(frozen=True)
class ClassMeans(Objective):
    kind = "ClassMeans"

    scoring: Scoring
    keep_weights: bool = True
    keep_predictions: bool = True

    def identity(self):
        return {"scoring": self.scoring.identity()}

    def work(self):
        return []

    def trial(self, data, phase, name):
        return Trial(self, data, phase, name, "class means", 0, 0)

    def fit(self, device, monitor):
        known = self.scoring.fit
        means = np.stack([pixels(known)[members == 1].mean(axis=0) for members in known.targets.T])
        return Fitted(
            Outcome(measures={"classes": len(means)}),
            means.tobytes,
            lambda scoring: -np.linalg.norm(pixels(scoring.judged)[:, None] - means, axis=2),
        )


def test_a_closed_form_fit_is_scored_journalled_and_replayed(context_for, tmp_path, monkeypatch):
    context = context_for()
    fit, judged = context.train, context.validation
    task = ClassMeans(Scoring("linear", "accuracy", fit, judged, "validation"))
    trial = context.training_trial(task, "search", "means")
    Runner(RunFolder(tmp_path), InlineExecutor(), context.settings, CPU).run([trial])
    monkeypatch.delattr(ClassMeans, "fit")
    (result,) = Runner(RunFolder(tmp_path), InlineExecutor(), context.settings, CPU).run([trial])

    theirs = NearestCentroid().fit(pixels(fit), fit.targets.argmax(axis=1))
    assert result.record.score == pytest.approx(
        100 * theirs.score(pixels(judged), judged.targets.argmax(axis=1))
    )
    assert (result.record.method, result.record.measures["classes"]) == ("class means", 2)
    assert np.array_equal(
        np.load(io.BytesIO(result.file(PREDICTIONS))).argmax(axis=1), theirs.predict(pixels(judged))
    )
    assert np.allclose(np.frombuffer(result.file(WEIGHTS), np.float32), theirs.centroids_.ravel())


def test_starting_weights_travel_to_a_worker_only_when_they_change(context_for, tmp_path, monkeypatch):
    @dataclass(frozen=True)
    class FirstByte:
        kind = "FirstByte"
        number: int
        weights: StartingWeights | None

        def identity(self):
            return {"number": self.number}

        def work(self):
            return []

        def run(self, device, monitor):
            return Outcome(score=self.weights.content[0] if self.weights else 0)

    sizes, send = [], Connection._send_bytes
    monkeypatch.setattr(
        Connection, "_send_bytes", lambda self, data: (sizes.append(len(data)), send(self, data))
    )
    bytes_wanted = [1, 1, 0, 1, 2, 1]
    weights = [StartingWeights.of(bytes([byte]) * 10**6) if byte else None for byte in bytes_wanted]
    trials = [Trial(FirstByte(n, each), "data", "search", "", "", 0, 0) for n, each in enumerate(weights)]
    with closing(ProcessExecutor(1, hang_timeout=60)) as executor:
        results = Runner(RunFolder(tmp_path), executor, context_for().settings, CPU).run(trials)
    assert [result.record.score for result in results] == bytes_wanted
    assert [size // 10**6 for size in sizes] == [1, 0, 0, 0, 1, 1]
