"""The policies that ship with the package, as ordinary policy files. A released preset never changes."""

from pathlib import Path

PRESET_FOLDER = Path(__file__).with_name("preset_files")


def preset_names() -> tuple[str, ...]:
    return tuple(sorted(file.stem for file in PRESET_FOLDER.glob("*.json")))
