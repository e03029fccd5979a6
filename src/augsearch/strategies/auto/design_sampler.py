"""Thompson sampling among the designs near those that lead, on a regression over all designs tried so far."""

import math
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from augsearch.policy.design_space import DesignSpace
from augsearch.policy.designs import CHOICES, LAYOUTS, MOST_COST, SINGLE, Design
from augsearch.strategies.auto.surrogate import Floats, Surrogate, fit_surrogate, ramps, robust

_LEADERS = 3
# The regression misses what choices do together, and one trial is partly luck. So each gets a say.
_WEIGHT_OF_OWN_TRIAL = 0.5
# How much of a change of colour the encoder learns to ignore, for each way of giving it to the views.
_INVARIANCE = {"all": 1.0, "some": 0.7, "heads": 0.25}


class DesignSampler:
    """All its trials share one seed and one length, so that any two can be compared."""

    def __init__(self, space: DesignSpace, scores: Mapping[Design, float | None], seed: int) -> None:
        self._space, self._rng, self._scores = space, np.random.default_rng(seed), dict(scores)
        self._surrogate = self._fitted()

    def learn(self, scores: Mapping[Design, float | None]) -> None:
        """None stands for a trial that did not end well."""
        self._scores |= scores
        self._surrogate = self._fitted()

    def ranked(self) -> list[Design]:
        """Those whose trials ended well, the most promising first."""
        scores = {design: score for design, score in self._scores.items() if score is not None}
        expected = (self._surrogate.vector(features(design)) @ self._surrogate.weights for design in scores)
        merits = {
            design: _WEIGHT_OF_OWN_TRIAL * score + (1 - _WEIGHT_OF_OWN_TRIAL) * guess
            for (design, score), guess in zip(scores.items(), expected, strict=True)
        }
        return sorted(merits, key=lambda design: -merits[design])

    def proposed(self, count: int) -> list[Design]:
        """New designs within two changes of the best or one of the next, each the best under one plausible model."""
        leaders = (self.ranked() or list(self._scores))[:_LEADERS]
        origins = (*leaders, *self._space.neighbours(leaders[0]))
        near = dict.fromkeys(each for origin in origins for each in self._space.neighbours(origin))
        untried, proposed = [each for each in near if each not in self._scores], list[Design]()
        while untried and len(proposed) < count:
            drawn = self._vectors(untried) @ self._surrogate.drawn(self._rng)
            proposed.append(untried.pop(int(drawn.argmax())))
        return proposed

    def _fitted(self) -> Surrogate:
        scores = robust(list(self._scores.values()))
        return fit_surrogate(list(map(features, self._scores)), scores, [0] * len(scores))

    def _vectors(self, designs: Sequence[Design]) -> Floats:
        return np.stack([self._surrogate.vector(features(design)) for design in designs])


@cache
def features(design: Design) -> dict[str, Floats]:
    """Amounts and not names, so that one design's trial also speaks for those like it."""
    layout = LAYOUTS[design.layout]
    small = layout.small * layout.small_size**2 / MOST_COST
    # Brightness and contrast, then hue and grey, then all of them twice as strong.
    colour = np.arange(1, 4) <= CHOICES["colour"].index(design.colour)
    ignored = _INVARIANCE[design.coloured] * colour
    loosest_first = [-math.log(share) for share in reversed(CHOICES["large_crop"])]
    tightness = ramps(-math.log(design.large_crop), loosest_first)
    blocks = {
        "views": [layout.small > 0, small, layout.large_size < 1, layout.small_size < 0.5],
        "large crop": (1 - small) * tightness,
        "small crop": [small * (design.small_crop == "tight"), small * (design.small_crop == "loose")],
        "colour": ignored,
        "colour on small views": [small * ignored.mean()],
        "second head": [design.coloured == "heads", (design.coloured == "heads") * colour.mean()],
        "mirroring": [design.orientation != "upright"],
        "turning": [design.orientation in ("flips", "turns"), design.orientation == "turns"],
    }
    if design.layout == SINGLE:
        is_random = design.extra in ("randaugment", "trivial")
        blocks |= {
            "extra": [
                design.extra == "warps",
                design.extra == "erasing",
                is_random,
                design.extra == "trivial",
            ],
            # Each of these holds overfitting back, so one is worth less where another does that already.
            "together": [
                tightness.mean() * (design.extra != "none"),
                tightness.mean() * (design.orientation == "turns"),
            ],
        }
    return {name: np.array(values, float) for name, values in blocks.items()}
