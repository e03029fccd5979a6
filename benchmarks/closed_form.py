"""The closed form against the same frozen features, on test data, over five draws of the labels.

It resumes from results/closed-form.csv. Delete that file to measure afresh.
"""

import io
import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from harness import DOMAINS, RESULTS, open_context, open_runner, parser, print_head, print_row

from augsearch.data.few_labels import with_fewer_labels
from augsearch.experiment.budget import planned
from augsearch.experiment.closed_form_search import closed_form_search
from augsearch.experiment.references import DINOV2, RESNET
from augsearch.experiment.resolving import make_context
from augsearch.policy.schema import Policy
from augsearch.runs.folder import PREDICTIONS
from augsearch.scoring.encoding import at_most
from augsearch.scoring.frozen import FrozenEncoder
from augsearch.scoring.intervals import estimate_gain
from augsearch.training.monitor import Monitor
from augsearch.trials.context import MOST_CLOSED_FORM_STEPS
from augsearch.trials.encoding_first import Encode, Encoding
from augsearch.trials.trial import Trial

SCORES = RESULTS / "closed-form.csv"
SETS = {
    RESNET: ("blood_cells", "cifar10_12k", "pneumoniamnist", *DOMAINS),
    DINOV2: ("blood_cells", "ucmerced", "ham10000", "plankton"),
}
LABELS, DRAWS, SAMPLE, MOST_TEST_IMAGES = (100, 1000), 5, 2000, 1000
SETTINGS = {"method": "closed-form", "sample": SAMPLE, "auto.continued_steps": 0}
OTHER_ORIENTATIONS = [
    Policy(views=[{"stages": [[{"p": 1, "ops": [{"op": "rotate", "range": [angle] * 2}, *flip]}]]}])
    for angle, flip in itertools.product((0, 90, 180, -90), ([], [{"op": "flip_x"}]))
][1:]


def drawn(session, labels: int, draw: int):
    """A search's command and context, with about so many labels outside the test split."""
    fraction = min(labels / len(session.dataset.development.labelled()), 1)
    dataset = with_fewer_labels(session.dataset, fraction, draw)
    dataset = replace(dataset, test=at_most(dataset.test, MOST_TEST_IMAGES))
    session = replace(session, dataset=dataset, settings=session.settings.updated({"seed": draw}))
    command = closed_form_search(None, session, look=1)
    return command, planned(command, make_context(session, None), MOST_CLOSED_FORM_STEPS)


def frozen_rivals(context, scoring, runner, *, averages: bool) -> dict[str, np.ndarray]:
    """The predictions from the last layer alone, and from features averaged over the eight flips and turns."""
    encoder = FrozenEncoder(context.encoder, torch.device("cpu"), Monitor())
    inner = sum(context.encoder.card.layers.values())
    rivals = {"last layer": scoring.probed(lambda samples, _: encoder.of_images(samples)[:, inner:])}
    if not averages:
        return rivals
    matrix, bias = context.shown.space(encoder).adapter(None)
    needs = (
        Encoding(context.encoder, samples, policy)
        for samples in (scoring.fit, scoring.judged)
        for policy in OTHER_ORIENTATIONS
    )
    runner.run([Trial(Encode(each), context.fingerprint, "features", "turned", "", 0, 0) for each in needs])

    def averaged(samples, _):
        turned = (encoder.of_views(samples, policy, ()) for policy in OTHER_ORIENTATIONS)
        return np.mean([encoder.of_images(samples), *turned], axis=0) @ matrix.T + bias

    return rivals | {"averaged": scoring.probed(averaged)}


def measure(session, labels: int, runner, *, averages: bool) -> dict[str, float]:
    by_draw = []
    for draw in range(DRAWS):
        command, context = drawn(session, labels, draw)
        standings, scoring = command.train(context, runner)[1], command.scoring
        stored = (np.load(io.BytesIO(row[0].file(PREDICTIONS))) for row in standings.results[0])
        own = dict(zip(("found", "simclr", "frozen"), stored, strict=True))
        by_draw.append(own | frozen_rivals(context, scoring, runner, averages=averages))
    predictions = {name: np.stack([each[name] for each in by_draw]) for name in by_draw[0]}
    frozen = predictions.pop("frozen")
    gains = {
        name: estimate_gain(scoring.metric, scoring.targets, scoring.judged.groups, own, frozen)
        for name, own in predictions.items()
    }
    row = {"frozen": np.mean([scoring.score(each) for each in frozen])}
    row |= dict(zip(("low", "high"), gains["found"].interval, strict=True))
    return row | {name: gain.value for name, gain in gains.items()}


def stored() -> pd.DataFrame:
    return pd.read_csv(SCORES) if SCORES.exists() else pd.DataFrame(columns=["weights", "data", "labels"])


def print_tables() -> None:
    for (weights, labels), rows in stored().groupby(["weights", "labels"], sort=False):
        rivals = [name for name in ("simclr", "averaged", "last layer") if rows[name].notna().all()]
        print(f"\n{weights}, {labels:,} labels\n")
        print_head("data", "frozen", "found (95% interval)", *rivals)
        for _, row in rows.iterrows():
            found = f"{row.found:+.1f} ({row.low:+.1f} to {row.high:+.1f})"
            print_row(row.data, f"{row.frozen:.1f}", found, *(f"{row[name]:+.1f}" for name in rivals))
        print_row(
            "mean", f"{rows.frozen.mean():.1f}", *(f"{rows[n].mean():+.1f}" for n in ("found", *rivals))
        )


def main() -> None:
    options = parser(__doc__).parse_args()
    for labels, (weights, names) in itertools.product(LABELS, SETS.items()):
        for data in names:
            key = {"weights": weights, "data": data, "labels": labels}
            if (stored()[list(key)] == pd.Series(key)).all(axis=1).any():
                continue
            session, _ = open_context(options.data, data, init=weights, **SETTINGS)
            with open_runner(f"closed-form-{data}", options.workers) as runner:
                row = measure(session, labels, runner, averages=(weights, labels) == (RESNET, LABELS[0]))
            pd.DataFrame([*stored().to_dict("records"), key | row]).round(2).to_csv(SCORES, index=False)
    print_tables()


if __name__ == "__main__":
    main()
