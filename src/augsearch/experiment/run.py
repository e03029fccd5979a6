"""A finished run, read from its folder."""

import html
import os
from pathlib import Path
from typing import TYPE_CHECKING

from augsearch.errors import InputError
from augsearch.policy.rewrites import is_pair
from augsearch.policy.schema import Policy
from augsearch.report.blocks import opening_as_html
from augsearch.report.opening import opening
from augsearch.runs.folder import RunFolder
from augsearch.runs.records import FOUND, Row, Verdict
from augsearch.runs.stored import stored_policy

if TYPE_CHECKING:
    import pandas as pd


class Run:
    """A finished run, as `search`, `compare` and `pretrain` return it. Pass it wherever a run folder is accepted.

    Args:
        path: The folder of a finished run, to open it again.

    Example:
        >>> run = augsearch.pretrain("demo", "simclr", settings={"sample": 100, "steps": 2, "inline": True})
        >>> augsearch.Run(run.path).weights == run.weights
        True
    """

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
        report = f"<p>Report: {html.escape(str(self.report))}</p>"
        return opening_as_html(opening(self._record)) + report + self.policy._repr_html_()

    def __fspath__(self) -> str:
        """So that a run can stand wherever its folder can."""
        return str(self.path)

    @property
    def path(self) -> Path:
        """The run's folder.

        Returns:
            Its path.

        Example:
            >>> run = augsearch.pretrain("demo", "simclr", settings={"sample": 100, "steps": 2, "inline": True})
            >>> run.path.parent.name
            'runs'
        """
        return self._folder.path

    @property
    def policy(self) -> Policy:
        """The policy that the run recommends, or was pretrained with. In a comparison, it is the first.

        After a search it is the found policy, unless a baseline policy clearly beat that on the test split.
        Where that is your own pipeline, this is only its translation, and `origin` has the key "pipeline".

        Returns:
            The `Policy`.

        Example:
            >>> run = augsearch.pretrain("demo", "simclr", settings={"sample": 100, "steps": 2, "inline": True})
            >>> sum(view.count for view in run.policy.views)
            2
        """
        return stored_policy(self._result, self._result.recommended)

    @property
    def found(self) -> Policy | None:
        """The policy that the search found, which the verdict describes.

        Returns:
            The `Policy`, or None unless the run is a search.

        Example:
            >>> run = augsearch.search("demo", settings={"sample": 100, "steps": 2, "inline": True})
            >>> isinstance(run.found, augsearch.Policy)
            True
        """
        return None if self.verdict is None else stored_policy(self._result, FOUND)

    @property
    def two_views(self) -> Policy | None:
        """The best policy with two views of one size, for a training loop that can take no others.

        Returns:
            `policy` if it has such views, and otherwise the best that the search found. None if there is none.

        Example:
            >>> run = augsearch.search("demo", settings={"sample": 100, "steps": 2, "inline": True})
            >>> sum(view.count for view in run.two_views.views)
            2
        """
        if (other := self._result.two_views) is not None:
            return Policy.model_validate(other.policy)
        return self.policy if is_pair(self.policy) else None

    @property
    def look(self) -> int:
        """How many times this run has been scored on its test split. Extending a run scores it again.

        Returns:
            1, and one more for each extension.

        Example:
            >>> quick = {"sample": 100, "steps": 2, "inline": True}
            >>> run = augsearch.compare("demo", ["simclr", "crop"], seeds=2, settings=quick)
            >>> run.look
            1
        """
        return self._result.look

    @property
    def level(self) -> float:
        """The confidence level of the intervals in `rows` and `verdict`.

        Returns:
            0.95 for a run's first result. It rises with each extension, to allow for the repeated testing.

        Example:
            >>> quick = {"sample": 100, "steps": 2, "inline": True}
            >>> run = augsearch.compare("demo", ["simclr", "crop"], seeds=2, settings=quick)
            >>> run.level
            0.95
        """
        return self._result.level

    @property
    def verdict(self) -> Verdict | None:
        """Whether the found policy is better than the baseline, on the test split.

        Returns:
            None unless the run is a search. Otherwise a record with the `gain` in points over the policy
            `against`, its `interval`, and the `outcome`: "better", "no_clear_difference", "worse" or
            "unverified".

        Example:
            >>> run = augsearch.search("demo", settings={"sample": 100, "steps": 2, "inline": True})
            >>> low, high = run.verdict.interval
            >>> low <= run.verdict.gain <= high
            True
        """
        return self._result.verdict

    @property
    def rows(self) -> tuple[Row, ...]:
        """Each policy's scores: in the order given or, for a search, the found policy and then the baselines.

        Returns:
            Records with the `policy` name, its `status`, its `scores` by seed, their `mean` and `interval`,
            and the `gain` over the first row with its `gain_interval`.

        Example:
            >>> quick = {"sample": 100, "steps": 2, "inline": True}
            >>> run = augsearch.compare("demo", ["simclr", "crop"], seeds=2, settings=quick)
            >>> [row.policy for row in run.rows]
            ['simclr', 'crop']
        """
        return self._result.rows

    @property
    def report(self) -> Path:
        """The run's report, a page to open in a browser.

        Returns:
            Its path.

        Example:
            >>> run = augsearch.pretrain("demo", "simclr", settings={"sample": 100, "steps": 2, "inline": True})
            >>> run.report.name
            'report.html'
        """
        return self._folder.report_path

    @property
    def weights(self) -> Path | None:
        """The encoder that was trained under `policy`, as a safetensors file.

        Returns:
            Its path, or None for a comparison.

        Example:
            >>> run = augsearch.pretrain("demo", "simclr", settings={"sample": 100, "steps": 2, "inline": True})
            >>> run.weights.name
            'encoder.safetensors'
        """
        return self._folder.weights_path if self._folder.weights_path.exists() else None

    @property
    def trials(self) -> "pd.DataFrame":
        """Every trial of the run, in the order in which they finished.

        Returns:
            A DataFrame with the columns `key`, `phase`, `name`, `method`, `seed`, `steps`, `status`, `score`,
            `seconds` and `policy`.

        Example:
            >>> quick = {"sample": 100, "steps": 2, "inline": True}
            >>> run = augsearch.compare("demo", ["simclr", "crop"], seeds=2, settings=quick)
            >>> run.trials.groupby("name").size().to_dict()
            {'crop': 2, 'simclr': 2}
        """
        import pandas as pd

        columns = ["key", "phase", "name", "method", "seed", "steps", "status", "score", "seconds", "policy"]
        table = pd.DataFrame(
            [record.model_dump() for record in self._folder.trials().values()], columns=columns
        )
        given = table["name"].replace(self._folder.private().names.policies)
        return table.assign(name=given.where(table["phase"] == "final", table["name"]))
