"""One module for each library, named as `--to` names it. Each defines `TARGET`."""

import pkgutil


def target_names() -> list[str]:
    return sorted(module.name for module in pkgutil.iter_modules(__path__))
