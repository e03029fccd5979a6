"""The settings under `explain.`. Like those under `landscape.`, they change no run's result."""

from augsearch.settings.section import Section


class ExplainSettings(Section):
    landscapes: bool = True
    """Fine-tune the kept encoders and measure their loss landscapes."""
    retrain: bool = False
    """Also measure sensitivity by replacing each operation of the chosen chromosome and training again."""
