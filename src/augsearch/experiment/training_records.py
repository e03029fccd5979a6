"""What given weights were trained on. Their run's private file says it, and the cache does if they were moved."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from operator import or_
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from augsearch.data import cache
from augsearch.data.source import Source
from augsearch.data.trained_on import TrainedOn
from augsearch.errors import InputError
from augsearch.experiment.session import Session, open_session
from augsearch.experiment.sources import source_of
from augsearch.paths import expanded
from augsearch.runs.folder import RunFolder
from augsearch.runs.private import Private, read_private, write_private
from augsearch.runs.records import SplitCheck
from augsearch.runs.stored import stored_settings
from augsearch.settings.model import Settings
from augsearch.settings.roles import Role
from augsearch.sizes import Size

if TYPE_CHECKING:
    from augsearch.encoders.planning import OwnEncoder
    from augsearch.encoders.weights import WeightsCard

_UNKNOWN = TrainedOn(is_complete=False)
_INHERITED = "inherited_"


def honouring(source: Source, settings: Settings, own: "OwnEncoder | None" = None) -> Source:
    """`source`, with what the weights that the settings name, and the user's own, were trained on."""
    names = dict.fromkeys(filter(None, settings.with_role(Role.WEIGHTS).values()))
    records = [_of_weights(name, source) for name in names]
    records += [] if own is None else _of_module(own)
    card = _card_of(settings.init)[1] if settings.init else None
    trained_on = reduce(or_, records, source.trained_on or TrainedOn())
    return replace(source, trained_on=trained_on, scale_of_weights=None if card is None else card.scale)


def searched_on(policies: Iterable[str]) -> TrainedOn:
    """The images whose labels chose any of these policies, for those that are given as their run."""
    folders = (RunFolder(path.parent if path.is_file() else path) for path in map(expanded, policies))
    record = TrainedOn()
    for folder in folders:
        with suppress(InputError):
            run = folder.record()
            if run.command == "search" and run.data.task != "none" and (seen := _read(folder.private())):
                # A policy is often tried on other data, whose videos may well be numbered alike.
                record |= TrainedOn(seen.thumbnails)
    return record


def remember(record: TrainedOn) -> dict[str, NDArray[Any]]:
    """Put it in the cache, and return it as a private file's arrays."""
    arrays = record.to_arrays()
    # A cache that cannot be written can still be read, and the run's own file is enough.
    with suppress(OSError):
        if not _cached(record.key).exists():
            write_private(_cached(record.key), Private(arrays=arrays))
    return arrays


def private_arrays(session: Session) -> dict[str, NDArray[Any]]:
    """What a run trains on, and what its weights and policies had seen before, which shaped its split."""
    return remember(session.seen) | (session.source.trained_on or TrainedOn()).to_arrays(_INHERITED)


def check_split(session: Session) -> SplitCheck:
    leakage, trained_on = session.dataset.leakage, session.source.trained_on
    is_known = (trained_on is None or trained_on.is_complete) and not leakage.maybe_trained_on
    return SplitCheck(
        kept_as_given=session.settings.leaks == "keep",
        removed=leakage.removed,
        leaking=leakage.kept,
        pretrained_on_test="yes" if leakage.trained_on else "no" if is_known else "unknown",
    )


def source_of_run(folder: RunFolder, moved: Mapping[str, Any]) -> Source:
    """To read a run's data again, split as it was then."""
    source = source_of(**(folder.named_record().data.source.model_dump() | dict(moved)))
    if folder.is_format_1():
        return replace(source, as_format_1=True)
    if inherited := TrainedOn.from_arrays(folder.private().arrays, _INHERITED):
        return replace(source, trained_on=inherited, scale_of_weights=folder.record().data.scale)
    return honouring(source, stored_settings(folder.named_record()))


def _card_of(name: str) -> "tuple[Path | None, WeightsCard | None]":
    from augsearch.encoders.planning import weights_path
    from augsearch.encoders.weights import read_weights

    path = weights_path(name)
    return path, None if path is None else read_weights(path)[1]


def _of_weights(name: str, source: Source) -> TrainedOn:
    path, card = _card_of(name)
    if path is None or card is None:
        return _UNKNOWN
    home = path.resolve().parent
    folder = RunFolder(home.parent if home.name == "checkpoints" else home)
    if card.trained_on is None:
        return TrainedOn(groups=card.groups) | _of_format_1(folder, card.size, source)
    return _by_key(card.trained_on, folder.private_path)


def _of_module(own: "OwnEncoder") -> list[TrainedOn]:
    from augsearch.encoders.loading import LoadedEncoder
    from augsearch.encoders.planning import made_by
    from augsearch.encoders.pretrained import is_pretrained

    module = made_by(own)
    loaded = [part for part in module.modules() if isinstance(part, LoadedEncoder)]
    records = [_by_key(part.trained_on) if part.trained_on else _UNKNOWN for part in loaded]
    return records or [_UNKNOWN] * is_pretrained(module)


def _by_key(key: str, *beside: Path) -> TrainedOn:
    records = (_read(read_private(path)) for path in (*beside, _cached(key)))
    return next((record for record in records if record and record.key == key), _UNKNOWN)


def _of_format_1(folder: RunFolder, size: Size, now: Source) -> TrainedOn:
    """Such a run stored only a fingerprint, so its split is made again: of the data where it was, or is now."""
    if not folder.is_format_1():
        return _UNKNOWN
    record = folder.named_record()
    settings = stored_settings(record)
    if size not in (
        settings.size,
        record.result and record.result.verdict and record.result.verdict.trained.size,
    ):
        return _UNKNOWN
    then = source_of_run(folder, {})
    here = replace(then, data=now.data, labels=then.labels and now.labels, masks=then.masks and now.masks)
    # A published set is never downloaded for this.
    for source in (here, then) if Path(then.data).is_absolute() else (here,):
        with suppress(InputError):
            session = open_session(source, settings)
            if session.fingerprint == record.data.fingerprint:
                return replace(session.seen, is_complete=not (settings.init or settings.verdict.init))
    return _UNKNOWN


def _read(private: Private) -> TrainedOn | None:
    return TrainedOn.from_arrays(private.arrays)


def _cached(key: str) -> Path:
    # The key comes from a weights file, which may be anyone's.
    return cache.section("facts") / f"{cache.digest('trained on', key)}.npz"
