from statistics import mean

import pandas as pd

from augsearch.analysis.history import fitness_of
from augsearch.policy.schema import preset
from augsearch.strategies.strategy import Finalist, Findings, Strategy
from tests.strategies.toy.settings import ToySettings


class BestPreset(Strategy):
    def counts(self, context, steps):
        return {"trial_steps": max(steps // 2, 1), "toy.repeats": 1 + steps // 100}

    def search(self, context, run_trials):
        method, among = context.settings.method, context.settings.section(ToySettings).among
        policies = {name: context.space.fitted(preset(name)) for name in among}

        def trials(name, repeats):
            steps, seeds = context.plan["trial_steps"], context.fresh_seeds("rounds", repeats)
            return [
                context.validation_trial(policies[name], method, steps, seed, "search", name)
                for seed in seeds
            ]

        # After one seed for each, the run knows its speed. Those trials cost nothing when they come again.
        run_trials([trial for name in among for trial in trials(name, 1)])
        repeats, finalists = context.replan("toy.repeats", least=1), []
        for name in among:
            records = [result.record for result in run_trials(trials(name, repeats))]
            fitness = mean(fitness_of(record) or 0 for record in records)
            finalists.append(
                Finalist(policies[name], method, fitness, tuple(record.key for record in records))
            )
        return Findings(tuple(finalists), context.fitness, notes=("Only presets were tried.",))

    def tables(self, history):
        names = [history.trials[keys[0]].name for keys in history.result.finalists]
        return {"podium": pd.DataFrame({"place": range(1, len(names) + 1), "preset": names})}


STRATEGIES = {"toy": BestPreset()}
