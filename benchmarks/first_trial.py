"""How long the first search after an install takes to reach its first trial, and what the cores do until then.

Python's bytecode is compiled, as pip leaves it. The caches of kernels and of images are empty. Published weights
are not downloaded again, so run a search once before. Versions take turns, and each figure is the median.
"""

import argparse
import statistics
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import located, print_head, print_row
from timeline import SOURCE, install, search

SECONDS = "seconds until the first trial"


def measured(source: Path, words: list) -> Counter[str]:
    with TemporaryDirectory() as home:
        install(source, Path(home))
        line = search(Path(home), words, until_first_trial=True)
    spent = line.cpu_seconds(line.start, line.first_trial).most_common()
    return Counter({SECONDS: line.first_trial - line.start} | {f"CPU: {name}": cpu for name, cpu in spent})


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("data", type=Path, help="the folder that holds the data sets")
    arguments.add_argument("--before", type=Path, help="the src/ of another version, to compare with")
    arguments.add_argument("--names", nargs="+", default=["demo", "ucmerced"])
    arguments.add_argument("--rounds", type=int, default=1)
    options = arguments.parse_args()
    sources = {"now": SOURCE} | ({"before": options.before} if options.before else {})
    for name in options.names:
        data, labels, group_by = (name, None, None) if name == "demo" else located(options.data, name)
        words = [data, *(["--labels", labels] if labels else [])]
        words += ["--group-by", group_by] if group_by else []
        rounds = [[measured(source, words) for source in sources.values()] for _ in range(options.rounds)]
        print_head(name, *sources)
        for row in dict.fromkeys(row for each in rounds[0] for row in each):
            medians = (statistics.median(each[row] for each in own) for own in zip(*rounds, strict=True))
            print_row(row, *(f"{median:.1f}" for median in medians))


if __name__ == "__main__":
    main()
