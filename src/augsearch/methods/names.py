"""The methods' names, without torch. A method is a module here that has a preset of its name."""

import pkgutil

from augsearch import methods
from augsearch.policy.presets import preset_names


def method_names() -> list[str]:
    return sorted(
        {module.name for module in pkgutil.iter_modules(methods.__path__)}.intersection(preset_names())
    )
