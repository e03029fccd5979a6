"""Which label-free score ranks policies as labels do: RankMe, or a published encoder's neighbours or clusters.

It trains the small encoder from scratch, scores on validation data, and resumes from results/label-free.csv.
"""

import numpy as np
import pandas as pd
import torch
from closed_form import SETTINGS
from harness import DOMAINS, RESULTS, open_context, parser, print_head, print_row
from sklearn.cluster import KMeans
from sklearn.neighbors import kneighbors_graph

from augsearch.experiment.references import RESNET
from augsearch.methods.closed_form import FeatureSpace
from augsearch.policy.portfolio import PORTFOLIO
from augsearch.policy.schema import preset
from augsearch.scoring.encoding import encode
from augsearch.scoring.frozen import FrozenEncoder
from augsearch.scoring.label_free import rankme
from augsearch.scoring.probes import cross_validated_at_one_strength
from augsearch.training.monitor import Monitor

SCORES, SETS = RESULTS / "label-free.csv", ("blood_cells", "cifar10_12k", "pneumoniamnist", *DOMAINS)
PAIRS, STEPS, NEIGHBOURS, CLUSTERS = ("crop", "simclr-half"), 200, 10, 20
MEASURES, CPU = ("rankme", "neighbours", "clusters"), torch.device("cpu")


def neighbours(features: np.ndarray):
    return kneighbors_graph(FeatureSpace.of(features, ()).standardised(features), NEIGHBOURS, metric="cosine")


def scores_on(root, data: str) -> list[dict]:
    frozen = open_context(root, data, init=RESNET, **SETTINGS)[1]
    published = FrozenEncoder(frozen.encoder, CPU, Monitor()).of_images(frozen.development.labelled())
    published = FeatureSpace.of(published, frozen.encoder.card.layers.values()).standardised(published)
    clusters = np.eye(CLUSTERS, dtype=np.int8)[KMeans(CLUSTERS, random_state=0).fit_predict(published)]
    session, context = open_context(root, data, sample=SETTINGS["sample"])
    samples, near, rows = context.development.labelled(), neighbours(published), []
    assert np.array_equal(samples.rows, frozen.development.labelled().rows)
    for name in (*PAIRS, *PORTFOLIO):
        training = context.pretraining(session.fitted(preset(name)), "simclr", STEPS, seed=0)
        features = encode(training.run(CPU, Monitor())[0], samples, session.size, CPU, Monitor(), "")
        guessed = cross_validated_at_one_strength(features, clusters, None, balanced=True)
        scoring = context.steadied().scoring
        labelled = scoring.probed(lambda some, _, own=features: own[samples.rows.searchsorted(some.rows)])
        rows.append(
            {
                "data": data,
                "policy": name,
                "score": scoring.score(labelled),
                "rankme": rankme(features[:512]),
                "neighbours": 100 * neighbours(features).multiply(near).sum() / near.sum(),
                "clusters": 100
                * np.mean([np.corrcoef(a, b)[0, 1] for a, b in zip(guessed.T, clusters.T, strict=True)]),
            }
        )
    return rows


def main() -> None:
    options = parser(__doc__).parse_args()
    table = pd.read_csv(SCORES) if SCORES.exists() else pd.DataFrame(columns=["data"])
    for data in (each for each in SETS if each not in set(table.data)):
        table = pd.DataFrame([*table.to_dict("records"), *scores_on(options.data, data)]).round(2)
        table.to_csv(SCORES, index=False)
    sets = [own.set_index("policy") for _, own in table.groupby("data")]
    all_round = np.array([own.score[next(iter(PORTFOLIO))] for own in sets])
    print_head(
        "chosen by",
        "rank correlation with the labels' score",
        "gain over the all-round member ± SE",
        "sets gained, lost",
    )
    for measure in MEASURES:
        gains = pd.Series([own.score[own[measure].idxmax()] for own in sets] - all_round)
        agrees = np.mean([own.score.corr(own[measure], "spearman") for own in sets])
        print_row(
            measure,
            f"{agrees:.2f}",
            f"{gains.mean():+.1f} ± {gains.sem():.1f}",
            f"{sum(gains > 0)}, {sum(gains < 0)}",
        )


if __name__ == "__main__":
    main()
