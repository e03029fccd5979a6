"""How well cheap or label-free measures rank policies, on the trials of trial_table.py.

Each is taken from a short trial's encoder, and stored in results/judges-NAME.csv. Spearman's correlation is with that
trial's probe and, in brackets, with the probe of a training four times as long on another seed, where there is one.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
import torch
from harness import RESULTS, open_context, open_runner, parser, print_head, print_row
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize, scale
from trial_table import LONG, SHORT, policy_of, stored, trial_of

from augsearch.augment.sampled import resize_batch, sample_views
from augsearch.policy.schema import preset
from augsearch.runs.folder import WEIGHTS
from augsearch.scoring.encoding import at_most, encode
from augsearch.scoring.label_free import rankme
from augsearch.scoring.lid import local_dimension
from augsearch.scoring.protocols import Scoring
from augsearch.scoring.rotation import TURNS, turned
from augsearch.strategies.gradient.frozen import neighbourhoods
from augsearch.training.monitor import Monitor

NAMES, ROWS, CHAINS = ("blood_cells", "m2cai16_tool", "cifar10_12k"), 40, ("crop", "simclr-half")
IMAGES, VIEWED_IMAGES, CLUSTERS = 2200, 512, 30
CPU = torch.device("cpu")


def lidar(views: torch.Tensor) -> float:
    """LiDAR (Thilak et al., 2024) of [views, images, D]: the effective rank of covariance between over within."""
    views = views.double()
    means = views.mean(dim=0)
    between, within = means.T.cov(), (views - means).flatten(0, 1).T.cov()
    whitening = torch.linalg.cholesky(
        within + 1e-4 * within.diagonal().mean() * torch.eye(len(within))
    ).inverse()
    ratios = torch.linalg.eigvalsh(whitening @ between @ whitening.T).clamp_min(0)
    return float(torch.special.entr(ratios / ratios.sum()).sum().exp())


def retrieval(first, second) -> float:
    """The mean reciprocal rank of each row's partner among all partners."""
    similarity = normalize(scale(np.asarray(first, float))) @ normalize(scale(np.asarray(second, float))).T
    return float(np.mean(1 / (similarity >= similarity.diagonal()[:, None]).sum(axis=1)))


def agreement(features, samples, targets=None) -> float:
    """As auto compares trials, by cross-validation."""
    samples = samples if targets is None else replace(samples, targets=targets.astype(np.int8))
    scoring = Scoring("linear", "accuracy", samples, None, "")
    return scoring.agreement(scoring.probed(lambda *_: features))


class Judges:
    def __init__(self, context, crop_and_half: list[bytes]) -> None:
        self.context, self.size = context, context.encoder.card.size
        self.samples, self.viewed = (at_most(context.development, count) for count in (IMAGES, VIEWED_IMAGES))
        self.images = torch.from_numpy(self.viewed.images(np.arange(len(self.viewed))))
        self.committee = [context.encoder.build(CPU, weights) for weights in crop_and_half]

    def plain(self, encoder):
        return encode(encoder, self.samples, self.size, CPU, Monitor(), "")

    @cached_property
    def clusters(self):
        joint = np.hstack([scale(self.plain(encoder).astype(float)) for encoder in self.committee])
        whitened = normalize(PCA(40, whiten=True, random_state=0).fit_transform(joint))
        return np.eye(CLUSTERS)[KMeans(CLUSTERS, random_state=0).fit_predict(whitened)]

    def rotation(self, encoder) -> float:
        turns = torch.arange(len(self.images)) % TURNS
        features = encoder(turned(resize_batch(self.images, self.size), turns)).numpy()
        return agreement(features, self.viewed, np.eye(TURNS)[turns])

    def next_frame(self, features) -> float:
        """The files of a video are named in order of time."""
        if (groups := self.samples.groups) is None:
            return np.nan
        videos = (features[groups == group] for group in np.unique(groups))
        return float(np.mean([retrieval(video[:-1:2], video[1::2]) for video in videos]))

    @torch.no_grad()
    def measures(self, weights: bytes, policy) -> dict[str, float]:
        encoder, among = self.context.encoder.build(CPU, weights), neighbourhoods(self.context, self.samples)
        features, found = self.plain(encoder), {}
        for count in (200, 50):
            rows = np.sort(np.random.default_rng(0).permutation(len(features))[:count])
            found[f"a probe on {count} labels"] = agreement(features[rows], self.samples.select(rows))
        found |= {
            "RankMe": rankme(features),
            "DDA's LID": float(
                among.dimensions(self.committee[0], policy, 16, 0, CPU, Monitor()).log().mean()
            ),
            "LID of the trained encoder": float(local_dimension(torch.from_numpy(features), 16).log().mean()),
            "rotation prediction": self.rotation(encoder),
            "nearness in time": self.next_frame(features),
            "predicting clusters of two presets' features": agreement(features, self.samples, self.clusters),
        }
        for chain in CHAINS:
            pair = sample_views(self.context.space.fitted(preset(chain)), self.images, self.size, (0,))
            views = torch.stack([encoder(view) for view in pair])
            found |= {f"LiDAR under `{chain}`": lidar(views), f"retrieval under `{chain}`": retrieval(*views)}
        return found


def measure(root, name: str, workers: int) -> pd.DataFrame:
    (_, context), table = open_context(root, name), stored(name)
    rows = [row for _, row in table.query(f"steps == {SHORT} and row < {ROWS}").iterrows()]
    presets = [row for _, row in table.query(f"steps == {LONG} and row < 2").iterrows()]
    with open_runner("trial-table", workers) as runner:
        crop, half, *weights = (
            r.file(WEIGHTS) for r in runner.run([trial_of(r, context) for r in presets + rows])
        )
    judges = Judges(context, [crop, half])
    return pd.DataFrame(
        {"row": row["row"]} | judges.measures(own, policy_of(row["start"], row["edits"], context.space))
        for row, own in zip(rows, weights, strict=True)
    )


def main() -> None:
    options, columns = parser(__doc__).parse_args(), []
    for name in NAMES:
        if not (path := RESULTS / f"judges-{name}.csv").exists():
            measure(options.data, name, options.workers).to_csv(path, index=False, float_format="%.4g")
        judges, table = pd.read_csv(path, index_col="row"), stored(name).set_index("row")
        same, long = (
            judges.corrwith(table[table.steps == n].score, method="spearman") for n in (SHORT, LONG)
        )
        columns.append(["" if np.isnan(a) else f"{a:.2f} ({b:.2f})" for a, b in zip(same, long, strict=True)])
    print_head("measure", *NAMES)
    for cells in zip(judges.columns, *columns, strict=True):
        print_row(*cells)


if __name__ == "__main__":
    main()
