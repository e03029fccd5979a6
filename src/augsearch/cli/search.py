"""`augsearch search`."""

from typing import Any

import augsearch
from augsearch.cli.options import USUAL, Data, command, either, option
from augsearch.cli.printing import picked, print_json, rows_of
from augsearch.settings.strategies import strategy_names

_STRATEGIES = [f"{name} (the default)" if name == "auto" else name for name in strategy_names()]
_VERDICT = ("outcome", "metric", "against", "gain", "interval", "seeds", "covers", "by_group", "recommended")


@command("workers", "cluster", *USUAL, strategy=option(str, "NAME", f"How to search: {either(_STRATEGIES)}."))
def search(data: Data, *, as_json: bool, **given: Any) -> None:
    """Search for an augmentation policy, and test whether it beats the standard one, or yours."""
    from augsearch.cli.ending import print_ending
    from augsearch.runs.class_gains import gains_by_class
    from augsearch.runs.folder import RunFolder

    run = augsearch.search(data, **given)
    folder = RunFolder(run.path)
    record = folder.named_record()
    result, verdict = record.finished, record.verdict
    if as_json:
        baselines = [picked(each, "name", "gain", "interval", "by_group") for each in verdict.baselines]
        trained = picked(verdict.trained, "encoder", "size", "steps")
        removals = [picked(each, "part", "row", "gain", "interval") for each in verdict.removals]
        hurt = [
            {"policy": each.policy, "against": each.against, "class": loss.name}
            | picked(loss.own, "gain", "interval", "covers_groups")
            for each in gains_by_class(record)
            for loss in each.clear_losses
        ]
        print_json(
            {
                "run": folder.path,
                "policy": folder.policy_path,
                "found": folder.found_path if folder.found_path.exists() else folder.policy_path,
                "two_views": {
                    "policy": folder.two_views_path if folder.two_views_path.exists() else None,
                    "gives_up": result.two_views and result.two_views.gives_up,
                },
                "report": run.report,
                "weights": run.weights,
                **picked(
                    result,
                    "trials",
                    "seconds",
                    "method",
                    "split",
                    "look",
                    "level",
                    "notes",
                    "references",
                    "folds",
                ),
                "verdict": picked(verdict, *_VERDICT)
                | {"baselines": baselines, "trained": trained, "removals": removals},
                "hurt_classes": hurt,
                # A row's gain is over the found policy: the verdict's, with the opposite sign.
                "rows": rows_of(result),
            }
        )
    else:
        print_ending(folder, record, data, given)
