"""`augsearch pretrain`."""

from typing import Any

import augsearch
from augsearch.cli import options
from augsearch.cli.printing import carried_over, command_line, print_json, print_lines
from augsearch.settings.assignments import parse_assignments


def pretrain(
    data: options.Data,
    policy: options.OnePolicy,
    labels: options.Labels = None,
    no_labels: options.NoLabels = False,
    masks: options.Masks = None,
    group_by: options.GroupBy = None,
    test: options.Test = None,
    method: options.Method = None,
    budget: options.Budget = None,
    recipe: options.Recipe = None,
    config: options.Config = None,
    assignments: options.Set = None,
    seed: options.Seed = None,
    out: options.OutFolder = None,
    as_json: options.Json = False,
) -> None:
    """Train an encoder under a policy, and write its weights as plain safetensors."""
    shared: dict[str, Any] = {"labels": labels, "masks": masks, "group_by": group_by, "test": test}
    shared |= {"recipe": recipe, "config": config}
    settings = parse_assignments(assignments or ())
    run = augsearch.pretrain(
        data,
        policy,
        no_labels=no_labels,
        method=method,
        budget=budget,
        settings=settings,
        seed=seed,
        out=out,
        **shared,
    )
    if as_json:
        print_json(
            {"run": run.path, "weights": run.weights, "report": run.report, "status": run.rows[0].status}
        )
        return
    next_step = command_line(
        "evaluate", data, encoder=run.path, **shared, set=carried_over(assignments or [])
    )
    print_lines(["", f"Weights: {run.weights}", f"Report: {run.report}", "Next:", f"  {next_step}"])
