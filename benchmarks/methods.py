"""Does each method learn at a small budget? Its defaults under `crop`, scored on the test split."""

import statistics

from harness import DATA_SETS, open_context, open_runner, parser, print_head, print_row, spread

from augsearch.experiment.judging import held_back_scoring
from augsearch.methods.registry import METHODS
from augsearch.policy.schema import preset
from augsearch.trials.objectives import TrainAndScore

STEPS, SEEDS = 400, 3


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--name", choices=DATA_SETS, default="blood_cells")
    options = arguments.parse_args()
    session, context = open_context(options.data, options.name)
    scoring = held_back_scoring(session)
    rows = {"untrained": ("simclr", 0)} | {method: (method, STEPS) for method in METHODS}
    print_head("method", scoring.metric, "worst seed", "seconds a seed")
    with open_runner("methods", options.workers) as runner:
        trials = {}
        for name, (method, steps) in rows.items():
            policy = session.fitted(preset("crop"), method)
            tasks = (
                TrainAndScore(context.pretraining(policy, method, steps, s), scoring) for s in range(SEEDS)
            )
            trials[name] = [context.training_trial(task, "final", name) for task in tasks]
            runner.run_when_idle(trials[name])
        for name, seeds in trials.items():
            records = [result.record for result in runner.run(seeds)]
            scores, seconds = [r.score for r in records], statistics.median(r.seconds for r in records)
            print_row(name, spread(scores), f"{min(scores):.1f}", f"{seconds:.0f}")


if __name__ == "__main__":
    main()
