import gc
import multiprocessing
import os
import signal
import sys
import time
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
import torch

from augsearch import InputError
from augsearch.policy.rewrites import with_origin
from augsearch.runs.folder import RunFolder
from augsearch.settings.loading import load_settings
from augsearch.settings.plan import CPU
from augsearch.trials.encoding_first import EncodingFirst, ready_to_run
from augsearch.trials.executors.base import InlineExecutor, run_all
from augsearch.trials.executors.processes import ProcessExecutor
from augsearch.trials.rehearsal import Rehearsal
from augsearch.trials.runner import Runner, job_for
from augsearch.trials.trial import Outcome, Trial

SETTINGS = load_settings(overrides={"device": "cpu", "threads": 1, "checkpoint_every": 1e-9})


def scripted(log, name, *attempts):
    """A trial that checkpoints, then does what `attempts` says for this attempt, or else succeeds."""

    @dataclass(frozen=True)
    class Scripted:
        kind = "scripted"
        log: Path

        def identity(self):
            return {"name": name}

        def work(self):
            return []

        def run(self, device, monitor):
            attempt = monitor.restore("stage") or 0
            with self.log.open("a") as file:
                file.write(name)
            monitor.stepped("stage", 1, 2, lambda: attempt + 1)
            match attempts[attempt : attempt + 1]:
                case ["die"]:
                    os.kill(os.getpid(), signal.SIGKILL)
                case ["hang"]:
                    time.sleep(600)
                case ["refuse"]:
                    raise InputError("as the user should see it")
            return Outcome(score=attempt, files={"note": name.encode()})

    return Trial(Scripted(log), "data", "search", name, "simclr", 0, 0)


def test_known_trials_cost_nothing_and_results_come_in_the_order_asked(tmp_path):
    log, folder = tmp_path / "log", RunFolder(tmp_path)
    a, b, c = (scripted(log, name) for name in "abc")
    Runner(folder, InlineExecutor(), SETTINGS, CPU).run([b, a, b])
    results = Runner(folder, InlineExecutor(), SETTINGS, CPU).run([c, a, b])
    assert [result.file("note") for result in results] == [b"c", b"a", b"b"]
    assert log.read_text() == "bac"


def test_a_trial_whose_file_was_deleted_runs_again(tmp_path):
    log, folder = tmp_path / "log", RunFolder(tmp_path)
    trial = scripted(log, "a")
    Runner(folder, InlineExecutor(), SETTINGS, CPU).run([trial])
    folder.checkpoint_path(trial.key, "note").unlink()
    assert Runner(folder, InlineExecutor(), SETTINGS, CPU).run([trial])[0].file("note") == b"a"


def test_a_lost_trial_resumes_once_and_is_then_marked_failed(tmp_path):
    log, folder = tmp_path / "log", RunFolder(tmp_path)
    trials = [scripted(log, "a", "die"), scripted(log, "b", "hang", "die"), scripted(log, "c")]
    with closing(ProcessExecutor(2, hang_timeout=2)) as executor:
        runner = Runner(folder, executor, SETTINGS, CPU)
        records = [result.record for result in runner.run(trials)]
        with pytest.raises(InputError, match=r"^as the user should see it$"):
            runner.run([scripted(log, "d", "refuse")])
    assert [(record.status, record.score) for record in records] == [("ok", 1), ("failed", None), ("ok", 0)]
    assert len(folder.journal_path.read_text().splitlines()) == 3


def test_workers_that_started_early_take_the_jobs_and_are_ready_to_train():
    @dataclass(frozen=True)
    class Asking:
        def run(self, device, monitor):
            from augsearch.augment.kernels.steps import make_views

            is_ready = "torch._dynamo" in sys.modules and make_views.signatures and gc.isenabled()
            return Outcome(score=os.getpid(), message="ready" if is_ready else "")

    with closing(ProcessExecutor(1, hang_timeout=60)) as executor:
        before = set(multiprocessing.active_children())
        executor.start_workers(most=3, threads=1)
        (worker,) = set(multiprocessing.active_children()) - before
        (outcome,) = run_all(executor, [job_for("a", Asking(), SETTINGS, CPU)])
    assert (outcome.score, outcome.message) == (worker.pid, "ready")


def test_idle_workers_may_encode_what_a_frozen_encoder_will_need_but_not_fit_it(context_for):
    context = context_for(steps=2)
    training = context.validation_trial(context.space.base, "simclr", 2, 0, "final", "trained")
    frozen = context.training_trial(context.closed_form(context.space.base, 0, context.scoring), "final", "")
    rehearsal = Rehearsal(context.space.base)
    EncodingFirst(rehearsal.run)([frozen, training])
    encodings, _ = rehearsal.rounds

    assert [each.key for each in ready_to_run([frozen, training])] == [
        each.key for each in (training, *encodings)
    ]


def test_the_key_holds_what_decides_the_result_and_nothing_else(context_for):
    def key(context, policy=None, method="simclr", steps=5, seed=0, name="a"):
        return context.validation_trial(policy or context.space.base, method, steps, seed, "search", name).key

    context = context_for()
    same = [
        key(context, name="b"),
        key(context, with_origin(context.space.base, note="hello")),
        key(context_for(budget="1h", hang_timeout=5, inline=True)),
    ]
    assert set(same) == {key(context)}
    different = [
        key(context),
        key(context, method="byol"),
        key(context, steps=6),
        key(context, seed=1),
        key(replace(context, fingerprint="other")),
        *(key(context_for(**{name: value})) for name, value in CHANGES.items()),
    ]
    assert len(set(different)) == len(different)


CHANGES = {
    "exclude": "flip_x",
    "size": 12,
    "temperature": 0.3,
    "protocol": "knn",
    "metric": "auroc",
    "batch_size": 8,
}


class Constant(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.level = torch.nn.Parameter(torch.ones(8))

    def forward(self, images):
        return self.level + 1e-7 * images.flatten(1)[:, :8]


@pytest.mark.parametrize(
    ("options", "status"),
    [({"own": Constant}, "collapsed"), ({"optimiser": "sgd", "learning_rate": 1e30}, "nan")],
)
def test_collapse_and_nan_are_results(context_for, tmp_path, options, status):
    context = context_for(**options)
    trial = context.validation_trial(context.space.base, "simclr", 12, 0, "search", "doomed")
    Runner(RunFolder(tmp_path), InlineExecutor(), SETTINGS, CPU).run([trial])
    assert RunFolder(tmp_path).trials()[trial.key].status == status
