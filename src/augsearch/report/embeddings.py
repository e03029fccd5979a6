"""LID under each policy, and t-SNE maps of the features, as in figure 4 of Zhou et al. (2024)."""

from collections import Counter
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.patheffects import withStroke
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from augsearch.analysis.embeddings import UNLABELLED, Dimensions, FeatureMap, Features
from augsearch.report.blocks import Block, Caution, Figure, Section, Table
from augsearch.report.charts import (
    BLUE,
    COLOURS,
    PALE,
    PALE_BLUE,
    RED,
    chart,
    colour,
    label,
    marker,
    name_rows,
)
from augsearch.report.row_names import row_label
from augsearch.wording import counted

_ANCHOR, _TITLE = "features", "Maps of the features"
_NAMED_CLASSES, _NAMED_COMBINATIONS = 10, 7
_LONGEST_NAME_ON_THE_MAP = 12
_BINS = 30


def features_section(features: Features | str, *, is_supervised: bool = False) -> Section:
    """Given a text, the section says why there are none."""
    if isinstance(features, str):
        return Section(_ANCHOR, _TITLE, [Caution(features)])
    blocks: list[Block] = [
        "An image's local intrinsic dimension (LID) says in how many directions the features of its "
        f"{features.neighbours} nearest neighbours spread. Higher is not always better, since noise raises it "
        "too. On a t-SNE map, images that lie close together have similar features, but the sizes of clusters and "
        "the gaps between them mean little."
    ]
    if is_supervised:
        blocks.append(
            Caution(
                "The encoders were trained on these images and their labels, so new images will separate less well."
            )
        )
    elif features.labels:
        blocks.append("Labels played no part in the pretraining.")
    dimensions, first = features.dimensions, features.maps[0]
    if isinstance(dimensions, str):
        figures = [Figure("LID under each policy", None, f"No LID: {dimensions}")]
    else:
        figures = [_dimensions_chart(dimensions, features.split)]
    if features.labels:
        figures += [_lid_map(first, features)] if first.places else []
    draw = _class_map if features.labels else _lid_map
    for each in features.maps:
        missing = Figure(f"t-SNE, {row_label(each.policy)}", None, f"No map: {each.problem}")
        figures.append(draw(each, features) if each.places else missing)
    blocks.append(figures)
    if isinstance(dimensions, Dimensions):
        blocks.append(_dimensions_table(dimensions))
    return Section(_ANCHOR, _TITLE, blocks)


def _dimensions_chart(dimensions: Dimensions, split: str) -> Figure:
    values = np.array(list(dimensions.by_policy.values()))
    low, high = np.percentile(values, (0.5, 99.5)) * (0.95, 1.05)
    edges = np.geomspace(low, high, _BINS + 1)
    counts = np.array([np.histogram(each.clip(low, high), edges)[0] for each in values])

    def draw(axes: Axes) -> None:
        for row, name in enumerate(dimensions.by_policy):
            floor, mean = row + 0.4, dimensions.mean(name)
            heights = floor - 0.75 * counts[row] / counts.max()
            axes.stairs(
                heights, edges, baseline=floor, fill=True, facecolor=PALE_BLUE, edgecolor=BLUE, lw=0.8
            )
            axes.plot([mean] * 2, [floor, row - 0.4], color=RED, label=None if row else "geometric mean")
        name_rows(axes, [f"{row_label(name)}\n{dimensions.mean(name):.2f}" for name in dimensions.by_policy])
        axes.set(xscale="log", xlabel="LID of one view")
        axes.xaxis.set_major_locator(_ticks(low, high))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_locator(NullLocator())

    caption = (
        f"For each policy, {dimensions.encoder} encoded {counted(values.shape[1], 'view')} of the same {split}. "
        f"Neighbours were sought in batches of {dimensions.batch_size}. The outer bars include all values beyond them."
    )
    return chart("LID under each policy", caption, draw, max(3.4, 0.7 + 0.6 * len(values)))


def _dimensions_table(dimensions: Dimensions) -> Table:
    rows = []
    for name, values in dimensions.by_policy.items():
        lower, median, upper = np.percentile(values, (25, 50, 75))
        rows.append(
            [row_label(name), f"{dimensions.mean(name):.2f}", f"{median:.2f}", f"{lower:.2f} to {upper:.2f}"]
        )
    return Table(["Policy", "Geometric mean", "Median", "Middle half"], rows, "LID of the views")


def _class_map(each: FeatureMap, features: Features) -> Figure:
    places, labels = np.array(each.places), np.array(features.labels, object)
    counts = Counter(name for name in features.labels if name != UNLABELLED)
    is_combined = any(" + " in name for name in counts)
    commonest = counts.most_common(_NAMED_COMBINATIONS if is_combined else _NAMED_CLASSES)
    named = sorted(name for name, _ in commonest)
    rest = np.array([name not in named for name in features.labels])
    fit_on_the_map = not is_combined and all(len(name) <= _LONGEST_NAME_ON_THE_MAP for name in named)

    def draw(axes: Axes) -> None:
        for index, name in enumerate(named):
            own = places[labels == name]
            # Once the colours repeat, shape alone would be too small a difference.
            fill: dict[str, Any] = {"mew": 0} if index < len(COLOURS) else {"mfc": "none", "mew": 0.8}
            axes.plot(*own.T, marker(index), color=colour(index), ms=4, label=label(name), **fill)
            if fit_on_the_map:
                halo = [withStroke(linewidth=3, foreground="white")]
                x, y = own[np.linalg.norm(own - np.median(own, axis=0), axis=1).argmin()]
                axes.text(x, y, label(name), ha="center", va="center", weight="bold", path_effects=halo)
        if rest.any():
            others = UNLABELLED if len(named) == len(counts) else "others"
            axes.plot(*places[rest].T, ".", color=PALE, ms=4, zorder=1, label=others)
        _as_a_map(axes)

    caption = f"{_mapped(each, features)} Labels only colour the map."
    return chart(f"t-SNE by label, {row_label(each.policy)}", caption, draw, 3.4)


def _lid_map(each: FeatureMap, features: Features) -> Figure:
    places = np.array(each.places)
    x, y = places.T
    low, high = np.percentile(each.lid, (2, 98)) * (0.99, 1.01)

    def draw(axes: Axes) -> None:
        dots = axes.scatter(x, y, s=11, c=each.lid, norm=LogNorm(low, high), cmap="viridis", linewidths=0)
        axes.plot(
            *places[each.query], "*", color=RED, mec="white", mew=0.6, ms=13, zorder=3, label="one image"
        )
        nearest = f"its {len(each.neighbours)} nearest"
        axes.plot(*places[list(each.neighbours)].T, "o", color=RED, mfc="none", ms=6, label=nearest)
        bar = axes.figure.colorbar(dots, shrink=0.7, label="LID", ticks=_ticks(low, high), format="{x:g}")
        bar.minorticks_off()
        _as_a_map(axes)

    caption = (
        f"{_mapped(each, features)} The star has the median LID, {each.lid[each.query]:.1f}, and the rings "
        "mark the neighbours that it was computed from."
    )
    return chart(f"t-SNE by LID, {row_label(each.policy)}", caption, draw, 3.4)


def _mapped(each: FeatureMap, features: Features) -> str:
    return (
        f"The map shows {len(each.places):,} {features.split}, without augmentation, for one seed's encoder."
    )


def _as_a_map(axes: Axes) -> None:
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set(visible=True, color=PALE)


def _ticks(low: float, high: float) -> LogLocator | MaxNLocator:
    if high < 3 * low:
        return MaxNLocator(5)
    return LogLocator(subs=(1, 2, 3, 5, 7) if high < 10 * low else (1, 2, 5))
