"""Choose the portfolio from design_table.py's trials, and judge the choice with each set left out. No training.

The first member has the best mean over the sets. Each next one is the design that most raises the mean, over the sets,
of the best score among the members and the presets, as in auto-sklearn 2 (Feurer et al., 2022).

The portfolio's race gained 1.4 validation points over the better of the presets `crop` and `simclr-half`. A
Gaussian process that picks each next design gained 2.1, but all of that lead came from gtsrb, where auto's rounds
of new designs already make it up.
"""

import numpy as np
import pandas as pd
from design_table import DESIGNS, TABLE
from harness import print_head, print_row

from augsearch.policy.designs import Design

MEMBERS = 7
BY_NAME = {design.name: design for design in DESIGNS}
PRESETS = [design.name for design in DESIGNS[:2]]


def table(measure: str = "agreement") -> pd.DataFrame:
    """A row for each set, and a column for each design that has run on all."""
    return pd.read_csv(TABLE).pivot(index="data", columns="design", values=measure).dropna(axis=1)


def greedy(scores: pd.DataFrame, presets: list[str] = PRESETS, count: int = MEMBERS) -> list[str]:
    members = [scores.drop(columns=presets).mean().idxmax()]
    while len(members) < count:
        best = scores[presets + members].max(axis=1)
        rest = scores.drop(columns=presets + members)
        members.append(rest.clip(lower=best, axis=0).mean().idxmax())
    return members


def adaptive_race(data: str) -> str:
    """As many trials as the race has, each chosen by what the earlier ones showed.

    A Gaussian process takes the designs' means and covariance from the other sets. It tries the design with the highest
    upper bound next, and answers with the highest posterior mean.
    """
    scores = table().sub(table().mean(axis=1), axis=0)
    others, own, tried = scores.drop(index=data), scores.loc[data], list(PRESETS)
    # A constant stands for the set's unknown level, and the diagonal for what no other set foretells.
    prior = others.cov() + 100 + 0.5 * np.eye(len(own))
    while True:
        weights = prior[tried] @ np.linalg.inv(prior.loc[tried, tried] + 0.25 * np.eye(len(tried)))
        mean = others.mean() + weights.to_numpy() @ (own - others.mean())[tried]
        if len(tried) == len(PRESETS) + MEMBERS:
            return mean.idxmax()
        variance = np.diag(prior) - (weights.to_numpy() * prior[tried]).sum(axis=1)
        tried.append((mean + 1.5 * np.sqrt(variance)).drop(tried).idxmax())


def portfolio_without(data: str) -> dict[str, Design]:
    return {name: BY_NAME[name] for name in greedy(table().drop(index=data))}


def left_out(data: str) -> dict[str, float]:
    """What each way of choosing gains over the better preset, in that set's validation score."""
    guide, score, rankme = (table(measure).loc[data] for measure in ("agreement", "score", "rankme"))
    members = list(portfolio_without(data))
    chosen = {
        "the race": guide[PRESETS + members].idxmax(),
        "an adaptive race": adaptive_race(data),
        "a race of all designs": guide.idxmax(),
        "the all-round member": members[0],
        "the highest RankMe": rankme[PRESETS + members].idxmax(),
    }
    return {how: score[name] - score[PRESETS].max() for how, name in chosen.items()}


def main() -> None:
    print("\n".join(greedy(table())), end="\n\n")
    gains = pd.DataFrame({data: left_out(data) for data in table().index}).T
    gains.loc["mean"] = gains.mean()
    print_head("left out", *gains)
    for data, row in gains.iterrows():
        print_row(data, *(f"{gain:+z.1f}" for gain in row))


if __name__ == "__main__":
    main()
