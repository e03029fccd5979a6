"""The tables and the plot of what strategies.py has stored so far. No training."""

from pathlib import Path

import pandas as pd
from harness import ALL_SETS, print_head, print_row
from matplotlib.figure import Figure
from retraining import scores
from scipy import stats
from strategies import BUDGETS, BUDGETS_ON, MULTI_CROP, NORMAL, OTHER_TRAININGS, PRESETS, best_preset

PLOT = Path(__file__).parents[1] / "docs" / "images" / "strategies.png"
FOUND, NO_LABELS = "auto-10m", "auto-10m-0-labels"
STYLES = (("#0072B2", "o"), ("#D55E00", "s"), ("#009E73", "^"))


def by_seed(data: str, training: str = NORMAL.name) -> pd.DataFrame:
    rows = scores().query("data == @data and training == @training")
    return rows.pivot_table(index="seed", columns="policy", values="score")


def gains(data: str, name: str, training: str = NORMAL.name) -> pd.Series:
    """Over the best preset, by seed."""
    table = by_seed(data, training).reindex(columns=[name, best_preset(data)])
    return (table.iloc[:, 0] - table.iloc[:, 1]).dropna()


def with_interval(values: pd.Series) -> str:
    reach = stats.t.ppf(0.975, len(values) - 1) * values.sem()
    return f"{values.mean():+z.1f} ({values.mean() - reach:+z.1f} to {values.mean() + reach:+z.1f})"


def print_gains(sets: list[str]) -> None:
    others = (NO_LABELS, *MULTI_CROP)
    print_head(
        "data",
        "best preset",
        "its score",
        "`auto`",
        "without labels",
        *(f"`{each}`'s views" for each in MULTI_CROP),
    )
    means = pd.DataFrame(
        {data: {name: gains(data, name).mean() for name in (FOUND, *others)} for data in sets}
    )
    for data in sets:
        own = by_seed(data)[best_preset(data)]
        rest = (f"{means.loc[name, data]:+z.1f}" for name in others)
        print_row(
            data,
            f"`{best_preset(data)}`",
            f"{own.mean():.1f} ± {own.std():.1f}",
            with_interval(gains(data, FOUND)),
            *rest,
        )
    print_row("mean", "", "", *(f"{mean:+z.1f}" for mean in means.mean(axis=1, skipna=False)))


def print_other_trainings(sets: list[str]) -> None:
    print_head("training", "data", "best preset's score", "`auto`", "each seed")
    for training, names in OTHER_TRAININGS:
        for data in (each for each in names if each in sets and len(gains(each, FOUND, training.name))):
            own, level = (
                gains(data, FOUND, training.name),
                by_seed(data, training.name)[best_preset(data)].mean(),
            )
            print_row(
                training.name,
                data,
                f"{level:.1f}",
                f"{own.mean():+z.1f}",
                ", ".join(f"{each:+z.1f}" for each in own),
            )


def plot(sets: list[str]) -> None:
    figure = Figure(figsize=(6, 3.2), layout="constrained")
    axes = figure.subplots()
    axes.axhline(0, color="grey", ls=":", lw=1)
    for data, (colour, marker) in zip(sets, STYLES, strict=False):
        table = pd.DataFrame({minutes: gains(data, f"auto-{minutes}m") for minutes in BUDGETS})
        axes.errorbar(BUDGETS, table.mean(), table.sem(), color=colour, marker=marker, label=data, capsize=2)
    axes.set(xscale="log", xlabel="budget, minutes on two cores", ylabel="gain over the best preset ± SE")
    axes.set_xticks(BUDGETS, map(str, BUDGETS))
    axes.minorticks_off()
    figure.legend(loc="outside right upper", frameon=False)
    figure.savefig(PLOT, dpi=110)


def main() -> None:
    sets = [data for data in ALL_SETS if {FOUND, *PRESETS} <= set(by_seed(data))]
    print_gains(sets)
    print()
    print_other_trainings(sets)
    if plotted := [
        data for data in BUDGETS_ON if {f"auto-{each}m" for each in BUDGETS} <= set(by_seed(data))
    ]:
        plot(plotted)


if __name__ == "__main__":
    main()
