"""`augsearch pretrain`."""

from typing import Annotated, Any

from typer import Option

import augsearch
from augsearch.cli.options import POLICIES, USUAL, Data, command
from augsearch.cli.printing import carried_over, command_line, print_json, print_lines

_Policy = Annotated[str, Option(metavar="P", help=POLICIES)]


@command(*USUAL)
def pretrain(data: Data, policy: _Policy, *, as_json: bool, **given: Any) -> None:
    """Train an encoder under a policy, and write its weights as plain safetensors."""
    run = augsearch.pretrain(data, policy, **given)
    if as_json:
        print_json(
            {"run": run.path, "weights": run.weights, "report": run.report, "status": run.rows[0].status}
        )
        return
    next_step = command_line("evaluate", data, encoder=run.path, **carried_over(given) | {"no_labels": False})
    print_lines(["", f"Weights: {run.weights}", f"Report: {run.report}", "Next:", f"  {next_step}"])
