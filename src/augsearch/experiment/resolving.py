"""From a session to the context that trials are made on. Whatever can be refused is refused here."""

from dataclasses import replace

from augsearch.console import warn
from augsearch.encoders.encoder import EncoderPlan, Running
from augsearch.encoders.own_sizes import only_size, patch_side
from augsearch.encoders.patch_sizes import named_patch_side
from augsearch.encoders.planning import OwnEncoder, made_by, plan_encoder, weights_path
from augsearch.encoders.pretrained import is_pretrained
from augsearch.encoders.weights import WeightsCard, read_weights
from augsearch.errors import InputError
from augsearch.experiment.judging import validation_scoring
from augsearch.experiment.session import Session, default_short_side
from augsearch.methods.catalogue import CLOSED_FORM, SUPERVISED, method_views
from augsearch.methods.registry import METHODS, hyperparameters
from augsearch.policy.designs import LAYOUTS, PAIR, SINGLE
from augsearch.policy.schema import View
from augsearch.settings.model import Settings, other_unit
from augsearch.settings.plan import Hardware, Plan
from augsearch.settings.roles import Role
from augsearch.sizes import Sides
from augsearch.training.batches import steps_in_epoch
from augsearch.trials.context import SearchContext

_LEAST_STD = 1e-3
_MOST_ENLARGEMENT = 4
_SMALLEST_SIDE = 8
"""Of a view that a search proposes, in pixels."""


def check_methods(settings: Settings) -> None:
    for method in (settings.method, *settings.methods, *settings.per_method):
        method_views(method)
    if others := [method for method in settings.methods if method not in METHODS]:
        raise InputError(f"methods lists self-supervised methods that train. For {others[0]}, use --method.")


def sized_for(
    settings: Settings, own: OwnEncoder | None, hardware: Hardware
) -> tuple[Settings, Sides | None]:
    """The settings and the sides to read the data with. A pretrained module gets the size that `init` would."""
    if settings.size is not None:
        return settings, None
    # A frozen encoder sees more in an image of the size that it knows, even without further detail.
    enlargement = _MOST_ENLARGEMENT if settings.method == CLOSED_FORM else 1
    if own is None:
        patch = named_patch_side(settings.encoder, settings.init)
        return settings, Sides(default_short_side(settings, hardware), patch, enlargement)
    backbone = made_by(own)
    if (size := only_size(backbone)) is not None:
        return settings.updated({"size": size}), None
    like = settings.updated({"init": "own"}) if is_pretrained(backbone) else settings
    return settings, Sides(default_short_side(like, hardware), patch_side(backbone), enlargement)


def encoder_for(session: Session, init: str | None, own: OwnEncoder | None) -> EncoderPlan:
    settings, dataset = session.settings, session.dataset
    card = WeightsCard(
        encoder=settings.encoder or "small",
        size=session.size,
        mean=dataset.mean if settings.normalise else (0.0,) * dataset.channels,
        std=tuple(max(std, _LEAST_STD) if settings.normalise else 1.0 for std in dataset.std),
        scale=dataset.scale,
        trained_on=session.seen.key,
    )
    plan = plan_encoder(
        card, named=settings.encoder is not None, init=init, own=own, normalise=settings.normalise
    )
    hardware = session.hardware
    return replace(
        plan, running=Running(hardware.precision, settings.compile, settings.recompute, hardware.device)
    )


def make_context(session: Session, own: OwnEncoder | None) -> SearchContext:
    """Its plan has the counts that the settings give. The budget fills in the others."""
    settings, dataset = session.settings, session.dataset
    development = dataset.development.labelled() if settings.method == SUPERVISED else dataset.development
    images = len(development)
    if settings.method == SUPERVISED and images < 2:
        raise InputError(
            f"Supervised training needs labelled images outside the test split, and there are {images}. "
            "Give --labels or --masks, or choose another --method."
        )
    if images < 2:
        raise InputError(
            f"Pretraining needs at least 2 images outside the test split, and there are {images}."
        )
    encoder = encoder_for(session, settings.init, own).bare()
    encoder = encoder.at_several_depths() if settings.method == CLOSED_FORM else encoder
    methods = dict.fromkeys((settings.method, *settings.methods))
    spaces = {method: session.space(method) for method in methods}
    encoder.check_sizes({view.size(session.size) for space in spaces.values() for view in space.base.views})
    layouts = _layouts(session, encoder)
    spaces = {
        method: space if space.kept_views.fewest > 2 else space.model_copy(update={"layouts": layouts})
        for method, space in spaces.items()
    }
    for method in methods:
        queue = hyperparameters(method, settings, encoder=encoder.card.encoder, images=images).queue
        if method in METHODS and METHODS[method].has_queue and queue > images:
            warn(
                f"The queue of {method} ({queue}) is longer than the data ({images}): each image will be "
                "compared with older views of itself."
            )

    return SearchContext(
        settings=settings,
        plan=Plan(encoder.card.encoder, session.size, session.hardware, _given_counts(settings, images)),
        spaces=spaces,
        encoder=encoder,
        development=development,
        train=dataset.train,
        validation=dataset.validation,
        fingerprint=dataset.development_fingerprint,
        scoring=validation_scoring(session),
        other_encoders={
            key: _other_encoder(session, name, own) for key, name in strategies_weights(settings).items()
        },
    )


def _layouts(session: Session, encoder: EncoderPlan) -> tuple[str, ...]:
    if session.settings.method == SUPERVISED:
        return (SINGLE,)
    if session.settings.views == "2" or session.settings.method == CLOSED_FORM:
        return (PAIR,)
    sizes = {
        name: {View(relative_size=share).size(session.size) for share in layout.sizes}
        for name, layout in LAYOUTS.items()
    }
    usable = encoder.usable_sizes(
        size for size in set().union(*sizes.values()) if min(size) >= _SMALLEST_SIDE
    )
    return tuple(name for name in LAYOUTS if name == PAIR or (name != SINGLE and sizes[name] <= usable))


def strategies_weights(settings: Settings) -> dict[str, str]:
    """The weights that the strategies' own settings name, by key."""
    named = settings.with_role(Role.WEIGHTS)
    return {
        key: name for key, name in named.items() if name is not None and key not in ("init", "verdict.init")
    }


def _given_counts(settings: Settings, images: int) -> dict[str, int]:
    """A strategy's own length in epochs is left to it, since it may have its own batches."""
    counts = {}
    for key, count in settings.with_role(Role.COUNT).items():
        if count is not None and not key.endswith("epochs"):
            counts[key] = count
        elif count is not None and "." not in key:
            counts[str(other_unit(key))] = max(1, round(count * steps_in_epoch(images, settings.batch_size)))
    return counts


def _other_encoder(session: Session, source: str, own: OwnEncoder | None) -> EncoderPlan:
    """It may be another architecture than the one that the verdict trains, if its file or its tag says which."""
    path = weights_path(source)
    if own is None and (path is None or read_weights(path)[1] is not None):
        session = replace(session, settings=session.settings.updated({"encoder": None}))
    plan = encoder_for(session, source, own if path else None)
    plan.check_sizes([session.size])
    return plan
