"""`augsearch preview`."""

from pathlib import Path
from typing import Any

import augsearch
from augsearch.cli.options import POLICIES, USUAL, Data, as_setting, command, option
from augsearch.cli.printing import print_json, print_lines


@command(
    *USUAL,
    policy=option(str, "P", f"{POLICIES} Leave it out with --set preview.show=operations."),
    out=option(Path, "PATH", "A PNG or JPEG file, or a folder. Default: under runs/."),
)
def preview(data: Data, *, as_json: bool, **given: Any) -> None:
    """Draw a picture of your images beside the augmented views that a policy makes of them.

    --set preview.show=operations draws each operation from weak to strong.
    --set preview.show=stages draws one image after each step of the policy.
    """
    as_setting("budget", given)
    path = augsearch.preview(data, **given)
    if as_json:
        print_json({"picture": path})
    else:
        print_lines([f"The picture is {path}"])
