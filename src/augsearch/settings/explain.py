"""The settings under `explain.`, `preview.` and `landscape.`. They change no run's result."""

from typing import Literal

from pydantic import Field

from augsearch.settings.section import Section


class ExplainSettings(Section):
    pictures: bool = True
    """Show some of your images in the report, from `pictures/` beside it. Every command with a report takes it."""
    embed_pictures: bool = False
    """Put those images into report.html itself, so that whoever gets the file sees them."""
    features: bool = True
    """Measure LID under each policy, and map the kept encoders' features by t-SNE."""
    feature_images: int | None = Field(default=None, ge=8, le=20_000)
    """Images for both. By default 500, and fewer under a slow encoder."""
    landscapes: bool = True
    """Fine-tune the kept encoders and measure their loss landscapes."""
    retrain: bool = False
    """Also measure sensitivity by replacing each operation of the chosen chromosome and training again."""


class PreviewSettings(Section):
    show: Literal["views", "operations", "stages"] = "views"
    """Images beside their views, each operation across its magnitudes, or one image stage by stage."""


class LandscapeSettings(Section):
    points: int = Field(default=21, ge=3, le=101)
    """Grid points along each direction."""
    extent: float = Field(default=0.5, gt=0)
    """How far the grid reaches, as a fraction of each filter's norm."""
    images: int = Field(default=256, ge=2)
    """Validation images on which the loss is measured."""
