"""A finished run as every analysis sees it: its record and its stored trials."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from augsearch.errors import InputError
from augsearch.methods.catalogue import CLOSED_FORM, SUPERVISED, standard_preset
from augsearch.policy.schema import Policy
from augsearch.runs.folder import RunFolder
from augsearch.runs.records import LABEL_FREE_MEASURE, Interval, Result, RunRecord, Trained, TrialRecord
from augsearch.runs.stored import stored_policy, stored_settings
from augsearch.scoring.intervals import FEWEST_GROUPS


@dataclass(frozen=True, eq=False)
class History:
    folder: RunFolder
    record: RunRecord
    """With stand-ins for the names of data, groups and folders."""
    trials: Mapping[str, TrialRecord]
    retrained: Sequence[TrialRecord] = ()
    """The trials that `explain.retrain` added."""

    @property
    def result(self) -> Result:
        return self.record.finished

    @cached_property
    def settings(self) -> dict[str, Any]:
        """By dotted key."""
        return stored_settings(self.record).by_key()

    @property
    def has_scores(self) -> bool:
        """Whether labels judged the rows. Otherwise they hold a label-free diagnostic."""
        return self.result.metric != LABEL_FREE_MEASURE

    @property
    def is_supervised(self) -> bool:
        return self.result.method == SUPERVISED

    @property
    def training(self) -> str:
        """What to call one of its trainings."""
        return "training" if self.is_supervised else "pretraining"

    @property
    def trained(self) -> Trained:
        """How the rows were trained. A verdict may use another encoder, size or length than its search."""
        if self.result.verdict is not None:
            return self.result.verdict.trained
        steps = 0 if self.result.method == CLOSED_FORM else self.settings["steps"]
        return Trained(encoder=self.settings["encoder"], size=self.settings["size"], steps=steps)

    @property
    def seeds(self) -> list[int]:
        """Of each row's trials. A frozen encoder's one trial stands for them all."""
        by_row = ([self.trials[key].seed for key in row.trials] for row in self.result.rows)
        return max(by_row, key=lambda seeds: len(set(seeds)))

    @property
    def tested(self) -> str:
        """The images that scored the rows, in words."""
        if self.result.folds > 1:
            return f"{self.result.folds} folds of all {self.result.tested:,} labelled images"
        return "the test split"

    @property
    def has_own_verdict_encoder(self) -> bool:
        named = self.settings.get("verdict.encoder") or self.settings.get("verdict.init")
        return self.result.verdict is not None and bool(named)

    @property
    def gains(self) -> dict[str, tuple[float | None, Interval | None]]:
        return gains_of(self.result)

    @property
    def intervals_cover(self) -> str:
        """In words. Only a verdict records it; for a comparison it follows from the size of the test split."""
        verdict, data = self.result.verdict, self.record.data
        noun = data.group_noun if data.groups.get("test") else "images"
        if verdict is not None:
            return f"seeds and test {noun}" if verdict.covers == "seeds_and_groups" else "seeds only"
        if (data.groups.get("test") or data.images["test"]) < FEWEST_GROUPS:
            return "seeds only"
        return f"seeds and, if {FEWEST_GROUPS} or more hold labels, test {noun}"

    def policy(self, name: str) -> Policy:
        return stored_policy(self.result, name)

    @cached_property
    def searched(self) -> list[TrialRecord]:
        """The distinct trials of all generations, in the order in which the search met them."""
        keys = dict.fromkeys(key for generation in self.result.generations for key in generation)
        return [self.trials[key] for key in keys]

    @property
    def featured(self) -> list[str]:
        """The rows to look at closely: in a search the found, the user's, the standard and the winning policy."""
        result = self.result
        if result.verdict is None:
            return list(result.policies)
        names = dict.fromkeys(
            (
                result.rows[0].policy,
                result.verdict.against,
                standard_preset(result.method),
                result.recommended,
            )
        )
        return [name for name in names if name in result.policies.keys() - result.references.keys()]


def gains_of(result: Result) -> dict[str, tuple[float | None, Interval | None]]:
    """A search gives the found policy's gain over each baseline; a comparison, each row's over the first."""
    if result.verdict is None:
        return {row.policy: (row.gain, row.gain_interval) for row in result.rows[1:]}
    return {each.name: (each.gain, each.interval) for each in result.verdict.gains if each.gain is not None}


def read_history(folder: RunFolder, record: RunRecord) -> History:
    result, trials = record.result, folder.trials()
    if result is None:
        raise InputError(f"The run in {folder.path} is not finished. Repeat its command to resume it.")
    named = (*result.generations, *result.finalists, *(row.trials for row in result.rows))
    if missing := {key for keys in named for key in keys} - trials.keys():
        raise InputError(
            f"{folder.journal_path} lacks {len(missing)} of the trials that run.json names. "
            "Copy the whole run folder again."
        )
    return History(folder, record, trials)


def fitness_of(trial: TrialRecord) -> float | None:
    """Its score, or without one its RankMe. None for a trial that collapsed or failed, whatever its probe scored."""
    if trial.status != "ok":
        return None
    return trial.measures.get(LABEL_FREE_MEASURE) if trial.score is None else trial.score
