"""Whether a positive from the next frame of a video helps, on the tools' training and validation labels.

It did not clearly help, so no policy offers it. Over 3 seeds, the score went from 37.4 ± 0.5 to 37.1 ± 0.6 under
the preset `crop`, and from 42.9 ± 0.5 to 43.9 ± 2.1 under `local-heads`.
"""

from dataclasses import dataclass

import numpy as np
import torch
from harness import open_context, parser, print_head, print_row, spread

from augsearch.augment.sampled import sample_views
from augsearch.policy.schema import preset
from augsearch.training.batches import Batches
from augsearch.training.monitor import Monitor
from augsearch.training.pretraining import Pretraining

POLICIES, STEPS, SEEDS, CPU = ("crop", "local-heads"), 300, 3, torch.device("cpu")


class WithNeighbours(Batches):
    """The last view of an image is of the next frame of its video, where there is one."""

    def views(self, step):
        samples, positions = self.samples, self.positions(step)
        order, following = np.lexsort((samples.times, samples.groups)), np.arange(len(samples))
        following[order[:-1]] = np.where(
            samples.groups[order[1:]] == samples.groups[order[:-1]], order[1:], order[:-1]
        )
        later = torch.from_numpy(samples.pixels.take(samples.rows[following[positions]]))
        return [*super().views(step)[:-1], sample_views(self.policy, later, self.size, (self.seed, step))[-1]]


@dataclass(frozen=True)
class NeighbourPretraining(Pretraining):
    def batches(self, device, ranks):
        return WithNeighbours(
            self.samples, self.policy, self.encoder.card.size, self.batch_size, self.seed, device
        )


def main() -> None:
    session, context = open_context(parser(__doc__).parse_args().data, "m2cai16_tool")
    scoring = context.steadied().scoring

    def score(training) -> float:
        encoder, _ = training.run(CPU, Monitor())
        return scoring.score(scoring.predictions(encoder, session.size, 0, CPU, Monitor()))

    print_head("policy", "one frame", "with the next frame")
    for name in POLICIES:
        usual = [
            context.pretraining(session.fitted(preset(name)), "simclr", STEPS, seed) for seed in range(SEEDS)
        ]
        others = [NeighbourPretraining(**vars(each)) for each in usual]
        print_row(name, *(spread(list(map(score, each))) for each in (usual, others)))


if __name__ == "__main__":
    main()
