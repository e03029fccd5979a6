"""`explain`: analyse finished runs from their stored trials, each by itself and against the others."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from augsearch.analysis.history import History, read_history
from augsearch.analysis.setups import Setup, sort_into_setups
from augsearch.encoders.planning import OwnEncoder
from augsearch.errors import InputError
from augsearch.experiment.explaining.explainer import Explainer, Explanation
from augsearch.experiment.explaining.out_folder import check_out
from augsearch.experiment.explaining.reopening import own_settings
from augsearch.experiment.machine import check_placement
from augsearch.experiment.naming import default_path, read_as_part_of
from augsearch.experiment.run import Run
from augsearch.paths import PathLike, expanded
from augsearch.report.across import comparison_answer, comparison_page, tables_across
from augsearch.report.writing import PAGE, write_files
from augsearch.runs.anonymity import UNNAMED_DATA
from augsearch.runs.folder import RunFolder


def explain(
    runs: Run | PathLike | Sequence[Run | PathLike],
    *more_runs: Run | PathLike,
    data: PathLike | None = None,
    labels: PathLike | None = None,
    masks: PathLike | None = None,
    test: PathLike | None = None,
    encoder: OwnEncoder | None = None,
    budget: str | float | None = None,
    workers: int | None = None,
    seed: int | None = None,
    recipe: str | None = None,
    config: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    out: PathLike | None = None,
) -> dict[str, Any]:
    """Rebuild each run's report with every analysis, and compare the runs if there are several.

    Args:
        runs: A finished `Run` or its folder, or a list of them.
        *more_runs: Further runs.
        data: Where the runs' data is now, if it has moved.
        labels: Where their label table is now.
        masks: Where their masks are now.
        test: Where their separate test data is now.
        encoder: For a run that was given an encoder of your own: that function or module.
        budget: Wall time for loss landscapes, in seconds or as text such as "5m". Default: 1 minute.
        workers: How many trials run at a time. Default: as many as fill all cores.
        seed: The seed of the random numbers. Default: 0.
        recipe: A set of settings that comes with augsearch, such as "dda-paper".
        config: A TOML file of settings. They override those of `recipe`.
        settings: Settings by name, such as {"steps": 400}. They override `config`, and a keyword argument
            overrides them.
        out: A folder for the page, the figures and the tables. Default: the run's; for several, one under
            runs/.

    Returns:
        A dict of the paths of the `report`, the `figures` and the `tables`, a `summary` in words, and the
        same for each of the `runs`.

    Example:
        >>> run = augsearch.pretrain("demo", "simclr", settings={"sample": 100, "steps": 2, "inline": True})
        >>> result = augsearch.explain(run, settings={"landscape.points": 3})
        >>> result["tables"]["losses"].name
        'losses.csv'
    """
    check_placement(workers, None)
    options = {key: value for key, value in {"budget": budget, "seed": seed}.items() if value is not None}
    own = own_settings(recipe, config, dict(settings or {}) | options)
    histories = _histories([*([runs] if isinstance(runs, Run | str | os.PathLike) else runs), *more_runs])
    setups = sort_into_setups(list(histories.values()))
    places = {"data": data, "labels": labels, "masks": masks, "test": test}
    moved = {key: value for key, value in places.items() if value is not None}
    folder = _out_folder(out, list(histories.values()), moved)
    explainer = Explainer(own, moved, encoder, workers, [setup.first for setup in setups])
    explained = {
        history: explainer.explain(history, _home(name, history, folder))
        for name, history in histories.items()
    }
    each = [explanation.result for explanation in explained.values()]
    if len(histories) > 1:
        assert folder is not None
        return _compare(histories, setups, explained, folder) | {"runs": each}
    (only,) = explained.values()
    result = {key: only.result[key] for key in ("report", "figures", "tables", "summary")} | {"runs": each}
    if folder is not None:
        result |= {"report": folder / PAGE, **write_files(folder, only.page, only.tables)}
    return result


def _histories(runs: Sequence[Run | PathLike]) -> dict[str, History]:
    """By what the page calls each. A folder that is given twice counts once."""
    folders = [RunFolder(run.path if isinstance(run, Run) else run) for run in runs]
    distinct = {folder.path.resolve(): folder for folder in folders}
    if not distinct:
        raise InputError("Name at least one run folder to explain.")
    histories = [read_history(folder, folder.record()) for folder in distinct.values()]
    names = [path.name for path in distinct]
    named = {}
    for place, (name, history) in enumerate(zip(names, histories, strict=True), start=1):
        # A run folder is often named after its data.
        if history.record.data.name == UNNAMED_DATA:
            named[f"run {place}"] = history
        else:
            named[name if names.count(name) == 1 else f"{name} ({place})"] = history
    return named


def _out_folder(out: PathLike | None, histories: Sequence[History], moved: Mapping[str, Any]) -> Path | None:
    """None where a single run's own folder receives everything."""
    paths = sorted(str(history.folder.path.resolve()) for history in histories)
    if len(paths) == 1 and (out is None or str(expanded(out).resolve()) in paths):
        return None
    folder = default_path("explain", paths) if out is None else expanded(out)
    if out is not None:
        sources = (history.folder.named_record().data.source for history in histories)
        places = (place for source in sources for place in (source.data, source.masks, source.test))
        if data := read_as_part_of(folder, *places, *moved.values()):
            raise InputError(
                f"{folder} lies in {data}, so its pictures and tables would become part of your data. Give --out "
                "a folder outside it."
            )
    check_out(folder)
    return folder


def _home(name: str, history: History, out: Path | None) -> RunFolder:
    """Where a run's report and tables go: in its own folder, unless that is read-only."""
    return history.folder if out is None or os.access(history.folder.path, os.W_OK) else RunFolder(out / name)


def _compare(
    runs: Mapping[str, History],
    setups: Sequence[Setup],
    explained: Mapping[History, Explanation],
    folder: Path,
) -> dict[str, Any]:
    tables = tables_across(runs, setups)
    landscapes = {history: each.landscapes for history, each in explained.items() if each.landscapes}
    paths = write_files(folder, comparison_page(runs, setups, tables, landscapes), tables)
    return {"report": folder / PAGE, **paths, "summary": [comparison_answer(runs, setups)]}
