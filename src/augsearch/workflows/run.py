"""A finished run, read from its folder."""

import html
import os
from pathlib import Path
from typing import TYPE_CHECKING

from augsearch.errors import InputError
from augsearch.policy.schema import Policy
from augsearch.report.sentences import headline, verdict_details
from augsearch.runs.folder import RunFolder
from augsearch.runs.records import Row, Verdict
from augsearch.runs.stored import stored_policy

if TYPE_CHECKING:
    import pandas as pd


class Run:
    """What `search`, `compare` and `pretrain` return. `Run(path)` opens a finished one again."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._folder = RunFolder(path)
        result = self._folder.record().result
        if result is None:
            raise InputError(f"The run in {path} is not finished. Repeat its command to resume it.")
        self._result = result

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    def _repr_html_(self) -> str:
        import pandas as pd

        record = self._folder.record()
        lines = [headline(record), *verdict_details(record)] if self.verdict else []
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
        """The policy that was found or pretrained with; in a comparison, the first."""
        return stored_policy(self._result, next(iter(self._result.policies)))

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
        return pd.DataFrame(
            [record.model_dump() for record in self._folder.trials().values()], columns=columns
        )
