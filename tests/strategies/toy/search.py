from statistics import mean

import pandas as pd

from augsearch.policy.schema import preset
from augsearch.strategies.strategy import Finalist, Findings, Strategy
from tests.strategies.toy.settings import ToySettings


class BestPreset(Strategy):
    def counts(self, context, steps):
        return {"trial_steps": max(steps // 2, 1), "toy.repeats": 1 + steps // 100}

    def search(self, context, run_trials):
        method, steps, finalists = context.settings.method, context.plan["trial_steps"], []
        seeds = context.fresh_seeds("rounds", context.plan["toy.repeats"])
        for name in context.settings.section(ToySettings).among:
            policy = context.space.fitted(preset(name))
            trials = [context.validation_trial(policy, method, steps, seed, "search", name) for seed in seeds]
            fitness = mean(result.record.score or 0 for result in run_trials(trials))
            finalists.append(Finalist(policy, method, fitness, tuple(trial.key for trial in trials)))
        return Findings(tuple(finalists), context.scoring.metric, notes=("Only presets were tried.",))

    def tables(self, history):
        names = [history.trials[keys[0]].name for keys in history.result.finalists]
        return {"podium": pd.DataFrame({"place": range(1, len(names) + 1), "preset": names})}


STRATEGIES = {"toy": BestPreset()}
