"""What `explain` takes up again from a finished run: its settings and its data."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from augsearch.analysis.history import History
from augsearch.console import warn
from augsearch.data import cache
from augsearch.data.discover.named import NAMED
from augsearch.errors import InputError
from augsearch.experiment.device_choice import cuda_if_it_works
from augsearch.experiment.session import Session, open_session
from augsearch.experiment.training_records import source_of_run
from augsearch.paths import PathLike
from augsearch.runs.folder import RunFolder
from augsearch.runs.records import RunRecord
from augsearch.runs.stored import stored_settings
from augsearch.settings.loading import load_settings
from augsearch.settings.model import Settings, flattened, has_role
from augsearch.settings.roles import Role

_OWN = ("budget", "seed", "threads", "operation_modules")


def _is_own(key: str) -> bool:
    is_moved = has_role(key, Role.WEIGHTS) and not key.endswith("init")
    return key in _OWN or key.startswith("finetune.") or has_role(key, Role.NO_RESULT) or is_moved


def own_settings(recipe: str | None, config: PathLike | None, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Those that `explain` takes, by dotted key. A recipe or a file may also hold a search's; they are passed over."""
    values = load_settings(recipe, config, overrides).given()
    typed = flattened(overrides)
    if foreign := [key for key in typed if not _is_own(key)]:
        raise InputError(
            f"A finished run's {foreign[0]} cannot change. explain takes the settings of the machine and the "
            f"cache, those under explain, landscape and finetune, and {', '.join(_OWN)}."
        )
    # A file's budget and seed were meant for the search.
    return {
        key: values[key] for key in values if _is_own(key) and (key in typed or key not in ("budget", "seed"))
    }


def settings_for(record: RunRecord, own: Mapping[str, Any]) -> Settings:
    """The run's settings but for its device, with those of `explain` over them."""
    length = {"finetune.steps": None} if "finetune.epochs" in own else {}
    return stored_settings(record).updated({"device": None, **length, **own})


def reopen_data(folder: RunFolder, settings: Settings, moved: Mapping[str, Any]) -> Session | None:
    """The run's data, from where `moved` or else its named record says. Only data that the user named must be right."""
    record, hardware = folder.named_record(), cuda_if_it_works(settings)
    try:
        source = source_of_run(folder, moved)
        if not source.data:
            raise InputError("The run has no private.npz to say where it is.")
        if any(_needs_download(getattr(source, key)) for key in {"data", "test"} - moved.keys()):
            raise InputError("It would have to be downloaded again.")
        session = open_session(source, settings, hardware=hardware)
        if session.fingerprint != record.data.fingerprint:
            raise InputError(f"The images, labels or splits of {source.data} are not those of the run.")
    except InputError as error:
        if moved:
            lacks = (
                "" if record.data.source.data else " Without its private.npz, its groups may not be known."
            )
            raise InputError(
                f"{error} Give the run's own data, or leave out the data options.{lacks}"
            ) from None
        warn(f"The run's data could not be read, so figures that need images are not redrawn. {error}")
        return None
    return session


def as_judged(history: History, session: Session) -> Session:
    """The data and the settings of the final trainings, where a verdict has its own encoder or size."""
    trained = history.trained
    if (trained.encoder, trained.size) == (session.settings.encoder, session.size):
        return session
    settings = session.settings.updated({"encoder": trained.encoder, "size": trained.size})
    return open_session(session.source, settings, hardware=session.hardware)


def _needs_download(data: PathLike | None) -> bool:
    if data not in NAMED.keys() - {"demo"} or Path(str(data)).exists():
        return False
    return not (cache.section("downloads") / str(data) / ".complete").exists()
