"""Look for a few mutations to a known policy, guided by what all trials so far say of each operation.

Every trial initial from a known policy again. Mutations that pile up from round to round stand in for each other, which
a sum of effects cannot see, and on a plateau they wander into policies that only short trials like.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from augsearch.policy.operations import operations
from augsearch.policy.schema import Policy
from augsearch.policy.space import SearchSpace
from augsearch.strategies.auto.mutations import CROP, Mutation, mutated, possible_mutations, profile
from augsearch.strategies.auto.surrogate import Floats, Surrogate, fit_surrogate

_UNPROVEN_MUTATIONS_IN_A_TRIAL, _MOST_MUTATIONS = 3, 7
# How many standard deviations a mutation's effect must lie above nothing.
_PROVEN, _WORTH_KEEPING = 2.0, 0.7
# How far a mutation may reach past the parent or a kept mutation, in stretches of strength.
_STRIDE = 2.05
# Scores this far below a round's median, in its robust standard deviations, count less and less.
_BEND = 1.5
# The effect of an operation that its record calls minor is expected to be this much smaller.
_MINOR = {record.name: 0.4 for record in operations() if record.minor}
INITIAL_ROUNDS = 2


@dataclass(frozen=True)
class Candidate:
    parent: str
    """The name of the initial candidate that it mutates."""
    mutations: frozenset[Mutation] = frozenset()

    @property
    def name(self) -> str:
        return ", ".join([self.parent, *(mutation.words for mutation in sorted(self.mutations))])


Evaluate = Callable[[int, int, list[Candidate]], list[float | None]]
"""From a round's number, length and candidates to their scores; None for one that did not end well."""


class ThompsonSampler:
    _surrogate: Surrogate

    def __init__(self, space: SearchSpace, initial: Mapping[str, Policy], seed: int) -> None:
        self.space, self.initial, self._rng = space, initial, np.random.default_rng(seed)
        self._mutations = [
            mutation for mutations in possible_mutations(space).values() for mutation in mutations
        ]
        self._profiles = {name: profile(policy, space) for name, policy in initial.items()}
        self._blocks = {
            mutation: profile(mutated(space.base, [mutation], space), space)[mutation.name]
            for mutation in self._mutations
        }
        self._tried: list[Candidate] = []
        self._scores: list[float] = []
        self._rounds: list[int] = []
        self._lengths: list[int] = []

    def policy(self, candidate: Candidate) -> Policy:
        return mutated(self.initial[candidate.parent], candidate.mutations, self.space)

    def run(self, evaluate: Evaluate, lengths: Sequence[int], width: int) -> None:
        """One more round for each of `lengths`. The first try the initial candidates, and later ones mutate them."""
        for number, length in enumerate(lengths, start=len(set(self._rounds))):
            candidates = (
                list(map(Candidate, self.initial)) if number < INITIAL_ROUNDS else self._proposed(width)
            )
            self._learn(number, length, candidates, evaluate(number, length, candidates))

    def expected(self, candidate: Candidate) -> float:
        return float(self._vector(candidate) @ self._surrogate.weights)

    def ranked_initial(self) -> list[Candidate]:
        return sorted(map(Candidate, self.initial), key=self.expected, reverse=True)

    def finalists(self) -> list[Candidate]:
        """The best parent with the favoured mutations, and with the surer half of them."""
        parent = self.ranked_initial()[0].parent
        kept = self._mutations_worth(parent, _WORTH_KEEPING)
        return [Candidate(parent, frozenset(each)) for each in (kept, kept[: (len(kept) + 1) // 2])]

    def _mutations_worth(self, parent: str, caution: float) -> list[Mutation]:
        """Among those that were tried, the surest gain first."""
        changes, tried = (
            self._changes(parent),
            {mutation for each in self._tried for mutation in each.mutations},
        )
        least = changes @ self._surrogate.weights - caution * self._surrogate.doubt(changes)
        return self._ranked(
            np.where([mutation in tried for mutation in self._mutations], least, 0), above=1e-9
        )

    def _proposed(self, width: int) -> list[Candidate]:
        """Thompson sampling: each trial makes the mutations that are best under one plausible set of effects."""
        changes = {name: self._changes(name) for name in self.initial}
        kept = {name: self._mutations_worth(name, _WORTH_KEEPING) for name in self.initial}
        plain = np.stack([self._vector(Candidate(name)) for name in self.initial])
        is_crop, proposed = np.array([mutation.name == CROP for mutation in self._mutations]), []
        for _ in range(width):
            weights = self._surrogate.drawn(self._rng)
            parent = list(self.initial)[int(np.argmax(plain @ weights))]
            is_near = np.array(
                [self._is_near(mutation, parent, kept[parent]) for mutation in self._mutations]
            )
            gains = np.where(is_near, changes[parent] @ weights, -np.inf)
            # The crop matters on all data, so it is tuned in every trial and does not wait for its turn.
            crop = self._ranked(np.where(is_crop, gains, -np.inf), above=0)
            others = self._ranked(np.where(is_crop, -np.inf, gains), above=-np.inf)
            proven = sum(mutation.name != CROP for mutation in self._mutations_worth(parent, _PROVEN))
            proposed.append(
                Candidate(parent, frozenset(crop + others[: _UNPROVEN_MUTATIONS_IN_A_TRIAL + proven]))
            )
        return list(dict.fromkeys(proposed))

    def _ranked(self, gains: Floats, above: float) -> list[Mutation]:
        """Each operation's best mutation, best first."""
        best: dict[str, Mutation] = {}
        for index in np.argsort(-gains, kind="stable"):
            if gains[index] > above:
                best.setdefault(self._mutations[index].name, self._mutations[index])
        return list(best.values())[:_MOST_MUTATIONS]

    def _is_near(self, mutation: Mutation, parent: str, kept: Sequence[Mutation]) -> bool:
        origins = [
            self._profiles[parent][mutation.name],
            *(self._blocks[e] for e in kept if e.name == mutation.name),
        ]
        distances = np.abs(self._blocks[mutation] - origins).sum(axis=1)
        return bool(distances[0] > 1e-3 and distances.min() <= _STRIDE)

    def _learn(
        self, number: int, length: int, candidates: list[Candidate], scores: list[float | None]
    ) -> None:
        """A ruinous mutation must not drown small effects, so low scores are bent. A failure counts as the lowest."""
        ended = np.array([score for score in scores if score is not None] or [0.0])
        values = np.array([ended.min() - ended.std() if score is None else score for score in scores])
        middle = np.median(values)
        knee = _BEND * 1.48 * np.median(np.abs(values - middle)) or 1.0
        self._scores += np.where(
            values < middle, middle - knee * np.arcsinh((middle - values) / knee), values
        ).tolist()
        self._tried += candidates
        self._rounds += [number] * len(candidates)
        self._lengths += [length] * len(candidates)
        features = [self._features(each) for each in self._tried]
        self._surrogate = fit_surrogate(features, np.array(self._scores), self._rounds, self._lengths)

    def _features(self, candidate: Candidate) -> dict[str, Floats]:
        """A parent has a weight of its own, for what it holds that the search space does not."""
        own = np.array([name == candidate.parent for name in self.initial], float)
        blocks = self._profiles[candidate.parent] | {
            mutation.name: self._blocks[mutation] for mutation in candidate.mutations
        }
        return {"the parent": own} | {name: _MINOR.get(name, 1) * block for name, block in blocks.items()}

    def _vector(self, candidate: Candidate) -> Floats:
        return self._surrogate.vector(self._features(candidate))

    def _changes(self, parent: str) -> Floats:
        """A row for each possible mutation."""
        own, changes = self._profiles[parent], np.zeros((len(self._mutations), len(self._surrogate.weights)))
        for row, mutation in zip(changes, self._mutations, strict=True):
            row[self._surrogate.places[mutation.name]] = _MINOR.get(mutation.name, 1) * (
                self._blocks[mutation] - own[mutation.name]
            )
        return changes
