"""Several runs, sorted into setups: the runs of one setup differ in their seed alone."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from augsearch.analysis.history import History
from augsearch.settings.model import defaults, has_role
from augsearch.settings.roles import Role

_NO_FACTOR = ("threads", "seed", "seeds", "verdict.seeds", "method", "methods", "strategy")
_SHOWN_BARE = ("data", "strategy", "method", "policies")


@dataclass(frozen=True, eq=False)
class Setup:
    factors: Mapping[str, str]
    """What was asked for, not the counts that a budget gave: those follow the machine's load."""
    telling: tuple[str, ...]
    """Enough factors to tell it from the other setups on its data."""
    runs: Mapping[int, History]
    """By seed. A repeat of a seed adds no evidence, and is left out."""

    @property
    def first(self) -> History:
        return next(iter(self.runs.values()))

    @property
    def is_search(self) -> bool:
        return self.first.record.command == "search"

    def name(self, without: Collection[str] = ()) -> str:
        return self.in_words(key for key in self.telling if key not in without)

    def in_words(self, keys: Iterable[str]) -> str:
        return ", ".join(self.factor_in_words(key) for key in keys if key in self.factors)

    def factor_in_words(self, key: str) -> str:
        value = self.factors.get(key, "default")
        return value if key in _SHOWN_BARE else f"batch {value}" if key == "batch_size" else f"{key}={value}"

    def differences(self, other: "Setup") -> list[str]:
        return [
            key
            for key in {**self.factors, **other.factors}
            if self.factors.get(key) != other.factors.get(key)
        ]


def sort_into_setups(histories: Sequence[History]) -> list[Setup]:
    data = _told_apart([(each.record.data.name, each.record.data.fingerprint) for each in histories])
    # Scores on folds of all labels and on the test split alone are of different images.
    data = [
        f"{name} in {each.result.folds} folds" if each.result.folds > 1 else name
        for name, each in zip(data, histories, strict=True)
    ]
    policies = _told_apart([(_named_policies(each), each.record.inputs.policies) for each in histories])
    factors = [
        {"data": name} | _factors(history) | ({"policies": named} if _named_policies(history) else {})
        for history, name, named in zip(histories, data, policies, strict=True)
    ]
    for key in (key for key in defaults() if has_role(key, Role.PATH)):
        # Different files may have one stand-in.
        named = [
            (own, each.record.inputs.of_setting(key)) for own, each in zip(factors, histories, strict=True)
        ]
        for name in set(data):
            alike = [(own, content) for own, content in named if key in own and own["data"] == name]
            distinct = _told_apart([(own[key], content) for own, content in alike])
            for (own, _), shown in zip(alike, distinct, strict=True):
                own[key] = shown
    runs: dict[int, dict[int, History]] = {}
    for history, own in zip(histories, factors, strict=True):
        runs.setdefault(factors.index(own), {}).setdefault(history.settings["seed"], history)
    return [
        Setup(
            factors[first],
            _telling([each for each in factors if each["data"] == data[first]]),
            dict(sorted(by_seed.items())),
        )
        for first, by_seed in runs.items()
    ]


def _telling(setups: Sequence[Mapping[str, str]]) -> tuple[str, ...]:
    def distinct(keys: Sequence[str]) -> int:
        return len({tuple(each.get(key) for key in keys) for each in setups})

    keys = ["method", *(key for key in ("strategy", "batch_size") if distinct([key]) > 1)]
    for key in dict.fromkeys(key for each in setups for key in each):
        if distinct([*keys, key]) > distinct(keys):
            keys.append(key)
    return tuple(keys)


def _factors(history: History) -> dict[str, str]:
    settings, record = history.settings, history.record
    # A setting with a fixed default counts by its value, whether it was typed or not.
    asked = {key: value for key, value in settings.items() if defaults().get(key) is not None} | record.given
    given = {
        key: value if isinstance(value, str) else json.dumps(value)
        for key, value in asked.items()
        if value != defaults().get(key) and key not in _NO_FACTOR and not has_role(key, Role.NO_RESULT)
    }
    main = {
        "method": "+".join(settings["methods"] or [settings["method"]]),
        "strategy": settings["strategy"] if record.command == "search" else record.command,
        "batch_size": str(settings["batch_size"]),
    }
    return main | given | main


def _named_policies(history: History) -> str:
    return "" if history.record.command == "search" else "/".join(history.result.policies)


def _told_apart(named: Sequence[tuple[str, object]]) -> list[str]:
    """The names, numbered where one name stands for different contents."""
    names = []
    for name, content in named:
        contents = list(dict.fromkeys(repr(other) for same, other in named if same == name))
        names.append(name if len(contents) == 1 else f"{name} ({contents.index(repr(content)) + 1})")
    return names
