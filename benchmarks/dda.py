"""Does DDA's search climb, and what is its policy worth? Sampled LID and the probe, both on the test split."""

from dataclasses import replace

import numpy as np
from harness import open_context, open_runner, parser, print_head, print_row, spread

from augsearch.experiment.judging import held_back_scoring
from augsearch.policy.schema import Choice, preset
from augsearch.strategies.gradient.frozen import frozen_encoder, lid_trial
from augsearch.strategies.gradient.search import searched_space
from augsearch.strategies.registry import strategy_named
from augsearch.trials.objectives import TrainAndScore

STEPS, SEEDS, RANDOM_POLICIES, LID_BATCHES = 400, 3, 20, 20
RETRAINING_SEEDS_FROM = 1000
FORMS = {
    "default": {},
    "constant": {"dda.magnitudes": "constant"},
    "paper": {
        "dda.gradient": "paper",
        "dda.operations": "paper",
        "dda.magnitudes": "anchored",
        "dda.within_groups": False,
    },
}


def random_policy(space, rng, stages):
    """An untrained DDA policy: uniform logits at temperature 0.1, and each range's free end uniform."""
    return space.policy([list(random_choices(space, rng)) for _ in range(stages)])


def random_choices(space, rng):
    weights = np.exp(rng.random(1 + len(space.operations)) / 0.1)
    percents = np.floor(100 * weights / weights.sum())[1:]
    for searched, percent in zip(space.operations, percents, strict=True):
        free_end, other_end = rng.uniform(searched.low, searched.high, 2)
        step = searched.step(free_end, other_end if searched.anchor is None else searched.anchor)
        if percent:
            yield Choice(p=percent / 100, ops=(step,))


def measure(session, context, runner, forms):
    """For one seed, each row's sampled LID and probe score."""
    seed = context.settings.seed
    policies = {name: session.fitted(preset(name)) for name in ("crop", "simclr")}
    for form in forms:
        findings = strategy_named("dda").search(
            replace(context, settings=context.settings.updated(FORMS[form])), runner.run
        )
        policies[f"found, {form} form"] = findings.finalists[0].policy

    frozen = frozen_encoder(context, runner.run)
    on_test = replace(context, validation=session.dataset.test, fingerprint=session.fingerprint)

    def lids(candidates):
        trials = [lid_trial(on_test, frozen, each, LID_BATCHES, seed, "check", "") for each in candidates]
        return [result.record.score for result in runner.run(trials)]

    scoring = held_back_scoring(session)
    trainings = [
        context.pretraining(p, "simclr", STEPS, seed + RETRAINING_SEEDS_FROM) for p in policies.values()
    ]
    results = runner.run([context.training_trial(TrainAndScore(t, scoring), "final", "") for t in trainings])
    scores = [result.record.score for result in results]
    rows = dict(zip(policies, zip(lids(policies.values()), scores, strict=True), strict=True))

    for name, space in (("the same space", searched_space(context)), ("all operations", context.space)):
        rng = np.random.default_rng(seed)
        drawn = [random_policy(space, rng, context.settings.dda.stages) for _ in range(RANDOM_POLICIES)]
        rows[f"best of {RANDOM_POLICIES} random, from {name}"] = (max(lids(drawn)), None)
    return rows


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--names", nargs="+", default=["m2cai16_tool", "blood_cells"])
    arguments.add_argument("--forms", nargs="+", choices=FORMS, default=list(FORMS))
    options = arguments.parse_args()
    counts = {"dda.encoder_steps": STEPS, "dda.steps": 2 * STEPS}
    print_head("data", "policy", "sampled LID", "probe", "probe, each seed")
    with open_runner("dda", options.workers) as runner:
        for name in options.names:
            contexts = (open_context(options.data, name, seed=seed, **counts) for seed in range(SEEDS))
            seeds = [measure(session, context, runner, options.forms) for session, context in contexts]
            for policy in seeds[0]:
                lids, scores = zip(*(rows[policy] for rows in seeds), strict=True)
                probe = (
                    ("", "") if None in scores else (spread(scores), ", ".join(f"{s:.1f}" for s in scores))
                )
                print_row(name, policy, spread(lids, 2), *probe)


if __name__ == "__main__":
    main()
