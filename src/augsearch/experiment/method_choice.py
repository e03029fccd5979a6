"""Which method a run takes, the defaults that go with it, and what it cannot be combined with."""

from augsearch.console import warn
from augsearch.errors import InputError
from augsearch.experiment.request import Request
from augsearch.methods.catalogue import CLOSED_FORM, SUPERVISED
from augsearch.settings.downstream import Supervision
from augsearch.settings.model import Settings
from augsearch.strategies.auto.closed_form import CONTINUED_STEPS

_LABEL_FREE_STRATEGIES = ("dda", "selfaugment")
_NOT_OF_THE_METHOD = {
    f"{protocol}.{name}"
    for protocol in ("finetune", "segment")
    for name in (*Supervision.model_fields, "weight_decay")
} - {"segment.batch_size"}


def with_method(request: Request) -> Settings:
    """The settings of a new run. A search from `init` takes the closed form, unless they ask for something else."""
    settings, given = request.settings, request.settings.given()
    if settings.method == SUPERVISED:
        return _supervised(settings, is_search=request.command == "search")
    obstacle = _obstacle(settings, is_search=request.command == "search")
    if settings.method != CLOSED_FORM:
        is_open = request.command == "search" and settings.init is not None and "method" not in given
        return settings.updated({"method": CLOSED_FORM}) if is_open and obstacle is None else settings
    if settings.init is None and request.encoder is None:
        raise InputError(
            "closed-form adapts a frozen encoder, and none is given. Name its weights, for example with "
            "--set init=resnet18.a1_in1k"
        )
    if obstacle is not None:
        raise _refusal(obstacle)
    return settings.updated({CONTINUED_STEPS: given.get(CONTINUED_STEPS, 0)})


def for_masks(request: Request, settings: Settings) -> Settings | None:
    """What replaces `settings` once the data turns out to have masks. None if they suit it as they are."""
    if settings.method == SUPERVISED and settings.protocol != "segment":
        batch_size = request.settings.given().get("batch_size", settings.segment.batch_size)
        return settings.updated({"protocol": "segment", "batch_size": batch_size})
    if settings.method != CLOSED_FORM:
        return None
    if request.settings.method == CLOSED_FORM:
        raise _refusal("maps the features of whole images, and this data is scored on masks")
    return request.settings


def _refusal(obstacle: str) -> InputError:
    return InputError(f"closed-form {obstacle}. Drop that, or choose another --method.")


def _supervised(settings: Settings, *, is_search: bool) -> Settings:
    if settings.protocol == "knn" or settings.probe.trained:
        raise InputError("supervised is scored by its own predictions. Drop protocol and probe.trained.")
    if is_search and settings.strategy in _LABEL_FREE_STRATEGIES:
        raise InputError(
            f"{settings.strategy} searches for self-supervised pretraining. With supervised, use the strategy auto, "
            "evolve or random."
        )
    if is_search and (settings.methods or settings.views == "2"):
        raise InputError("supervised trains on one view, by one loss. Drop the settings methods and views.")
    for key in sorted(_NOT_OF_THE_METHOD & settings.given().keys()):
        warn(f"{key} does not change a training by the method supervised. Set {key.partition('.')[2]}.")
    # The usual crop, which would come before the genes, is the costliest choice that a classifier can get.
    if is_search and settings.strategy != "auto":
        return settings.updated({"evolve.base": "design"} | settings.given())
    return settings


def _obstacle(settings: Settings, *, is_search: bool) -> str | None:
    verdict = settings.verdict
    if settings.protocol not in ("linear", "knn") or settings.probe.trained:
        return "is scored by a frozen probe, and the settings ask for a protocol that trains"
    if is_search and (settings.strategy != "auto" or settings.methods):
        return "is searched by auto alone, and the settings name another strategy or methods"
    if is_search and (verdict.encoder or verdict.init or verdict.size or verdict.steps):
        return "is judged on the encoder that it searches on, and the settings give the verdict another"
    return None
