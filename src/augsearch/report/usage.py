"""What to paste into one's own training code."""

from augsearch.analysis.history import History
from augsearch.console import pasteable
from augsearch.errors import InputError
from augsearch.exporters.framing import framing
from augsearch.exporters.header import size_remark
from augsearch.exporters.loss import Loss, needs_loss
from augsearch.exporters.source import export_source
from augsearch.exporters.targets import target_names
from augsearch.exporters.trained import TWO_VIEWS_FILE, TrainedInput, read_trained
from augsearch.methods.catalogue import CLOSED_FORM
from augsearch.methods.defaults import SHARED_DEFAULTS
from augsearch.report.advice import head_of
from augsearch.report.blocks import Block, Caution, Code, Section
from augsearch.report.pipelines import keep_yours
from augsearch.report.row_names import row_as_subject
from augsearch.report.sentences import listed, winning_baseline
from augsearch.runs.records import FOUND

_TARGET = "torchvision"
_CALLING_FOR_LABELS = "augments it, and validation_transform prepares it for scoring"


def usage_section(history: History) -> Section:
    """For a search or a pretraining, which end with one policy."""
    result = history.result
    whose = "The policy" if result.verdict is None else row_as_subject(result.recommended)
    blocks: list[Block] = [*_doubts(history), *map(Caution, keep_yours(result)), *_adapted_encoder(history)]
    try:
        trained = _trained(history)
        source = _source(history, trained)
    except InputError as error:
        reason = error.args[0].replace(str(history.folder.path / "_")[:-1], "RUN/")
        blocks.append(Caution(f"{whose} cannot be shown as {_TARGET} code. {reason}"))
    else:
        calling = _CALLING_FOR_LABELS if history.is_supervised else "returns a list of its views"
        blocks += [
            f"{whose} is written out below as {len(source.splitlines())} lines of {_TARGET} code, and one click "
            "selects them all. "
            f"Calling transform on an image {calling}. {_sizes(history, trained)}",
            *_loop(history),
            Code(source, scrolls=True),
        ]
    others = listed([name for name in target_names() if name != _TARGET], "or")
    modules = ",".join(history.settings["operation_modules"])
    own = ["--set", f"operation_modules={modules}"] if modules else []
    blocks += [
        "To write it to a file, run this with the run's folder in place of RUN. "
        f"The option --to also takes {others}.",
        Code(pasteable(["augsearch", "export", "RUN", "--to", _TARGET, *own, "--out", "augmentation.py"])),
    ]
    if history.is_supervised and history.folder.weights_path.exists():
        blocks.append(
            f"{history.folder.weights_path.name} holds the encoder that was trained under this policy, without its "
            f"{head_of(history.record)}."
        )
    return Section("use", "Use it in your code", blocks)


def _adapted_encoder(history: History) -> list[Block]:
    if history.result.method != CLOSED_FORM:
        return []
    return [
        "The result is the adapted encoder: the frozen weights, followed by one linear layer that was solved for the "
        "policy. Load it with the run's folder in place of RUN. The policy itself has not been tested in an "
        "ordinary training.",
        Code('encoder = augsearch.load_encoder("RUN")'),
    ]


def _trained(history: History) -> TrainedInput:
    data = history.record.data
    trained = read_trained(history.folder.path) or TrainedInput(channels=data.channels, scale=data.scale)
    # The page is written before run.json holds the result.
    return trained.model_copy(
        update={"size": history.trained.size, "is_judged": history.result.verdict is not None}
    )


def _sizes(history: History, trained: TrainedInput) -> str:
    height, width = trained.training_size
    subject = "The result" if history.is_supervised else "A full-size view"
    return f"{subject} is {height}x{width}. {size_remark(trained.training_size, trained)}"


def _loop(history: History) -> list[str]:
    if not needs_loss(history.policy(history.result.recommended)):
        return []
    said = "This policy has other views than the usual two of one size, so the code includes the loss to train it with."
    if history.folder.two_views_path.exists():
        said += f" If you cannot change your loop, export RUN/{TWO_VIEWS_FILE}, the best policy of two equal views."
    return [said]


def _source(history: History, trained: TrainedInput) -> str:
    method = history.result.method
    return export_source(
        history.policy(history.result.recommended),
        _TARGET,
        trained.training_size,
        channels=trained.channels,
        normalisation=trained.normalisation,
        run=trained,
        loss=Loss(method, SHARED_DEFAULTS.model_dump() | history.record.hyperparameters.get(method, {})),
        framing=framing(trained.training_size, trained, None) if history.is_supervised else None,
    )


def _doubts(history: History) -> list[Caution]:
    """Nobody should paste a policy that lost without being told so here."""
    if history.result.verdict is None or history.result.recommended != FOUND:
        return []
    if (winner := winning_baseline(history.record)) is None:
        return []
    return [Caution(f"{row_as_subject(winner)} did better than the policy below. Export that one instead.")]
