"""What is removed from each real data set, and whether its groups are found when nothing names them."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import ALL_SETS, located, print_row

import augsearch


def with_unnamed_groups(data: Path, labels: Path, scratch: Path) -> tuple[str, str]:
    """What is taken among columns that say nothing by their names: with the true groups, and with decoys alone."""
    table, rng = pd.read_csv(labels), np.random.default_rng(0)
    column = next((name for name in ("group", "video") if name in table), None)
    targets = [name for name in table if name not in ("path", "split", column)]
    true = table.pop(column) if column else table["path"]
    table["few"], table["many"] = (
        rng.integers(12, size=len(table)),
        rng.integers(len(table) // 4, size=len(table)),
    )
    # Like an age: each group has one value, which it shares with strangers.
    table["shared"] = rng.integers(max(2, true.nunique() // 20), size=true.nunique())[pd.factorize(true)[0]]
    taken = []
    for columns in ({"true": true}, {}):
        table.drop(columns="split").assign(**columns).to_csv(scratch / "unnamed.csv", index=False)
        found = augsearch.inspect(data, labels=scratch / "unnamed.csv", settings={"target": targets})
        taken.append(found["grouped_by"] or "none")
    return taken[0] if column else "", taken[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    root = parser.parse_args().data
    print_row(
        "set", "images", "groups", "copies", "removed", "taken among unnamed columns", "among decoys alone"
    )
    print_row(*["---"] * 7)
    with tempfile.TemporaryDirectory() as folder:
        for name in ALL_SETS:
            data, labels, _ = located(root, name)
            found = augsearch.inspect(data, labels=labels)
            unnamed = with_unnamed_groups(data, labels, Path(folder)) if labels else ("", "")
            counts = found["images"], found["groups"], found["duplicates"], found["leakage"]["removed"]
            print_row(name, *(f"{count:,}" for count in counts), *unnamed)


if __name__ == "__main__":
    main()
