"""Climb from known policies by edits, guided by what all trials so far say of each operation."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from augsearch.policy.schema import Policy
from augsearch.policy.space import SearchSpace
from augsearch.strategies.edits import Edit, edited, possible_edits, profile
from augsearch.strategies.effects import Effects, Floats, fit_effects

EDITS_IN_A_TRIAL = 4
# How far an edit may reach past the best policy so far, in stretches of strength.
_STRIDE = 2.05
# An edit stays in the best policy if its effect is this many standard deviations above nothing.
_CAUTION = 0.5
_EDITS_KEPT = 8
# Scores this far below a round's median, in its robust standard deviations, count less and less.
_BEND = 1.5


@dataclass(frozen=True)
class Candidate:
    start: str
    edits: frozenset[Edit] = frozenset()

    def with_edits(self, edits: Sequence[Edit]) -> "Candidate":
        names = {edit.name for edit in edits}
        return Candidate(
            self.start, frozenset({edit for edit in self.edits if edit.name not in names}.union(edits))
        )

    @property
    def name(self) -> str:
        return ", ".join([self.start, *(edit.words for edit in sorted(self.edits))])


Evaluate = Callable[[int, list[Candidate]], list[float | None]]
"""The scores of a round's candidates; None for one that did not end well."""


class Climb:
    def __init__(self, space: SearchSpace, starts: Mapping[str, Policy], seed: int) -> None:
        self.space, self.starts, self._rng = space, starts, np.random.default_rng(seed)
        self._edits = possible_edits(space)
        self._profiles = {name: profile(policy, space) for name, policy in starts.items()}
        self._blocks = {
            edit: profile(edited(space.base, [edit], space), space)[name]
            for name, edits in self._edits.items()
            for edit in edits
        }
        self._tried: list[Candidate] = []
        self._scores: list[float] = []
        self._rounds: list[int] = []

    def policy(self, candidate: Candidate) -> Policy:
        return edited(self.starts[candidate.start], candidate.edits, self.space)

    def run(self, evaluate: Evaluate, rounds: int, width: int) -> None:
        """The starts come first, twice: the rest of the search builds on the best of them."""
        for number in range(2 + rounds):
            candidates = [Candidate(name) for name in self.starts] if number < 2 else self._proposed(width)
            self._learn(number, candidates, evaluate(number, candidates))

    def expected(self, candidate: Candidate) -> float:
        return float(self._vector(candidate) @ self._effects.weights)

    def best(self, caution: float = _CAUTION) -> Candidate:
        """The start and the edits that the evidence favours. It need not have been tried."""
        improved = [self._improved(Candidate(name), caution) for name in self.starts]
        return max(improved, key=lambda pair: pair[1])[0]

    def _improved(self, start: Candidate, caution: float) -> tuple[Candidate, float]:
        effects, tried, gains = self._effects, {edit for each in self._tried for edit in each.edits}, {}
        for edits in self._edits.values():
            if known := [edit for edit in edits if edit in tried]:
                differences = self._differences(start, known)
                least = differences @ effects.weights - caution * effects.doubt(differences)
                gains[known[int(least.argmax())]] = float(least.max())
        kept = sorted((edit for edit in gains if gains[edit] > 1e-9), key=lambda edit: -gains[edit])[
            :_EDITS_KEPT
        ]
        return start.with_edits(kept), self.expected(start) + sum(gains[edit] for edit in kept)

    def _proposed(self, width: int) -> list[Candidate]:
        """Thompson sampling: each trial makes the edits that are best under one plausible set of effects."""
        centres = [self._improved(Candidate(name), _CAUTION)[0] for name in self.starts]
        proposed = []
        for _ in range(width):
            weights, gains = self._effects.drawn(self._rng), {}
            centre = centres[int(np.argmax([self._vector(each) @ weights for each in centres]))]
            for edits in self._edits.values():
                differences = self._differences(centre, edits)
                distances = np.abs(differences).sum(axis=1)
                is_near = (distances > 1e-3) & (distances <= _STRIDE)
                plausible = np.where(is_near, differences @ weights, -np.inf)
                gains[edits[int(plausible.argmax())]] = float(plausible.max())
            ranked = sorted((edit for edit in gains if gains[edit] > -np.inf), key=lambda edit: -gains[edit])
            proposed.append(centre.with_edits(ranked[:EDITS_IN_A_TRIAL]))
        return list(dict.fromkeys(proposed))

    def _learn(self, number: int, candidates: list[Candidate], scores: list[float | None]) -> None:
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
        self.__dict__.pop("_effects", None)

    @cached_property
    def _effects(self) -> Effects:
        return fit_effects(
            [self._features(each) for each in self._tried], np.array(self._scores), self._rounds
        )

    def _features(self, candidate: Candidate) -> dict[str, Floats]:
        """A start has a weight of its own, for what it holds that the search space does not."""
        own = np.array([name == candidate.start for name in self.starts], float)
        return {
            "the start": own,
            **self._profiles[candidate.start],
            **{edit.name: self._blocks[edit] for edit in candidate.edits},
        }

    def _vector(self, candidate: Candidate) -> Floats:
        return self._effects.vector(self._features(candidate))

    def _differences(self, candidate: Candidate, edits: Sequence[Edit]) -> Floats:
        return np.stack([self._vector(candidate.with_edits([edit])) for edit in edits]) - self._vector(
            candidate
        )
