"""The settings under `explain.`, `preview.` and `landscape.`. They change no run's result."""

from typing import Literal

from pydantic import Field

from augsearch.settings.section import Section


class ExplainSettings(Section):
    pictures: bool = True
    """Show some of your images in the report. They are kept in `pictures/` beside it. Every command that writes a
    report takes this setting."""
    embed_pictures: bool = False
    """Put those images into report.html itself, so that whoever gets the file sees them."""
    features: bool = True
    """Make `explain` measure LID under each policy, and draw t-SNE maps of the features."""
    feature_images: int | None = Field(default=None, ge=8, le=20_000)
    """The number of images for LID and the maps. By default it is 500, and fewer with a slow encoder."""
    landscapes: bool = True
    """Make `explain` fine-tune the kept encoders and draw their loss landscapes."""
    retrain: bool = False
    """After `evolve` or `random`, also replace each operation of the chosen policy and train again, to see how much
    it matters."""


class PreviewSettings(Section):
    show: Literal["views", "operations", "stages"] = "views"
    """What `preview` draws: images beside their views, each operation across its magnitudes, or one image stage by
    stage."""


class LandscapeSettings(Section):
    points: int = Field(default=21, ge=3, le=101)
    """The number of grid points along each direction of a loss landscape."""
    extent: float = Field(default=0.5, gt=0)
    """How far the grid reaches, as a fraction of each filter's norm."""
    images: int = Field(default=256, ge=2)
    """The number of validation images on which the loss is measured."""
