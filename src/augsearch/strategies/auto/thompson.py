"""Look for a few edits to a known policy, guided by what all trials so far say of each operation.

Every trial starts from a known policy again. Edits that pile up from round to round stand in for each other, which
a sum of effects cannot see, and on a plateau they wander into policies that only short trials like.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from augsearch.policy.schema import Policy
from augsearch.policy.space import SearchSpace
from augsearch.strategies.auto.mutations import CROP, Mutation, edited, possible_mutations, profile
from augsearch.strategies.auto.surrogate import Floats, Surrogate, fit_surrogate

_UNPROVEN_EDITS_IN_A_TRIAL, _MOST_EDITS = 3, 7
# How many standard deviations an edit's effect must lie above nothing.
_PROVEN, _WORTH_KEEPING = 2.0, 0.7
# How far an edit may reach past the start or a kept edit, in stretches of strength.
_STRIDE = 2.05
# Scores this far below a round's median, in its robust standard deviations, count less and less.
_BEND = 1.5
# The crop and the colour operations do most of what these do. Their effects are expected to be this much smaller.
_MINOR = dict.fromkeys(
    ("shear_x", "shear_y", "translate_x", "translate_y", "solarize", "posterize", "sharpness"), 0.4
)
START_ROUNDS = 2


@dataclass(frozen=True)
class Candidate:
    start: str
    edits: frozenset[Mutation] = frozenset()

    @property
    def name(self) -> str:
        return ", ".join([self.start, *(edit.words for edit in sorted(self.edits))])


Evaluate = Callable[[int, list[Candidate]], list[float | None]]
"""The scores of a round's candidates; None for one that did not end well."""


class ThompsonSampler:
    _surrogate: Surrogate

    def __init__(self, space: SearchSpace, starts: Mapping[str, Policy], seed: int) -> None:
        self.space, self.starts, self._rng = space, starts, np.random.default_rng(seed)
        self._edits = [edit for edits in possible_mutations(space).values() for edit in edits]
        self._profiles = {name: profile(policy, space) for name, policy in starts.items()}
        self._blocks = {
            edit: profile(edited(space.base, [edit], space), space)[edit.name] for edit in self._edits
        }
        self._tried: list[Candidate] = []
        self._scores: list[float] = []
        self._rounds: list[int] = []
        self._lengths: list[int] = []

    def policy(self, candidate: Candidate) -> Policy:
        return edited(self.starts[candidate.start], candidate.edits, self.space)

    def run(self, evaluate: Evaluate, lengths: Sequence[int], width: int) -> None:
        """One round for each of `lengths`. The first hold the starts: the rest builds on the best of them."""
        for number, length in enumerate(lengths):
            candidates = list(map(Candidate, self.starts)) if number < START_ROUNDS else self._proposed(width)
            self._learn(number, length, candidates, evaluate(number, candidates))

    def expected(self, candidate: Candidate) -> float:
        return float(self._vector(candidate) @ self._surrogate.weights)

    def ranked_starts(self) -> list[Candidate]:
        return sorted(map(Candidate, self.starts), key=self.expected, reverse=True)

    def finalists(self) -> list[Candidate]:
        """The best start with the favoured edits, and with the surer half of them."""
        start = self.ranked_starts()[0].start
        kept = self._edits_worth(start, _WORTH_KEEPING)
        return [Candidate(start, frozenset(each)) for each in (kept, kept[: (len(kept) + 1) // 2])]

    def _edits_worth(self, start: str, caution: float) -> list[Mutation]:
        """Among those that were tried, the surest gain first."""
        changes, tried = self._changes(start), {edit for each in self._tried for edit in each.edits}
        least = changes @ self._surrogate.weights - caution * self._surrogate.doubt(changes)
        return self._ranked(np.where([edit in tried for edit in self._edits], least, 0), above=1e-9)

    def _proposed(self, width: int) -> list[Candidate]:
        """Thompson sampling: each trial makes the edits that are best under one plausible set of effects."""
        changes = {name: self._changes(name) for name in self.starts}
        kept = {name: self._edits_worth(name, _WORTH_KEEPING) for name in self.starts}
        plain = np.stack([self._vector(Candidate(name)) for name in self.starts])
        is_crop, proposed = np.array([edit.name == CROP for edit in self._edits]), []
        for _ in range(width):
            weights = self._surrogate.drawn(self._rng)
            start = list(self.starts)[int(np.argmax(plain @ weights))]
            is_near = np.array([self._is_near(edit, start, kept[start]) for edit in self._edits])
            gains = np.where(is_near, changes[start] @ weights, -np.inf)
            # The crop matters on all data, so it is tuned in every trial and does not wait for its turn.
            crop = self._ranked(np.where(is_crop, gains, -np.inf), above=0)
            others = self._ranked(np.where(is_crop, -np.inf, gains), above=-np.inf)
            proven = sum(edit.name != CROP for edit in self._edits_worth(start, _PROVEN))
            proposed.append(Candidate(start, frozenset(crop + others[: _UNPROVEN_EDITS_IN_A_TRIAL + proven])))
        return list(dict.fromkeys(proposed))

    def _ranked(self, gains: Floats, above: float) -> list[Mutation]:
        """Each operation's best edit, best first."""
        best: dict[str, Mutation] = {}
        for index in np.argsort(-gains, kind="stable"):
            if gains[index] > above:
                best.setdefault(self._edits[index].name, self._edits[index])
        return list(best.values())[:_MOST_EDITS]

    def _is_near(self, edit: Mutation, start: str, kept: Sequence[Mutation]) -> bool:
        origins = [self._profiles[start][edit.name], *(self._blocks[e] for e in kept if e.name == edit.name)]
        distances = np.abs(self._blocks[edit] - origins).sum(axis=1)
        return bool(distances[0] > 1e-3 and distances.min() <= _STRIDE)

    def _learn(
        self, number: int, length: int, candidates: list[Candidate], scores: list[float | None]
    ) -> None:
        """A ruinous edit must not drown the small effects, so low scores are bent. A failure counts as the lowest."""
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
        """A start has a weight of its own, for what it holds that the search space does not."""
        own = np.array([name == candidate.start for name in self.starts], float)
        blocks = self._profiles[candidate.start] | {edit.name: self._blocks[edit] for edit in candidate.edits}
        return {"the start": own} | {name: _MINOR.get(name, 1) * block for name, block in blocks.items()}

    def _vector(self, candidate: Candidate) -> Floats:
        return self._surrogate.vector(self._features(candidate))

    def _changes(self, start: str) -> Floats:
        """A row for each possible edit."""
        own, changes = self._profiles[start], np.zeros((len(self._edits), len(self._surrogate.weights)))
        for row, edit in zip(changes, self._edits, strict=True):
            row[self._surrogate.places[edit.name]] = _MINOR.get(edit.name, 1) * (
                self._blocks[edit] - own[edit.name]
            )
        return changes
