"""Run a table or a figure of the papers, and write it under runs/ row by row. Repeating the command resumes it."""

import argparse
import os
import sys
from contextlib import nullcontext
from pathlib import Path

import dda_tables
import evolve_tables
from scales import SCALES

from augsearch import InputError
from augsearch.console import duration
from augsearch.trials.executors.distributed import joined

PAPER_OF = {name: paper for paper in (dda_tables, evolve_tables) for name in paper.TABLES}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    parser.add_argument("names", nargs="+", choices=PAPER_OF, metavar="NAME", help=", ".join(PAPER_OF))
    parser.add_argument("--scale", choices=SCALES, default="small")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--cost", action="store_true", help="print the cost, and stop")
    options = parser.parse_args()
    scale = SCALES[options.scale]
    for name in options.names:
        print(f"{name}: about {duration(60 * PAPER_OF[name].minutes(name, scale))} on {scale.hardware}.")
    print("Trials that another table has already run cost nothing.", flush=True)
    for name in () if options.cost else options.names:
        folder = Path("runs/reproduce", options.scale)
        rows = PAPER_OF[name].lines(name, scale, options.data, folder, options.workers)
        table: list[str] = []
        for cells in rows:
            new = [f"| {' | '.join(cells)} |", *["|" + " --- |" * len(cells)] * (not table)]
            print(*new, sep="\n", flush=True)
            table += new
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"{name}.md").write_text("\n".join([*table, ""]), encoding="utf-8")


if __name__ == "__main__":
    with joined() if "RANK" in os.environ else nullcontext(True) as is_first_rank:
        try:
            if is_first_rank:
                main()
        except InputError as error:
            sys.exit(f"Error: {error}")
