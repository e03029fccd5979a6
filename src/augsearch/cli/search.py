"""`augsearch search`."""

from typing import Annotated, Any

from typer import Option

import augsearch
from augsearch.cli import options
from augsearch.cli.json_keys import scores_of, verdict_keys
from augsearch.cli.printing import carried_over, command_line, print_json, print_lines
from augsearch.console import duration
from augsearch.settings.assignments import parse_assignments


def search(
    data: options.Data,
    strategy: Annotated[
        str | None, Option(metavar="NAME", help="auto (the default), dda, selfaugment, evolve or random.")
    ] = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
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
    """Search for an augmentation policy, and say whether it is better than the standard one."""
    from augsearch.policy.words import describe_views
    from augsearch.report.sentences import headline, verdict_details
    from augsearch.runs.folder import RunFolder
    from augsearch.runs.records import FOUND

    shared: dict[str, Any] = {
        "labels": labels,
        "no_labels": no_labels,
        "masks": masks,
        "group_by": group_by,
        "test": test,
    }
    shared |= {"recipe": recipe, "config": config}
    run = augsearch.search(
        data,
        strategy=strategy,
        workers=workers,
        cluster=cluster,
        method=method,
        budget=budget,
        settings=parse_assignments(assignments or ()),
        seed=seed,
        out=out,
        **shared,
    )
    folder = RunFolder(run.path)
    record = folder.named_record()
    result = record.result
    assert result is not None
    assert result.verdict is not None
    if as_json:
        print_json(
            {
                "run": folder.path,
                "policy": folder.policy_path,
                "found": folder.found_path if folder.found_path.exists() else folder.policy_path,
                "report": run.report,
                "weights": run.weights,
                "trials": result.trials,
                "seconds": result.seconds,
                "method": result.method,
                "split": result.split and result.split.model_dump(),
                "look": result.look,
                "level": result.level,
                "verdict": verdict_keys(result.verdict),
                # A row's gain is over the found policy: the verdict's, with the opposite sign.
                "rows": [scores_of(row) for row in result.rows],
                "notes": result.notes,
            }
        )
        return
    shared |= {"method": None if result.method == "simclr" and recipe is None else result.method}
    shared |= {"set": carried_over(assignments or [])}
    next_steps = [
        command_line("explain", folder.path),
        command_line("pretrain", data, policy=folder.path, **shared),
    ]
    if result.verdict.outcome == "unverified":
        with_labels = shared | {"labels": labels or "LABELS.csv", "no_labels": False}
        next_steps.append(
            command_line("compare", data, policy=[result.verdict.against, folder.path], **with_labels)
        )
    is_switched = result.recommended != FOUND
    files = (folder.policy_path, folder.found_path if is_switched else None, run.report, run.weights)
    print_lines(
        [
            "",
            f"Policy (the test chose {result.recommended}):" if is_switched else "Policy:",
            *(f"  {line}" for line in describe_views(run.policy.views, lines_for_a_stage=3)),
            f"Verdict: {headline(record)}",
            *(f"  {line}" for line in (*verdict_details(record), *result.notes)),
            f"Files ({result.trials} trials, {duration(result.seconds)}):",
            *(f"  {path}" for path in files if path is not None),
            "Next:",
            *(f"  {line}" for line in next_steps),
        ]
    )
