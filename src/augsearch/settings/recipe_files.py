"""The recipes' files, apart from the settings' model, whose import `--help` can do without."""

from importlib.resources import files

RECIPES = files("augsearch.settings") / "recipes"


def recipe_names() -> list[str]:
    return sorted(entry.name.removesuffix(".toml") for entry in RECIPES.iterdir())
