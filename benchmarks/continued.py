"""Whether continued pretraining adds to the closed form, and whether the closed form's ranking foretells it."""

import pandas as pd
from harness import open_context, open_runner, parser, print_head, print_row

from augsearch.experiment.judging import held_back_scoring
from augsearch.experiment.references import RESNET
from augsearch.policy.changes import UNCHANGED
from augsearch.policy.schema import preset
from augsearch.strategies.auto.closed_form import FEWEST_CONTINUED_STEPS, search_closed_form
from augsearch.trials.context import MOST_CLOSED_FORM_STEPS
from augsearch.trials.encoding_first import EncodingFirst

SETS, PRESETS = ("blood_cells", "ucmerced", "m2cai16_tool"), ("crop", "simclr-half", "simclr")
SETTINGS = {
    "init": RESNET,
    "method": "closed-form",
    "size": 64,
    "sample": 1000,
    "steps": MOST_CLOSED_FORM_STEPS,
    "auto.continued_steps": 0,
}


def scores_on(root, data: str, workers: int) -> tuple[float, pd.DataFrame]:
    session, context = open_context(root, data, **SETTINGS)
    test = held_back_scoring(session)
    ways = {
        "validation": (context.steadied().scoring, 0),
        "closed": (test, 0),
        "continued": (test, FEWEST_CONTINUED_STEPS),
    }
    with open_runner(f"continued-{data}", workers) as runner:
        run_trials = EncodingFirst(runner.run)
        (choice,) = search_closed_form([context], run_trials)
        policies = {"found": choice.policy} | {name: session.fitted(preset(name)) for name in PRESETS}

        def scores(policies, scoring, steps):
            tasks = (context.closed_form(each, 0, scoring, steps) for each in policies)
            return [
                each.record.score
                for each in run_trials([context.training_trial(t, "final", "") for t in tasks])
            ]

        table = pd.DataFrame(
            {way: scores(policies.values(), *ways[way]) for way in ways}, index=list(policies)
        )
        return scores([UNCHANGED], test, 0)[0], table


def main() -> None:
    options = parser(__doc__).parse_args()
    print_head("data", "frozen", "found", *PRESETS, "mean change", "rank correlation")
    for data in SETS:
        frozen, table = scores_on(options.data, data, options.workers)
        cells = (f"{row.closed:.1f}, {row.continued:.1f}" for row in table.itertuples())
        change, foretold = (
            (table.continued - table.closed).mean(),
            table.validation.corr(table.continued, "spearman"),
        )
        print_row(data, f"{frozen:.1f}", *cells, f"{change:+.1f}", f"{foretold:.1f}")


if __name__ == "__main__":
    main()
