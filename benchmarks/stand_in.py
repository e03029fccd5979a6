"""Which cheap encoder ranks designs as ResNet-18 at 64 px does, on validation data.

On ucmerced and flowers, with one seed, the rank correlation of `small` was 0.77 on both, and that of resnet10t
0.77 and 0.94. The difference is within the noise, so the cheaper `small` is the default.
"""

import pandas as pd
from design_table import DESIGNS, trials
from harness import ALL_SETS, parser, print_head, print_row
from stored_trials import USUAL

REFERENCE = "resnet18 at 64 px"
ENCODERS = {
    USUAL: {},
    "small at 64 px": {"size": 64},
    "resnet10t at 32 px": {"encoder": "resnet10t", "size": 32},
    REFERENCE: {"encoder": "resnet18", "size": 64},
}
RANKED = [DESIGNS[index] for index in (0, 1, 2, 5, 8, 10)]
"""Two, five and eight views, each without and with changes of colour."""


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--names", nargs="+", choices=ALL_SETS, default=["ucmerced", "flowers"])
    options = arguments.parse_args()
    print_head("data", "encoder", *(each.name for each in RANKED), "rank correlation", "lost by its choice")
    for data in options.names:
        records = {
            setup: trials(options.data, data, RANKED, options.workers, setup, **ENCODERS[setup])
            for setup in ENCODERS
        }
        table = pd.DataFrame(
            {setup: [each.measures["agreement"] for each in own] for setup, own in records.items()}
        )
        for setup, own in table.items():
            correlation = own.corr(table[REFERENCE], method="spearman")
            lost = table[REFERENCE].max() - table[REFERENCE][own.idxmax()]
            print_row(data, setup, *(f"{each:.1f}" for each in own), f"{correlation:.2f}", f"{lost:.1f}")


if __name__ == "__main__":
    main()
