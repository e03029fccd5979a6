"""Finished runs made up without training."""

import io
from itertools import count
from statistics import fmean

import numpy as np

from augsearch.analysis.history import read_history
from augsearch.policy.schema import Policy
from augsearch.runs.anonymity import hide_inputs
from augsearch.runs.folder import CURVES, RunFolder
from augsearch.runs.records import DataRecord, Result, Row, RunRecord, Trained, TrialRecord, Verdict
from augsearch.settings.loading import load_settings

_KEYS = count()
_TUNING = {"optimiser": "lars", "learning_rate": 0.7, "schedule": "cosine"}


def trial(operations, score, method="simclr", status="ok", **fields):
    """`operations` is a string of one-letter names, or genes."""
    genes = tuple((name, 0.5) for name in operations) if isinstance(operations, str) else operations
    fields = {"phase": "search", "name": "", "seed": 0, "steps": 1, "genes": genes} | fields
    return TrialRecord(key=f"t{next(_KEYS)}", method=method, status=status, score=score, **fields)


def stored_run(path, scores, generations=(), *, command="search", data=None, result=None, trials=(), **given):
    """`scores` maps each row's name to a score for each seed. A search's first row is the found policy.

    `data` and `result` replace fields of those records, and `trials` are added to the journal.
    """
    settings = load_settings(
        overrides={
            "strategy": "evolve" if generations else "dda",
            "size": [16, 16],
            "steps": 4,
            "encoder": "small",
        }
        | given
    )
    first_seed = 1000 * (settings.seed + 1) if command == "search" else settings.seed
    finals = {
        name: [
            trial(
                (),
                score,
                phase="final",
                name=name,
                seed=first_seed + index,
                losses=(2.0, 1.0),
                hyperparameters=_TUNING,
            )
            for index, score in enumerate(values)
        ]
        for name, values in scores.items()
    }
    first, *others = scores
    rows = [
        Row(
            policy=name,
            status="ok",
            trials=[each.key for each in finals[name]],
            scores=values,
            mean=fmean(values),
            interval=(fmean(values) - 1, fmean(values) + 1),
            gain=(gain := fmean(values) - fmean(scores[first])),
            gain_interval=(gain - 1, gain + 1),
        )
        for name, values in scores.items()
    ]
    verdict = None
    if command == "search":
        trained = Trained(encoder="small", size=(16, 16), steps=4)
        gain = -rows[1].gain
        verdict = Verdict(
            outcome="better",
            metric="accuracy",
            against=others[0],
            gain=gain,
            interval=(gain - 1, gain + 1),
            baselines=(),
            trained=trained,
            covers="seeds_and_groups",
        )
    searched = [each for generation in generations for each in generation]
    ending = Result(
        metric="accuracy",
        rows=rows,
        verdict=verdict,
        method=settings.method,
        fitness="accuracy",
        generations=[[each.key for each in generation] for generation in generations],
        finalists=[[searched[0].key]] if searched else [],
        policies={name: Policy.load("crop").model_dump(mode="json") for name in scores},
    )
    described = {
        "name": "cells",
        "source": {"data": "cells"},
        "fingerprint": "f",
        "task": "multiclass",
        "channels": 3,
        "scale": (0, 255),
        "class_names": ("a", "b"),
        "images": {"train": 8, "validation": 2, "test": 4},
        "groups": {},
        "group_noun": "groups",
    }
    record = RunRecord(
        command=command,
        given={key: value for key, value in settings.given().items() if key in given},
        inputs={"policies": []},
        settings=settings.model_dump(mode="json"),
        data=DataRecord(**described | (data or {})),
        versions={},
        result=Result(**dict(ending) | (result or {})),
    )
    # The data stands as it is given, like that of a published set.
    record = hide_inputs(record)[0].model_copy(update={"data": record.data})
    folder = RunFolder(path)
    with folder.locked():
        lines = (
            each.model_dump_json() + "\n" for group in (searched, trials, *finals.values()) for each in group
        )
        folder.journal_path.write_text("".join(lines), encoding="utf-8")
        folder.record_path.write_text(record.model_dump_json(), encoding="utf-8")
    return read_history(folder, record)


def climbed_run(path, scores, ended, **given):
    """A gradient search of two steps, from even chances to `ended`: [stages, (nothing, blur, grey)]."""
    ascent = trial((), None, files=(CURVES,))
    history = stored_run(
        path, scores, result={"finalists": [[ascent.key]], "fitness": "lid"}, trials=[ascent], **given
    )
    log = io.BytesIO()
    np.savez(
        log,
        operations=["blur", "grey"],
        lid=[4.0, 5.0],
        spread=[1.0, 1.0],
        probabilities=[np.full_like(ended, 1 / 3, float), ended],
        ranges=np.broadcast_to([0.02, 0.01], (2, len(ended), 2, 2)),
    )
    history.folder.save_checkpoint(ascent.key, CURVES, log.getvalue())
    return history
