"""`augsearch explain`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import augsearch
from augsearch.cli import options
from augsearch.cli.printing import print_json, print_lines
from augsearch.settings.assignments import parse_assignments


def explain(
    runs: Annotated[list[Path], Argument(metavar="RUN", help="Finished run folders.", show_default=False)],
    data: Annotated[
        str | None,
        Option(
            "--data", metavar="DATA", help="Where the data is now, if it has moved.", rich_help_panel="Data"
        ),
    ] = None,
    labels: options.Labels = None,
    masks: options.Masks = None,
    test: options.Test = None,
    workers: options.Workers = None,
    budget: Annotated[
        str | None,
        Option(
            metavar="TIME", help="Wall time for loss landscapes. Default: 1m.", rich_help_panel="Settings"
        ),
    ] = None,
    recipe: options.Recipe = None,
    config: options.Config = None,
    assignments: options.Set = None,
    seed: options.Seed = None,
    out: Annotated[
        Path | None,
        Option(
            metavar="PATH",
            help="A folder for the page, the figures and the tables. Default: the run's; for several, under runs/.",
        ),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Analyse finished runs, rebuild their reports, and compare them."""
    result = augsearch.explain(
        runs,
        data=data,
        labels=labels,
        masks=masks,
        test=test,
        workers=workers,
        budget=budget,
        recipe=recipe,
        config=config,
        settings=parse_assignments(assignments or ()),
        seed=seed,
        out=out,
    )
    if as_json:
        print_json(result)
        return
    tables, figures = (list(result[kind].values()) for kind in ("tables", "figures"))
    each = [f"  {place}. {run['report']}" for place, run in enumerate(result["runs"], start=1)]
    print_lines(
        [
            "",
            *result["summary"],
            f"Report: {result['report']}",
            *([f"{len(figures)} figures as SVG in {figures[0].parent}"] if figures else []),
            f"Tables in {tables[0].parent}: {', '.join(table.name for table in tables)}",
            *(["Each run's own report:", *each] if len(each) > 1 else []),
        ]
    )
