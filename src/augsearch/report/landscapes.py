"""Loss landscapes, as surfaces and as contours."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import MaxNLocator

from augsearch.analysis.landscapes import Landscapes, Surface, offsets
from augsearch.analysis.tables import SUPERVISED
from augsearch.report.blocks import Block, Caution, Figure, Section, number
from augsearch.report.charts import chart, colour, label, marker, panels
from augsearch.report.row_names import row_in_words, row_label
from augsearch.wording import counted

ANCHOR, TITLE = "landscapes", "Loss landscapes"
_COLOURS = "viridis"
_SEEN = (
    "The run keeps no classifier, so each encoder got a new one. Those encoders have trained on the validation labels "
    "and the model from scratch has not: compare the policies with each other, and not with it."
)


def landscapes_section(landscapes: Landscapes | str, *, is_supervised: bool = False) -> Section:
    """Given a text, the section says why there are none."""
    if isinstance(landscapes, str):
        return Section(ANCHOR, TITLE, [Caution(landscapes)])
    settings = landscapes.settings
    introduction = (
        "These figures show how quickly the loss rises around a trained model. "
        f"Each model was fine-tuned with labels for {counted(landscapes.steps, 'step')}. Its weights then moved "
        f"along two random directions, by up to {settings.extent:g} times each filter's norm (Li et al., 2018), with "
        f"biases and norm layers fixed. The loss is measured on {counted(settings.images, 'validation image')} "
        f"at {settings.points}x{settings.points} points, and all figures share one scale. One seed and one pair of "
        "directions give an impression, and prove nothing."
    )
    named = [
        (_title(surface, "Trained" if is_supervised else "Pretrained"), surface, landscapes)
        for surface in landscapes.surfaces
    ]
    figures = surface_figures(named)
    if sum(bool(surface.losses) for surface in landscapes.surfaces) > 1:
        figures.append(_profile_chart(landscapes))
    blocks: list[Block] = [introduction, *([Caution(_SEEN)] if is_supervised else []), figures]
    return Section(ANCHOR, TITLE, blocks)


def surface_figures(named: Sequence[tuple[str, Surface, Landscapes]]) -> list[Figure]:
    """On one scale."""
    losses = np.concatenate([surface.grid.ravel() for _, surface, _ in named])
    highest = np.nanmax(losses, initial=1e-6)
    levels = np.asarray(MaxNLocator(14).tick_values(np.nanmin(losses, initial=highest) * 0.999, highest))
    return [_surface_figure(title, surface, landscapes, levels) for title, surface, landscapes in named]


def _surface_figure(title: str, surface: Surface, landscapes: Landscapes, levels: np.ndarray) -> Figure:
    if not surface.losses:
        return Figure(title, None, surface.problem)
    along, extent = offsets(landscapes.settings), landscapes.settings.extent
    alpha, beta = np.meshgrid(along, along, indexing="ij")
    grid, ticks = surface.grid, [-extent, 0, extent]
    names = [f"{tick:g}" for tick in ticks]
    shading = Normalize(levels[0], levels[-1])

    def draw(canvas: Canvas) -> None:
        solid = canvas.add_subplot(1, 2, 1, projection="3d")
        solid.plot_surface(alpha, beta, grid, cmap=_COLOURS, norm=shading, rcount=26, ccount=26, linewidth=0)
        solid.set(zlim=(levels[0], levels[-1]), xticks=ticks, yticks=ticks)
        solid.set_box_aspect(None, zoom=1.12)
        solid.set(xticklabels=[], yticklabels=[], zticklabels=[])
        solid.set_xlabel("\N{GREEK SMALL LETTER ALPHA}", labelpad=-13)
        solid.set_ylabel("\N{GREEK SMALL LETTER BETA}", labelpad=-13)
        flat = canvas.add_subplot(1, 2, 2, aspect=1)
        filled = flat.contourf(alpha, beta, grid, levels, cmap=_COLOURS)
        flat.plot(0, 0, "+", color="white")
        flat.set_xticks(ticks, names)
        flat.set_yticks(ticks, names)
        flat.set_xlabel("\N{GREEK SMALL LETTER ALPHA}", labelpad=1)
        flat.set_ylabel("\N{GREEK SMALL LETTER BETA}", labelpad=-6, rotation=0)
        canvas.colorbar(filled, ax=flat, shrink=0.75, label="loss", ticks=MaxNLocator(5))

    caption = (
        f"The loss is {number(surface.centre, '.3g')} at the centre. Its mean rise to the edge is "
        f"{number(surface.rise, '+.3g')}. "
        f"The model was fine-tuned for {counted(landscapes.steps, 'step')}, and measured on "
        f"{counted(landscapes.settings.images, 'image')}."
    )
    if np.isnan(grid).any():
        caption += " Blank parts have no data: the loss is not finite there."
    return panels(title, caption, draw, 1.9)


def _profile_chart(landscapes: Landscapes) -> Figure:
    along = np.abs(offsets(landscapes.settings)).round(12)
    distances = np.maximum.outer(along, along)
    rings = np.unique(distances)
    surfaces = [surface for surface in landscapes.surfaces if surface.losses]

    def draw(axes: Axes) -> None:
        for index, surface in enumerate(surfaces):
            means = [surface.grid[distances == ring].mean() for ring in rings]
            name = label(row_label(surface.policy or SUPERVISED))
            axes.plot(rings, means, marker=marker(index), ms=3, color=colour(index), label=name)
        axes.set(xlabel="distance from the trained weights", ylabel="loss")

    caption = (
        f"The mean loss at each distance, for {counted(len(surfaces), 'model')}. A steeper line is a sharper "
        "minimum."
    )
    return chart("Loss by distance", caption, draw, 1.9)


def _title(surface: Surface, trained: str) -> str:
    return (
        SUPERVISED.capitalize()
        if surface.policy is None
        else f"{trained} with {row_in_words(surface.policy)}"
    )
