"""The tables and the plot of what strategies.py has stored so far. No training."""

from dataclasses import replace
from pathlib import Path
from statistics import mean

import pandas as pd
from harness import DATA_SETS, print_head, print_row
from matplotlib.figure import Figure
from retraining import scores
from scipy import stats
from strategies import ALL_STRATEGIES_ON, LARGER, NORMAL, PRESETS, SEARCHES, best_preset

PLOT = Path(__file__).parents[1] / "docs" / "strategies.png"
FULLY_LABELLED = tuple(dict.fromkeys(search.name for search in SEARCHES if search.labels is None))
STYLES = {
    "auto": ("#0072B2", "o"),
    "dda": ("#D55E00", "s"),
    "evolve": ("#009E73", "^"),
    "random": ("#CC79A7", "v"),
}


def by_seed(data: str, training: str = NORMAL.name) -> pd.DataFrame:
    rows = scores().query("data == @data and training == @training")
    return rows.pivot_table(index="seed", columns="policy", values="score")


def level(table: pd.DataFrame, name: str) -> str:
    return f"{table[name].mean():.1f} ± {table[name].std():.1f}" if name in table else ""


def gain(table: pd.DataFrame, name: str, other: str) -> str:
    """With the 95% interval over paired seeds."""
    if name not in table or other not in table:
        return ""
    gains = (table[name] - table[other]).dropna()
    reach = stats.t.ppf(0.975, len(gains) - 1) * gains.sem()
    return f"{gains.mean():+.1f} ({gains.mean() - reach:+.1f} to {gains.mean() + reach:+.1f})"


def print_scores(tables: dict[str, pd.DataFrame]) -> None:
    print_head("policy", *tables)
    for name in (*PRESETS, *FULLY_LABELLED):
        if any(name in table for table in tables.values()):
            print_row(name, *(level(table, name) for table in tables.values()))
    print_row(
        "auto over the best preset", *(gain(t, "auto-15m", best_preset(data)) for data, t in tables.items())
    )


def print_larger() -> None:
    print_head("data", "training", "`simclr`", "best preset", "`auto`", "over `simclr`", "over that preset")
    for data, training in ((name, each) for name in LARGER for each in LARGER[name]):
        if "auto-15m" in (table := by_seed(data, training.name)):
            others = ("simclr", best_preset(data))
            levels = (level(table, name) for name in (*others, "auto-15m"))
            print_row(data, training.name, *levels, *(gain(table, "auto-15m", other) for other in others))


def print_leads(tables: dict[str, pd.DataFrame]) -> None:
    print_head("auto-15m over", *tables, "mean")
    for name in ("simclr", *FULLY_LABELLED):
        leads = [(t["auto-15m"] - t[name]).mean() for t in tables.values() if {"auto-15m", name} <= set(t)]
        if leads and name != "auto-15m":
            print_row(name, *(gain(t, "auto-15m", name) for t in tables.values()), f"{mean(leads):+.2f}")


def print_few_labels(tables: dict[str, pd.DataFrame]) -> None:
    print_head("data", "labels", "score", "over the same search with every label", "over `simclr`")
    for search in SEARCHES:
        if search.labels is not None and search.name in (table := tables.get(search.data, ())):
            others = (replace(search, labels=None).name, "simclr")
            gains = (gain(table, search.name, other) for other in others)
            print_row(search.data, search.labels, level(table, search.name), *gains)


def plot(tables: dict[str, pd.DataFrame]) -> None:
    figure = Figure(figsize=(3.4 * len(tables), 3.2), layout="constrained")
    for axes, (data, table) in zip(
        figure.subplots(1, len(tables), squeeze=False)[0], tables.items(), strict=True
    ):
        for name in dict.fromkeys(("simclr", best_preset(data))):
            axes.axhline(table[name].mean(), color="grey", ls=":", lw=1)
            axes.annotate(name, (9.5, table[name].mean()), color="dimgrey", ha="center", va="bottom")
        for place, (strategy, (colour, marker)) in enumerate(STYLES.items()):
            own = [
                s
                for s in SEARCHES
                if (s.data, s.strategy, s.labels) == (data, strategy, None) and s.name in table
            ]
            found, minutes = table[[s.name for s in own]], [s.minutes + 0.4 * place for s in own]
            axes.errorbar(minutes, found.mean(), found.sem(), color=colour, marker=marker, label=strategy)
        axes.set(title=data, xlabel="budget, minutes on two cores", xlim=(0, 17), xticks=(0, 4, 15))
        axes.margins(y=0.12)
    figure.axes[0].set_ylabel("test score ± standard error")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right upper", frameon=False)
    figure.savefig(PLOT, dpi=110)


def main() -> None:
    tables = {data: table for data in DATA_SETS if set(PRESETS) <= set(table := by_seed(data))}
    print_scores(tables)
    print()
    print_leads(tables)
    print()
    print_larger()
    print()
    print_few_labels(tables)
    plot({data: table for data, table in tables.items() if data in ALL_STRATEGIES_ON})


if __name__ == "__main__":
    main()
