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
    f"{protocol}.{name}" for protocol in ("finetune", "segment") for name in Supervision.model_fields
} - {"segment.batch_size"}


def with_method(request: Request, *, has_masks: bool = False) -> Settings:
    """The settings of a new run. A search from `init` takes the closed form, unless they ask for something else."""
    settings, given = request.settings, request.settings.given()
    if settings.method == SUPERVISED:
        return _supervised(settings, is_search=request.command == "search", has_masks=has_masks)
    obstacle = _obstacle(settings, is_search=request.command == "search", has_masks=has_masks)
    if settings.method != CLOSED_FORM:
        is_open = request.command == "search" and settings.init is not None and "method" not in given
        return settings.updated({"method": CLOSED_FORM}) if is_open and obstacle is None else settings
    if settings.init is None and request.encoder is None:
        raise InputError(
            "closed-form adapts a frozen encoder, and none is given. Name its weights, for example with "
            "--set init=resnet18.a1_in1k"
        )
    if obstacle is not None:
        raise InputError(f"closed-form {obstacle}. Drop that, or choose another --method.")
    return settings.updated({CONTINUED_STEPS: given.get(CONTINUED_STEPS, 0)})


def _supervised(settings: Settings, *, is_search: bool, has_masks: bool) -> Settings:
    if settings.protocol == "knn" or settings.probe.trained:
        raise InputError("supervised is scored by its own predictions. Drop protocol and probe.trained.")
    if is_search and settings.strategy in _LABEL_FREE_STRATEGIES:
        raise InputError(
            f"{settings.strategy} searches for self-supervised pretraining. With supervised, use the strategy auto, "
            "evolve or random."
        )
    if is_search and (settings.methods or settings.views == "2"):
        raise InputError("supervised trains on one view, by one loss. Drop the settings methods and views.")
    # A run on masks comes here twice.
    for key in () if has_masks else sorted(_NOT_OF_THE_METHOD & settings.given().keys()):
        warn(f"{key} does not change a training by the method supervised. Set {key.partition('.')[2]}.")
    # The usual crop, which would come before the genes, is the costliest choice that a classifier can get.
    defaults: dict[str, object] = (
        {"evolve.base": "design"} if is_search and settings.strategy != "auto" else {}
    )
    if has_masks:
        defaults["batch_size"] = settings.segment.batch_size
    changes = defaults | settings.given() | ({"protocol": "segment"} if has_masks else {})
    return settings.updated(changes) if defaults else settings


def _obstacle(settings: Settings, *, is_search: bool, has_masks: bool) -> str | None:
    verdict = settings.verdict
    if has_masks:
        return "maps the features of whole images, and this data is scored on masks"
    if settings.protocol not in ("linear", "knn") or settings.probe.trained:
        return "is scored by a frozen probe, and the settings ask for a protocol that trains"
    if is_search and (settings.strategy != "auto" or settings.methods):
        return "is searched by auto alone, and the settings name another strategy or methods"
    if is_search and (verdict.encoder or verdict.init or verdict.size or verdict.steps):
        return "is judged on the encoder that it searches on, and the settings give the verdict another"
    return None
