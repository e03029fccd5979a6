"""From `encoder` and `init` to a plan that holds its starting weights by value."""

import copy
import hashlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import cloudpickle
from torch import Tensor, nn

from augsearch.console import note, warn
from augsearch.encoders import dinov2
from augsearch.encoders.adapting import adapted
from augsearch.encoders.architectures import create_backbone, is_architecture
from augsearch.encoders.described import describe, factory_for
from augsearch.encoders.encoder import Encoder, EncoderPlan
from augsearch.encoders.filling import load_into
from augsearch.encoders.fingerprint import fingerprint
from augsearch.encoders.model_folders import ModelFolder, is_model_folder, model_folder, processor_statistics
from augsearch.encoders.normalisation import IMAGENET, Statistics, recorded_statistics, with_statistics
from augsearch.encoders.pretrained import is_delicate, is_pretrained
from augsearch.encoders.timm_tags import checked_tag, tagged_backbone
from augsearch.encoders.transformers_backbone import TransformersBackbone, as_backbone
from augsearch.encoders.transformers_models import transformers_state
from augsearch.encoders.weights import StartingWeights, WeightsCard, read_adapter, read_weights, serialise
from augsearch.errors import InputError
from augsearch.generators import generators_kept
from augsearch.paths import expanded
from augsearch.runs.folder import RunFolder

OwnEncoder = Callable[[], nn.Module] | nn.Module
"""A function that makes the user's backbone, or a backbone whose weights every training starts from."""


@generators_kept()
def plan_encoder(
    card: WeightsCard,
    *,
    named: bool,
    init: str | None = None,
    own: OwnEncoder | None = None,
    normalise: bool = True,
) -> EncoderPlan:
    """`card` describes the data. Unless the user `named` its encoder, `init` may name another."""
    plan = EncoderPlan(card) if own is None else _own_plan(card, own, normalise=normalise and init is None)
    if init is None:
        if own is None and "." in card.encoder:
            raise InputError(
                f"encoder names an architecture, which starts from random weights, but {card.encoder} names "
                f"published weights. Use --set init={card.encoder}, or drop the part from the dot."
            )
        return plan
    path = weights_path(init)
    if path is not None:
        return _from_file(plan, path, named=named or own is not None)
    if own is not None:
        raise InputError(f"init={init} is not a weights file, and only a file can fill your own encoder.")
    if (folder := model_folder(init)) is not None:
        return _from_folder(card, folder, named=named)
    return _from_tag(card, init, named=named)


def weights_path(name: str) -> Path | None:
    """The weights file that `name` means, itself or inside a run folder, if it is a path that exists.

    A folder that `save_pretrained` wrote has none, since its weights mean nothing without its other files.
    """
    path = expanded(name)
    if not path.is_dir():
        return path if path.exists() else None
    weights = RunFolder(path).weights_path
    if not weights.is_file():
        if is_model_folder(path):
            return None
        raise InputError(f"{path} holds no {weights.name}. Name a finished search or pretraining, or a file.")
    return weights


@generators_kept()
def made_by(own: OwnEncoder) -> nn.Module:
    backbone = own if isinstance(own, nn.Module) else own()
    if not isinstance(backbone, nn.Module):
        raise InputError(
            f"encoder() must return a torch.nn.Module, but it returned {type(backbone).__name__}."
        )
    return as_backbone(backbone)


def _own_plan(card: WeightsCard, own: OwnEncoder, *, normalise: bool) -> EncoderPlan:
    backbone = made_by(own)
    if isinstance(backbone, TransformersBackbone) and not isinstance(own, nn.Module) and own() is own():
        # Such as `lambda: model`. The library's hooks on that model cannot be pickled, and its copy has none.
        own = backbone
    factory: Callable[[], nn.Module] = own
    if isinstance(own, nn.Module):
        factory = partial(copy.deepcopy, backbone)
    elif isinstance(backbone, TransformersBackbone):
        factory = partial(_wrapped, own)
    elif not set(backbone.modules()).isdisjoint(made_by(own).modules()):
        # Such as `lambda: model`. Each training would go on from the last, and change the caller's module.
        factory = partial(_copy_of, own)
    try:
        cloudpickle.dumps(factory)
    except Exception as error:
        raise InputError(
            f"The encoder cannot be sent to a worker: {error}. Create that object inside the function."
        ) from None
    structure = [(name, type(layer).__name__, layer.extra_repr()) for name, layer in backbone.named_modules()]
    name = f"{type(backbone).__name__}-{hashlib.sha256(repr(structure).encode()).hexdigest()[:8]}"
    weights = StartingWeights.of(serialise(backbone)) if isinstance(own, nn.Module) else None
    card = card.model_copy(update={"encoder": name, "published": is_pretrained(backbone)})
    if normalise:
        card = _with_own_statistics(card, backbone)
    return EncoderPlan(
        card,
        weights,
        factory,
        delicate=card.published and is_delicate(backbone),
        fingerprint=fingerprint(factory, len(card.mean), card.size),
    )


def _wrapped(factory: Callable[[], nn.Module]) -> nn.Module:
    return as_backbone(factory())


def _copy_of(factory: Callable[[], nn.Module]) -> nn.Module:
    return copy.deepcopy(factory())


def _with_own_statistics(card: WeightsCard, backbone: nn.Module) -> WeightsCard:
    """Those that the user's backbone was trained with. An untrained one keeps the data's."""
    if any(isinstance(part, Encoder) for part in backbone.modules()):
        # One from `load_encoder` standardises its images itself.
        return with_statistics(card, ((0.0,), (1.0,)))
    if not card.published:
        return card
    if statistics := recorded_statistics(backbone) or _processors_statistics(backbone):
        return with_statistics(card, statistics)
    is_rgb = len(card.mean) == len(IMAGENET[0])
    whose = "ImageNet's" if is_rgb else "the data's"
    note(
        f"Your encoder is pretrained and does not record its normalisation, so {whose} is assumed. To give "
        'another, set its attribute pretrained_cfg = {"mean": (...), "std": (...)}.'
    )
    return with_statistics(card, IMAGENET) if is_rgb else card


def _processors_statistics(backbone: nn.Module) -> Statistics | None:
    """Those of the folder or the hub id that a transformers model in the backbone was loaded from."""
    sources = (getattr(part, "name_or_path", None) for part in backbone.modules())
    source = next(filter(None, sources), None)
    return processor_statistics(source) if isinstance(source, str) else None


def _from_file(plan: EncoderPlan, path: Path, *, named: bool) -> EncoderPlan:
    state, stored = read_weights(path)
    card = plan.card.model_copy(update={"published": stored is None or stored.published})
    if stored is not None:
        _compare(path, stored, card)
        if not named or card.encoder == stored.encoder:
            card = card.model_copy(update={"encoder": stored.encoder, "config": stored.config})
    plan = replace(plan, card=card, factory=plan.factory or factory_for(card))
    backbone = plan.backbone()
    if getattr(backbone, "reg_token", None) is not None:
        state = dinov2.with_timm_registers(state)
    # The user's own network has the grid that it was made with, whatever the size of the views.
    is_of_own = stored is not None and not (stored.config or is_architecture(stored.encoder))
    built_at = None if stored is None or is_of_own else stored.size
    adapt = partial(adapted, channels=len(card.mean), built_at=built_at)
    is_unchanged = is_of_own and _shapes(state) == _shapes(backbone.state_dict())
    load_into(backbone, state, str(path), card.encoder, adapt=None if is_unchanged else adapt)
    statistics = _assumed_statistics(path, backbone) if stored is None else (stored.mean, stored.std)
    if stored is not None and (adapter := read_adapter(path, stored)):
        card = card.model_copy(update={"layers": stored.layers})
        plan = replace(plan, adapter=StartingWeights.of(adapter))
    return _filled(replace(plan, card=with_statistics(card, statistics)), backbone)


def _shapes(state: Mapping[str, Tensor]) -> dict[str, tuple[int, ...]]:
    return {name: tuple(value.shape) for name, value in state.items()}


def _compare(path: Path, stored: WeightsCard, card: WeightsCard) -> None:
    if len(stored.mean) != len(card.mean):
        note(
            f"{path} was trained on {len(stored.mean)}-channel images, so its first layer is adapted to this "
            f"data's {len(card.mean)}."
        )
    if stored.scale is not None and card.scale is not None and stored.scale != card.scale:
        before, now = (f"{low:g},{high:g}" for low, high in (stored.scale, card.scale))
        warn(
            f"{path} was trained with stored values {before} as 0 and 1, and this data uses {now}. "
            f"If the images are of one kind, add --set intensity_range={before}."
        )


def _assumed_statistics(source: object, backbone: nn.Module) -> Statistics:
    statistics = recorded_statistics(backbone) or IMAGENET
    mean, std = (",".join(f"{value:.3g}" for value in values) for values in statistics)
    whose = "ImageNet's" if statistics == IMAGENET else f"the architecture's (mean {mean}, std {std})"
    note(f"{source} does not record its normalisation, so {whose} is assumed.")
    return statistics


def _from_tag(card: WeightsCard, init: str, *, named: bool) -> EncoderPlan:
    tag = checked_tag(init, card.encoder if named else None)
    architecture = tag.partition(".")[0]
    if named:
        _check_architecture(init, architecture, card)
    backbone = tagged_backbone(tag, len(card.mean), card.size)
    card = card.model_copy(update={"encoder": architecture, "published": True})
    card = with_statistics(card, recorded_statistics(backbone) or IMAGENET)
    return _filled(EncoderPlan(card), backbone)


def _from_folder(card: WeightsCard, folder: ModelFolder, *, named: bool) -> EncoderPlan:
    name, config = describe(folder)
    if named:
        _check_architecture(folder.name, name, card)
    card = card.model_copy(update={"encoder": name, "config": config, "published": True})
    plan = EncoderPlan(card, factory=factory_for(card))
    channels, antialias = len(card.mean), True
    if dinov2.timm_description(folder.config) is not None:
        # As in its training and in transformers, only the variant with registers smooths its positions.
        state, antialias = dinov2.as_timm_names(folder.state()), dinov2.has_registers(folder.config)
    else:
        state = transformers_state(folder) if "model_type" in (config or {}) else folder.state()
    if config is None and name.startswith("vit_") and name.endswith("_dinov2"):
        # Drawing weights that are replaced at once would take most of the time.
        backbone = create_backbone(name, channels, card.size, weight_init="skip")
    else:
        backbone = plan.backbone()
    adapt = partial(adapted, channels=channels, antialias=antialias)
    load_into(backbone, state, folder.name, name, "Its config.json may be that of another model.", adapt)
    statistics = folder.statistics() or _assumed_statistics(folder.name, backbone)
    return _filled(replace(plan, card=with_statistics(card, statistics)), backbone)


def _check_architecture(init: str, architecture: str, card: WeightsCard) -> None:
    if architecture != card.encoder.partition(".")[0]:
        raise InputError(
            f"init={init} holds a {architecture}, but encoder is {card.encoder}. Drop one of them."
        )


def _filled(plan: EncoderPlan, backbone: nn.Module) -> EncoderPlan:
    delicate = plan.card.published and is_delicate(backbone)
    return replace(plan, delicate=delicate).starting_from(serialise(backbone))
