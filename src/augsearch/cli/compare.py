"""`augsearch compare`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

import augsearch
from augsearch.cli import options
from augsearch.cli.json_keys import scores_and_gain_of
from augsearch.cli.printing import print_json, print_lines, table
from augsearch.settings.assignments import parse_assignments

if TYPE_CHECKING:
    from augsearch.runs.records import Result


def compare(
    data: options.Data,
    policies: Annotated[
        list[str],
        Option("--policy", metavar="P", help="A policy file, a run folder or a preset; once for each."),
    ],
    seeds: Annotated[int | None, Option(metavar="N", help="Trainings under each policy. Default: 3.")] = None,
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
    """Train under each policy on the same seeds, and print their test scores with intervals."""
    from augsearch.report.sentences import cautions
    from augsearch.runs.folder import RunFolder

    run = augsearch.compare(
        data,
        policies,
        seeds=seeds,
        workers=workers,
        cluster=cluster,
        labels=labels,
        no_labels=no_labels,
        masks=masks,
        group_by=group_by,
        test=test,
        method=method,
        budget=budget,
        recipe=recipe,
        config=config,
        settings=parse_assignments(assignments or ()),
        seed=seed,
        out=out,
    )
    result = RunFolder(run.path).named_record().result
    assert result is not None
    if as_json:
        rows = [scores_and_gain_of(row) for row in result.rows]
        print_json(
            {
                "run": run.path,
                "report": run.report,
                "metric": result.metric,
                "rows": rows,
                "split": result.split and result.split.model_dump(),
                "look": result.look,
                "level": result.level,
                "seconds": result.seconds,
            }
        )
    else:
        print_lines(["", *_table(result), *cautions(result), f"Report: {run.report}"])


def _table(result: "Result") -> list[str]:
    from augsearch.report.sentences import RANKME_CAVEAT, metric_name, percent, span

    rows = [["policy", metric_name(result.metric), "each seed"]]
    rows += [
        [row.policy, f"{row.mean:.1f}", " ".join(f"{score:.1f}" for score in row.scores)]
        for row in result.rows
    ]
    if result.metric == "rankme":
        return [*table(rows), RANKME_CAVEAT]
    rows[0] += [f"{percent(result.level)} interval", f"gain over {result.rows[0].policy}"]
    for cells, row in zip(rows[1:], result.rows, strict=True):
        gain = "" if row is result.rows[0] else f"{row.gain:+z.1f} ({span(row.gain_interval)})"
        cells += [span(row.interval, sign=""), gain]
    return [*table(rows), *result.notes]
