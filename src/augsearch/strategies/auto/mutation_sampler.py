"""Thompson sampling of a few mutations to one policy, guided by what all trials so far say of each operation.

Every trial starts from that policy again. Mutations that pile up from round to round stand in for each other, which
a sum of effects cannot see, and on a plateau they wander into policies that only short trials like.
"""

from collections.abc import Sequence

import numpy as np

from augsearch.policy.operations import operations
from augsearch.policy.schema import Policy
from augsearch.policy.space import SearchSpace
from augsearch.strategies.auto.mutations import CROP, Mutation, block_of, possible_mutations, profile
from augsearch.strategies.auto.surrogate import Floats, fit_surrogate, robust

_UNPROVEN_MUTATIONS_IN_A_TRIAL, _MOST_MUTATIONS = 3, 7
# How many standard deviations a mutation's effect must lie above nothing.
_PROVEN, _WORTH_KEEPING = 2.0, 0.7
# How far a mutation may reach past the parent or a kept mutation, in stretches of strength.
_STRIDE = 2.05
# The effect of an operation that its record calls minor is expected to be this much smaller.
_MINOR = {record.name: 0.4 for record in operations() if record.minor}

Mutations = frozenset[Mutation]


class MutationSampler:
    def __init__(self, space: SearchSpace, parent: Policy, seed: int) -> None:
        self._rng, self._parent = np.random.default_rng(seed), profile(parent, space)
        self._blocks = {mutation: block_of(mutation, space) for mutation in possible_mutations(parent, space)}
        self._mutations = list(self._blocks)
        self._tried: list[Mutations] = []
        self._scores: list[float] = []
        self._rounds: list[int] = []
        self._surrogate = fit_surrogate([self._features(frozenset())], np.zeros(1), [0])
        vectors = [self._surrogate.vector(self._features(frozenset([each]))) for each in self._mutations]
        self._changes = np.stack(vectors) - self._surrogate.vector(self._features(frozenset()))

    def proposed(self, count: int) -> list[Mutations]:
        """Each trial makes the mutations that are best under one plausible set of effects."""
        kept = self._worth(_WORTH_KEEPING)
        is_near = np.array([self._is_near(mutation, kept) for mutation in self._mutations])
        is_crop, proposed = np.array([mutation.name == CROP for mutation in self._mutations]), []
        most = _UNPROVEN_MUTATIONS_IN_A_TRIAL + sum(
            mutation.name != CROP for mutation in self._worth(_PROVEN)
        )
        for _ in range(count):
            gains = np.where(is_near, self._changes @ self._surrogate.drawn(self._rng), -np.inf)
            # The crop matters on all data, so it is tuned in every trial and does not wait for its turn.
            crop = self._ranked(np.where(is_crop, gains, -np.inf), above=0)
            others = self._ranked(np.where(is_crop, -np.inf, gains), above=-np.inf)
            proposed.append(frozenset(crop + others[:most]))
        return list(dict.fromkeys(proposed))

    def learn(self, tried: Sequence[Mutations], scores: Sequence[float | None]) -> None:
        """From one round, which has a seed of its own. None stands for a trial that did not end well."""
        self._rounds += [len(set(self._rounds))] * len(tried)
        self._tried += tried
        self._scores += robust(scores).tolist()
        features = [self._features(each) for each in self._tried]
        self._surrogate = fit_surrogate(features, np.array(self._scores), self._rounds)

    def finalists(self) -> list[Mutations]:
        """The favoured mutations, and the surer half of them."""
        kept = self._worth(_WORTH_KEEPING)
        return [frozenset(each) for each in (kept, kept[: (len(kept) + 1) // 2]) if each]

    def _worth(self, caution: float) -> list[Mutation]:
        """Among those that were tried, the surest gain first."""
        tried = set().union(*self._tried)
        least = self._changes @ self._surrogate.weights - caution * self._surrogate.doubt(self._changes)
        return self._ranked(np.where([each in tried for each in self._mutations], least, 0), above=1e-9)

    def _ranked(self, gains: Floats, above: float) -> list[Mutation]:
        """Each operation's best mutation, best first."""
        best: dict[str, Mutation] = {}
        for index in np.argsort(-gains, kind="stable"):
            if gains[index] > above:
                best.setdefault(self._mutations[index].name, self._mutations[index])
        return list(best.values())[:_MOST_MUTATIONS]

    def _is_near(self, mutation: Mutation, kept: Sequence[Mutation]) -> bool:
        origins = [self._parent[mutation.name], *(self._blocks[e] for e in kept if e.name == mutation.name)]
        distances = np.abs(self._blocks[mutation] - origins).sum(axis=1)
        return bool(distances[0] > 1e-3 and distances.min() <= _STRIDE)

    def _features(self, mutations: Mutations) -> dict[str, Floats]:
        blocks = self._parent | {mutation.name: self._blocks[mutation] for mutation in mutations}
        return {name: _MINOR.get(name, 1) * block for name, block in blocks.items()}
