"""What part a setting plays. A field says so in its annotation, and a section's role holds for all its fields."""

from enum import Flag, auto


class Role(Flag):
    HARDWARE = auto()
    """A resumed run may be on other hardware, so it takes these from its new command alone."""
    UPKEEP = auto()
    """Logs, timeouts and the cache. A cache that turns lossy changes the data's fingerprint, which is checked."""
    DISPLAY = auto()
    """Decides only what is drawn."""
    FILE = auto()
    """May name a file, which may move: a run checks its content, and keeps its folder private."""
    WEIGHTS = auto()
    """Likewise, for a weights file or a run folder. Nothing that they were trained on is tested on."""
    COUNT = auto()
    """Raising it extends a run. One that is left open comes from the budget."""
    SEARCH = auto()
    """Belongs to one search, so a next command on the same data has no use for it."""

    MACHINE = HARDWARE | UPKEEP
    NO_RESULT = MACHINE | DISPLAY
    PATH = FILE | WEIGHTS
