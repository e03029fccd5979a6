"""The task that a plain search of the demo's digits stands for. The search itself knows nothing of it."""

from pathlib import Path

from augsearch.console import note
from augsearch.settings.loading import load_settings
from augsearch.settings.model import Settings, has_role
from augsearch.settings.roles import Role

DEMO = "demo"


def with_demo_task(data: object, settings: Settings) -> Settings:
    """Any setting that describes a task of the user's own leaves the digits as they are, with all their labels."""
    given = settings.given()
    has_own_task = any(key not in ("seed", "budget") and not has_role(key, Role.NO_RESULT) for key in given)
    if not isinstance(data, str) or data != DEMO or Path(DEMO).exists() or has_own_task:
        return settings
    note(
        "The demo looks for a policy with two views, to pretrain on scikit-learn's digits when only ten images of "
        "each digit have a label. To vary this task, add --recipe demo to your own options."
    )
    return load_settings(DEMO, overrides=given)
