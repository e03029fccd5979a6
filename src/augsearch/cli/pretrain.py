"""`augsearch pretrain`."""

from typing import Annotated, Any

from typer import Option

import augsearch
from augsearch.cli.options import POLICIES, USUAL, Data, command
from augsearch.cli.printing import print_json

_Policy = Annotated[str, Option(metavar="P", help=POLICIES)]


@command(*USUAL)
def pretrain(data: Data, policy: _Policy, *, as_json: bool, **given: Any) -> None:
    """Train an encoder with one policy, and save its weights as a safetensors file."""
    from augsearch.cli.ending import print_ending
    from augsearch.runs.folder import RunFolder

    run = augsearch.pretrain(data, policy, **given)
    if as_json:
        print_json(
            {"run": run.path, "weights": run.weights, "report": run.report, "status": run.rows[0].status}
        )
        return
    folder = RunFolder(run.path)
    print_ending(folder, folder.named_record(), data, given)
