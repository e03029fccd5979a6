"""How well each cheap or label-free measure ranks policies, from the stored table of trial_table.py. No training.

Each is taken from a short trial. Spearman's correlation is with the probe of the same trial over all rows, and with the
probe of a training four times as long on another seed, over the rows that have one.
"""

import pandas as pd
from harness import DATA_SETS, print_head, print_row
from trial_table import LONG, SHORT, stored


def main() -> None:
    columns = {}
    for name in DATA_SETS:
        if len(table := stored(name)):
            short, long = (table[table.steps == steps].set_index("row") for steps in (SHORT, LONG))
            judges = short.drop(columns=["steps", "start", "edits"])
            columns[f"{name}: same ({len(short)})"] = judges.corrwith(short.score, method="spearman")
            columns[f"{name}: long ({len(long)})"] = judges.corrwith(long.score, method="spearman")
    print_head("measure", *columns)
    for judge, row in pd.DataFrame(columns).iterrows():
        print_row(judge, *(f"{value:.2f}" for value in row))


if __name__ == "__main__":
    main()
