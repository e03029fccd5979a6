"""`augsearch explain`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument

import augsearch
from augsearch.cli.options import SETTINGS, command, option
from augsearch.cli.printing import print_json, print_lines

_Runs = Annotated[list[Path], Argument(metavar="RUN", help="Finished run folders.", show_default=False)]
_OUT = "A folder for the report. Default: the run's own, or a new one under runs/ for several runs."


@command(
    *("labels", "masks", "test", "workers", *SETTINGS, "seed", "out"),
    data=option(str, "DATA", "Where the data is now, if it has moved.", panel="Data"),
    budget=option(
        str, "TIME", "How long to spend on drawing loss landscapes. Default: 1m.", panel="Settings"
    ),
    out=option(Path, "PATH", _OUT),
)
def explain(runs: _Runs, *, as_json: bool, **given: Any) -> None:
    """Add maps of the features and loss landscapes to a run's report, or compare several runs."""
    result = augsearch.explain(runs, **given)
    if as_json:
        print_json(result)
        return
    tables, figures = (list(result[kind].values()) for kind in ("tables", "figures"))
    each = [f"  {place}. {run['report']}" for place, run in enumerate(result["runs"], start=1)]
    print_lines(
        [
            "",
            *result["summary"],
            f"The report is {result['report']}",
            *([f"{len(figures)} figures are saved as SVG in {figures[0].parent}"] if figures else []),
            f"The tables are in {tables[0].parent}: {', '.join(table.name for table in tables)}",
            *(["Each run's own report:", *each] if len(each) > 1 else []),
        ]
    )
