"""Designs for auto's climb, tried in seconds on models of the stored table of trial_table.py. No training.

Each figure is the true gain in agreement over the best preset, as mean ± standard error over the models. A smooth
model is a kernel regression on four fifths of the table, which can rise above every stored trial. A forest cannot.
"""

import argparse
import statistics

import numpy as np
import optuna
from harness import print_head, print_row
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import BayesianRidge
from trial_table import PRESETS, SHORT, policy_of, stored

from augsearch.policy.schema import preset
from augsearch.policy.space import build_space
from augsearch.strategies.auto.mutations import Mutation, edited, possible_mutations, profile
from augsearch.strategies.auto.surrogate import fit_surrogate
from augsearch.strategies.auto.thompson import START_ROUNDS, Candidate, ThompsonSampler

SPACE = build_space(standard=preset("simclr"), channels=3, grey=False, size=(32, 32), exclude=(), bounds={})
STARTS, EDITS, WIDTH = {name: SPACE.fitted(preset(name)) for name in PRESETS}, possible_mutations(SPACE), 8
# Between trials of one seed whose policies hardly differ.
NOISE = {"blood_cells": 0.4, "cifar10_12k": 0.3, "m2cai16_tool": 1.5}


class World:
    def __init__(self, name: str, kind: str, seed: int) -> None:
        self.rng, self.noise = np.random.default_rng(seed), NOISE[name]
        table = stored(name).query(f"steps == {SHORT}")
        rows = [profile(policy_of(row.start, row.edits, SPACE), SPACE) for row in table.itertuples()]
        self.effects = fit_surrogate(rows, table.agreement.to_numpy(), [0] * len(rows), [1] * len(rows))
        vectors = np.stack([self.effects.vector(row) for row in rows])
        if kind == "smooth":
            waves = RBFSampler(gamma=0.04, n_components=300, random_state=seed).fit(vectors)
            kept = self.rng.permutation(len(table))[: len(table) * 4 // 5]
            fit = BayesianRidge().fit(waves.transform(vectors[kept]), table.agreement.iloc[kept])
            self.model = lambda x: waves.transform(x[None])[0] @ fit.coef_
        else:
            forest = ExtraTreesRegressor(20, max_features=0.5, random_state=seed)
            trees = forest.fit(vectors, table.agreement).estimators_
            self.model = lambda x: np.mean([t.tree_.predict(x[None].astype(np.float32)) for t in trees])

    def truth(self, candidate: Candidate) -> float:
        policy = edited(STARTS[candidate.start], candidate.edits, SPACE)
        return float(self.model(self.effects.vector(profile(policy, SPACE))))

    def round(self, candidates: list[Candidate]) -> list[float]:
        luck = self.rng.normal(0, self.noise, 1 + len(candidates))
        return [self.truth(each) + luck[0] + own for each, own in zip(candidates, luck[1:], strict=True)]

    def winner(self, candidates: list[Candidate], seeds: int = 1) -> Candidate:
        return candidates[np.sum([self.round(candidates) for _ in range(seeds)], axis=0).argmax()]


def with_edit(candidate: Candidate, edit: Mutation) -> Candidate:
    return Candidate(candidate.start, frozenset({edit, *(e for e in candidate.edits if e.name != edit.name)}))


def one_at_a_time(world: World, rounds: int) -> Candidate:
    """Each round tries single edits beside the best policy so far, and keeps its winner."""
    best = world.winner(list(map(Candidate, STARTS)), seeds=2)
    every = [edit for edits in EDITS.values() for edit in edits]
    for _ in range(rounds):
        others = [with_edit(best, every[index]) for index in world.rng.choice(len(every), WIDTH - 1)]
        best = world.winner([best, *others])
    return best


def tpe(world: World, rounds: int) -> Candidate:
    """Optuna's default sampler. It starts from the presets, and half of each operation's choices leave it alone."""

    def candidate(trial) -> Candidate:
        picks = {name: trial.suggest_int(name, -len(edits), len(edits) - 1) for name, edits in EDITS.items()}
        edits = frozenset(EDITS[name][pick] for name, pick in picks.items() if pick >= 0)
        return Candidate(trial.suggest_categorical("start", PRESETS), edits)

    sampler = optuna.samplers.TPESampler(seed=int(world.rng.integers(2**31)))
    study = optuna.create_study(direction="maximize", sampler=sampler)
    for name in PRESETS * 2:
        study.enqueue_trial({"start": name} | {name: -len(edits) // 2 for name, edits in EDITS.items()})
    study.optimize(
        lambda trial: world.truth(candidate(trial)) + world.rng.normal(0, world.noise),
        n_trials=2 * len(PRESETS) + rounds * WIDTH,
    )
    return candidate(study.best_trial)


def regression(world: World, rounds: int) -> Candidate:
    climb = ThompsonSampler(SPACE, STARTS, int(world.rng.integers(2**31)))
    climb.run(lambda _, candidates: world.round(candidates), [SHORT] * (START_ROUNDS + rounds), WIDTH)
    return climb.finalists()[0]


def gain(design, rounds: int, name: str, kind: str, seed: int) -> float:
    world = World(name, kind, seed)
    return world.truth(design(world, rounds)) - max(world.truth(Candidate(start)) for start in STARTS)


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--models", type=int, default=8, help="of each kind, for each data set")
    arguments.add_argument("--rounds", type=int, nargs="+", default=[3, 11, 30])
    options, kinds = arguments.parse_args(), ("smooth", "forest")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    print_head("design", *(f"{kind}, {rounds * WIDTH} trials" for kind in kinds for rounds in options.rounds))
    for design in (one_at_a_time, tpe, regression):
        cells = []
        for kind, rounds in ((kind, rounds) for kind in kinds for rounds in options.rounds):
            gains = [
                statistics.mean(gain(design, rounds, name, kind, seed) for name in NOISE)
                for seed in range(options.models)
            ]
            cells.append(f"{statistics.mean(gains):+.1f} ± {statistics.stdev(gains) / len(gains) ** 0.5:.1f}")
        print_row(design.__name__, *cells)


if __name__ == "__main__":
    main()
