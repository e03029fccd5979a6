from pathlib import Path

from pydantic import BaseModel

from augsearch.settings.model import settings_model

PAGE = Path(__file__).parents[2] / "docs" / "settings.md"


def rows_of(model, prefix=""):
    for name, field in model.model_fields.items():
        default = field.get_default(call_default_factory=True)
        if isinstance(default, BaseModel):
            yield from rows_of(type(default), f"{name}.")
        else:
            shown = "" if default in (None, (), {}) else f"`{str(default).lower()}`"
            yield f"| `{prefix}{name}` | {shown} | {' '.join(field.description.split())} |"


def test_the_page_has_every_setting_with_its_default_and_meaning():
    rows = [line for line in PAGE.read_text(encoding="utf-8").splitlines() if line.startswith("| `")]
    assert sorted(rows) == sorted(rows_of(settings_model()))
