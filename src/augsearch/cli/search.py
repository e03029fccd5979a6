"""`augsearch search`."""

from typing import Any

import augsearch
from augsearch.cli.options import DATA, USUAL, Data, command, either, option
from augsearch.cli.printing import carried_over, command_line, picked, print_json, print_lines, rows_of
from augsearch.console import duration
from augsearch.methods.catalogue import CLOSED_FORM, SUPERVISED
from augsearch.settings.strategies import strategy_names

_STRATEGIES = [f"{name} (the default)" if name == "auto" else name for name in strategy_names()]
_VERDICT = ("outcome", "metric", "against", "gain", "interval", "seeds", "covers", "by_group", "recommended")


@command("workers", "cluster", *USUAL, strategy=option(str, "NAME", f"{either(_STRATEGIES)}."))
def search(data: Data, *, as_json: bool, **given: Any) -> None:
    """Search for an augmentation policy, and say whether it is better than the standard one."""
    from augsearch.policy.words import describe_views
    from augsearch.report.pipelines import is_pipeline
    from augsearch.report.sentences import headline, verdict_details
    from augsearch.runs.class_gains import gains_by_class
    from augsearch.runs.folder import RunFolder
    from augsearch.runs.records import FOUND, UNTRAINED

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
        return
    is_default = result.method == "simclr" and given["recipe"] is None
    shared = carried_over(given) | {"method": None if is_default else result.method}
    next_steps = [
        command_line("explain", folder.path),
        command_line("pretrain", data, policy=folder.path, **shared),
    ]
    if result.method == CLOSED_FORM:
        # Its weights are final, and the encoder's settings are in them.
        reading = {name: given[name] for name in DATA}
        next_steps[1] = command_line("features", data, encoder=folder.path, out="features.npz", **reading)
    if result.method == SUPERVISED:
        # This user has a training of their own, which the policy is for.
        own = [each for each in carried_over(given)["set"] if each.startswith("operation_modules=")]
        export = command_line("export", folder.path, to="torchvision", set=own, out="augmentation.py")
        next_steps = [export, next_steps[0]]
    if verdict.outcome == "unverified":
        with_labels = shared | {"labels": given["labels"] or "LABELS.csv", "no_labels": False}
        against = UNTRAINED if verdict.against in result.references else verdict.against
        next_steps.append(command_line("compare", data, policy=[against, folder.path], **with_labels))
    is_switched = result.recommended != FOUND
    others = (folder.found_path if is_switched else None, folder.two_views_path if result.two_views else None)
    is_headless = result.method == SUPERVISED and run.weights is not None
    head = "decoder" if record.data.task == "segmentation" else "classifier"
    weights = f"{run.weights} (the encoder, without its {head})" if is_headless else run.weights
    files = (folder.policy_path, *others, run.report, weights)
    heading = f"Policy (the test chose {result.recommended}):" if is_switched else "Policy:"
    print_lines(
        [
            "",
            "Keep your pipeline. Its translation:" if is_pipeline(result, result.recommended) else heading,
            *(f"  {line}" for line in describe_views(run.policy.views, lines_for_a_stage=3)),
            f"Verdict: {headline(record)}",
            *(f"  {line}" for line in (*verdict_details(record), *result.notes)),
            f"Files ({result.trials} trials, {duration(result.seconds)}):",
            *(f"  {path}" for path in files if path is not None),
            "Next:",
            *(f"  {line}" for line in next_steps),
        ]
    )
