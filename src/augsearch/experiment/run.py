"""A finished run, read from its folder."""

import html
import os
from pathlib import Path
from typing import TYPE_CHECKING

from augsearch.errors import InputError
from augsearch.policy.schema import Policy
from augsearch.report.sentences import headline, verdict_details
from augsearch.runs.folder import RunFolder
from augsearch.runs.records import FOUND, Row, Verdict
from augsearch.runs.stored import stored_policy

if TYPE_CHECKING:
    import pandas as pd


class Run:
    """What `search`, `compare` and `pretrain` return. `Run(path)` opens a finished one again."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._folder = RunFolder(path)
        self._record = self._folder.named_record()
        result = self._record.result
        if result is None:
            raise InputError(f"The run in {path} is not finished. Repeat its command to resume it.")
        self._result = result

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    def _repr_html_(self) -> str:
        import pandas as pd

        lines = [headline(self._record), *verdict_details(self._record)] if self.verdict else []
        columns = {
            "policy": "policy",
            "mean": self._result.metric,
            "gain": "gain over the first",
            "status": "status",
        }
        rows = pd.DataFrame([row.model_dump() for row in self.rows], columns=list(columns)).rename(
            columns=columns
        )
        table = rows.dropna(axis=1, how="all").to_html(index=False, float_format="{:.1f}".format)
        paragraphs = (f"<p>{html.escape(line)}</p>" for line in (*lines, f"Report: {self.report}"))
        return "".join([*paragraphs, table, self.policy._repr_html_()])

    def __fspath__(self) -> str:
        """So that a run can stand wherever its folder can."""
        return str(self.path)

    @property
    def path(self) -> Path:
        return self._folder.path

    @property
    def policy(self) -> Policy:
        """What the run recommends, or was pretrained with; in a comparison, the first.

        After a search it is the found policy, unless a baseline policy clearly beat that on the test split.
        """
        return stored_policy(self._result, self._result.recommended)

    @property
    def found(self) -> Policy | None:
        """What the search found, which the verdict describes. None unless the run is a search."""
        return None if self.verdict is None else stored_policy(self._result, FOUND)

    @property
    def look(self) -> int:
        """Which of the run's results this is: 1, and one more for each extension."""
        return self._result.look

    @property
    def level(self) -> float:
        """Of the intervals in `rows` and `verdict`: 0.95 at the first look, and higher at each later one."""
        return self._result.level

    @property
    def verdict(self) -> Verdict | None:
        """None unless the run is a search."""
        return self._result.verdict

    @property
    def rows(self) -> tuple[Row, ...]:
        """Each policy's scores: in the order given or, for a search, the found policy and then the baselines."""
        return self._result.rows

    @property
    def report(self) -> Path:
        return self._folder.report_path

    @property
    def weights(self) -> Path | None:
        """The encoder trained under `policy`, as safetensors. A comparison has none."""
        return self._folder.weights_path if self._folder.weights_path.exists() else None

    @property
    def trials(self) -> "pd.DataFrame":
        """One row for each trial, in the order in which they finished."""
        import pandas as pd

        columns = ["key", "phase", "name", "method", "seed", "steps", "status", "score", "seconds", "policy"]
        table = pd.DataFrame(
            [record.model_dump() for record in self._folder.trials().values()], columns=columns
        )
        given = table["name"].replace(self._folder.private().names.policies)
        return table.assign(name=given.where(table["phase"] == "final", table["name"]))
