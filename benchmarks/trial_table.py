"""A table of stored trials on validation data, against which a search or a label-free measure is tried in seconds.

Each row is a preset with a few random edits, trained briefly, and for some rows also four times as long. It holds the
probe's score with all labels and with 200, and each label-free measure. Rows go to results/trials-NAME.csv as
they finish, and the command goes on from there.
"""

import json
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from harness import DATA_SETS, open_bench, open_runner, parser

from augsearch.augment.sampled import resize_batch, sample_views
from augsearch.policy.schema import preset
from augsearch.scoring.features import at_most, encode
from augsearch.scoring.invariance import lidar, retrieval
from augsearch.scoring.label_free import geometric_lid, rankme
from augsearch.scoring.ridge import fit_ridge
from augsearch.scoring.rotation import TURNS, turned
from augsearch.strategies.edits import CROP, Edit, edited, possible_edits
from augsearch.trials.trial import Outcome, Trial

RESULTS = Path(__file__).with_name("results")
PRESETS = ("crop", "simclr-half", "simclr", "trivial")
SHORT, LONG, FEW_LABELS = 150, 600, 200
MEASURED_IMAGES, CHAIN_VIEWS, ROWS_AT_ONCE = 512, 3, 4


@dataclass(frozen=True)
class Measure:
    training: object
    scorings: dict
    chains: dict

    def identity(self) -> dict:
        return self.training.identity()

    def work(self) -> list:
        return []

    def run(self, device, monitor) -> Outcome:
        encoder, _ = self.training.run(device, monitor)
        size, measures = self.training.encoder.card.size, {}
        for name, scoring in self.scorings.items():
            predictions = scoring.predictions(encoder, size, 0, device, monitor)
            measures |= {
                f"score{name}": scoring.score(predictions),
                f"agreement{name}": scoring.agreement(predictions),
            }
        samples = at_most(self.training.samples, MEASURED_IMAGES)
        images, features = (
            torch.from_numpy(samples.images(np.arange(len(samples)))),
            encode(encoder, samples, size, device, monitor, ""),
        )
        measures |= {"rankme": rankme(features), "lid": geometric_lid(features)}
        with torch.no_grad():
            for name, chain in self.chains.items():
                views = [view for draw in range(2) for view in sample_views(chain, images, size, (draw,))]
                encoded = torch.stack([encoder(view) for view in views[:CHAIN_VIEWS]])
                measures |= {f"lidar {name}": lidar(encoded), f"retrieval {name}": retrieval(*encoded[:2])}
            turns = torch.arange(2 * len(images)) * 7 // 3 % TURNS
            rotated = encoder(turned(resize_batch(images, size).repeat_interleave(2, 0), turns)).numpy()
        fit = len(turns) * 2 // 3
        guessed = (
            fit_ridge(rotated[:fit], np.eye(TURNS)[turns[:fit]], None).predict(rotated[fit:]).argmax(axis=1)
        )
        return Outcome(measures=measures | {"rotation": 100 * float(np.mean(guessed == turns[fit:].numpy()))})


def row_of(index: int, space) -> tuple[str, list[Edit]]:
    """The presets, then edits of the two mild ones. The crop changes in half of the rows."""
    if index < len(PRESETS):
        return PRESETS[index], []
    rng, options = np.random.default_rng(index), possible_edits(space)
    names = [*rng.choice(space.names, rng.integers(1, 5), replace=False), *[CROP] * int(rng.random() < 0.5)]
    mild = {
        name: [edit for edit in options[name] if name == CROP or edit.strength < 1 or len(options[name]) < 4]
        for name in names
    }
    return PRESETS[index % 3 == 0], [mild[name][rng.integers(len(mild[name]))] for name in names]


def policy_of(start: str, edits: str, space):
    return edited(space.fitted(preset(start)), [Edit(*edit) for edit in json.loads(edits)], space)


def stored(name: str) -> pd.DataFrame:
    path = RESULTS / f"trials-{name}.csv"
    return pd.read_csv(path) if path.exists() else pd.DataFrame(columns=["row", "steps"])


def extend(root: Path, name: str, runner, short: int, long: int) -> None:
    _, bench = open_bench(root, name, **{"dda.encoder_steps": LONG})
    _, few = open_bench(root, name, label_fraction=FEW_LABELS / len(bench.development.labelled()))
    chains = {chain: bench.space.fitted(preset(chain)) for chain in ("crop", "simclr-half")}
    table, frozen = stored(name), bench.frozen(runner.run)
    wanted = [
        (row, steps)
        for row in range(max(short, long))
        for steps, rows in ((SHORT, short), (LONG, long))
        if row < rows
    ]
    missing = [pair for pair in wanted if pair not in set(zip(table.row, table.steps, strict=True))]
    for first in range(0, len(missing), ROWS_AT_ONCE):
        rows, trials = [], []
        for row, steps in missing[first : first + ROWS_AT_ONCE]:
            start, edits = row_of(row, bench.space)
            rows.append(
                {"row": row, "steps": steps, "start": start, "edits": json.dumps(list(map(astuple, edits)))}
            )
            policy = policy_of(start, rows[-1]["edits"], bench.space)
            # The long trainings have a seed of their own, or the short ones would share their luck.
            training = bench.pretraining(policy, "simclr", steps, seed=int(steps == LONG))
            task = Measure(training, {"": bench.scoring, f" {FEW_LABELS}": few.scoring}, chains)
            trials.append(Trial(task, bench.fingerprint, "search", start, "simclr", 0, steps))
            trials.append(bench.lid_trial(frozen, policy, 10, 0, "check", start))
        records = [result.record for result in runner.run(trials)]
        for row, trained, sampled in zip(rows, records[::2], records[1::2], strict=True):
            row |= trained.measures | {"sampled lid": sampled.score}
        table = pd.concat([table, pd.DataFrame(rows)]) if len(table) else pd.DataFrame(rows)
        table.round(3).to_csv(RESULTS / f"trials-{name}.csv", index=False)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--names", nargs="+", choices=DATA_SETS, default=list(DATA_SETS))
    arguments.add_argument("--short", type=int, default=80, help="rows that are trained briefly")
    arguments.add_argument("--long", type=int, default=20, help="rows that are trained for long")
    options = arguments.parse_args()
    with open_runner("trial-table", options.workers) as runner:
        for name in options.names:
            extend(options.data, name, runner, options.short, options.long)


if __name__ == "__main__":
    main()
