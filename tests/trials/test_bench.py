def test_no_two_stages_or_runs_share_a_training_seed(context_for):
    benches = [context_for(seed=seed) for seed in range(3)]
    stages = ("verdict", "finalists", "retraining")

    seeds = [seed for context in benches for stage in stages for seed in context.fresh_seeds(stage, 100)]

    assert len({*seeds, 0, 1, 2}) == 3 * 3 * 100 + 3
