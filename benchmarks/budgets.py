"""How closely whole commands meet their `--budget`. The machine must be idle."""

import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import DATA_SETS, parser, print_head, print_row

from augsearch.settings.model import flattened

SHOWN = ("steps", "auto.design_rounds", "auto.rounds", "evolve.generations", "dda.steps", "verdict.seeds")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--name", choices=DATA_SETS, default="blood_cells")
    arguments.add_argument("--strategy", default="auto")
    arguments.add_argument("--minutes", type=int, nargs="+", default=[2, 5, 15])
    options = arguments.parse_args()
    data, labels, group_by = DATA_SETS[options.name]
    command = [
        sys.executable,
        "-m",
        "augsearch",
        "search",
        options.data / data,
        "--strategy",
        options.strategy,
    ]
    command += ["--labels", options.data / labels, "--group-by", group_by] if labels else []
    print_head("data", "strategy", "budget", "took", "off by", "counts")
    for minutes in options.minutes:
        with TemporaryDirectory() as out:
            start = time.monotonic()
            given = ["--budget", f"{minutes}m", "--workers", str(options.workers), "--out", out]
            subprocess.run([*command, *given], check=True, stdout=sys.stderr)
            seconds = time.monotonic() - start
            settings = flattened(json.loads(Path(out, "run.json").read_text())["settings"])
        counts = ", ".join(f"{key}={settings[key]}" for key in SHOWN if settings[key] is not None)
        print_row(
            options.name,
            options.strategy,
            f"{minutes}m",
            f"{seconds:.0f} s",
            f"{seconds / 60 / minutes - 1:+.1%}",
            counts,
        )


if __name__ == "__main__":
    main()
