"""From `encoder` and `init` to a plan that holds its starting weights by value."""

import copy
import hashlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import cloudpickle
from torch import nn

from augsearch.console import note, warn
from augsearch.encoders.architectures import create_backbone
from augsearch.encoders.encoder import Encoder, EncoderPlan
from augsearch.encoders.filling import load_into
from augsearch.encoders.fingerprint import fingerprint
from augsearch.encoders.pretrained import is_delicate, is_pretrained
from augsearch.encoders.weights import StartingWeights, WeightsCard, read_weights, serialise
from augsearch.errors import InputError
from augsearch.generators import generators_kept
from augsearch.paths import expanded
from augsearch.runs.folder import RunFolder

OwnEncoder = Callable[[], nn.Module] | nn.Module
"""A function that makes the user's backbone, or a backbone whose weights every training starts from."""

_IMAGENET_MEAN, _IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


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
        raise InputError(f"init={init} is not a weights file, and a timm tag cannot fill your own encoder.")
    return _from_timm(card, init, named=named)


def weights_path(name: str) -> Path | None:
    """The weights file that `name` means, itself or inside a run folder, if it is a path that exists."""
    path = expanded(name)
    if not path.is_dir():
        return path if path.exists() else None
    weights = RunFolder(path).weights_path
    if not weights.is_file():
        raise InputError(f"{path} holds no {weights.name}. Name a finished search or pretraining, or a file.")
    return weights


@generators_kept()
def made_by(own: OwnEncoder) -> nn.Module:
    backbone = own if isinstance(own, nn.Module) else own()
    if not isinstance(backbone, nn.Module):
        raise InputError(
            f"encoder() must return a torch.nn.Module, but it returned {type(backbone).__name__}."
        )
    return backbone


def _own_plan(card: WeightsCard, own: OwnEncoder, *, normalise: bool) -> EncoderPlan:
    backbone = made_by(own)
    factory: Callable[[], nn.Module] = own
    if isinstance(own, nn.Module):
        factory = partial(copy.deepcopy, own)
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
    weights = StartingWeights.of(serialise(own)) if isinstance(own, nn.Module) else None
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


def _copy_of(factory: Callable[[], nn.Module]) -> nn.Module:
    return copy.deepcopy(factory())


def _with_own_statistics(card: WeightsCard, backbone: nn.Module) -> WeightsCard:
    """Those that the user's backbone was trained with. An untrained one keeps the data's."""
    parts = list(backbone.modules())
    if any(isinstance(part, Encoder) for part in parts):
        # One from `load_encoder` standardises its images itself.
        return _with_statistics(card, (0.0,), (1.0,))
    if not card.published:
        return card
    for part in parts:
        config = getattr(part, "pretrained_cfg", None)
        if isinstance(config, Mapping) and config.keys() >= {"mean", "std"}:
            return _with_statistics(card, config["mean"], config["std"])
    is_rgb = len(card.mean) == len(_IMAGENET_MEAN)
    whose = "ImageNet's" if is_rgb else "the data's"
    note(
        f"Your encoder is pretrained and does not record its normalisation, so {whose} is assumed. To give "
        'another, set its attribute pretrained_cfg = {"mean": (...), "std": (...)}.'
    )
    return _with_statistics(card, _IMAGENET_MEAN, _IMAGENET_STD) if is_rgb else card


def _from_file(plan: EncoderPlan, path: Path, *, named: bool) -> EncoderPlan:
    state, stored = read_weights(path)
    card = plan.card.model_copy(update={"published": stored is None or stored.published})
    if stored is None:
        note(f"{path} does not record its normalisation, so ImageNet's is assumed.")
        card = _with_statistics(card, _IMAGENET_MEAN, _IMAGENET_STD)
    elif len(stored.mean) != len(card.mean):
        raise InputError(
            f"{path} was trained on {len(stored.mean)} channels, and this data has {len(card.mean)}. "
            "Use weights that were trained on the same kind of image."
        )
    else:
        if stored.scale is not None and card.scale is not None and stored.scale != card.scale:
            before, now = (f"{low:g},{high:g}" for low, high in (stored.scale, card.scale))
            warn(
                f"{path} was trained with stored values {before} as 0 and 1, and this data uses {now}. "
                f"If the images are of one kind, add --set intensity_range={before}."
            )
        encoder = card.encoder if named else stored.encoder
        card = card.model_copy(update={"encoder": encoder, "mean": stored.mean, "std": stored.std})
    plan = replace(plan, card=card)
    backbone = plan.backbone()
    load_into(backbone, state, str(path), card.encoder)
    return replace(plan, delicate=card.published and is_delicate(backbone)).starting_from(serialise(backbone))


def _from_timm(card: WeightsCard, init: str, *, named: bool) -> EncoderPlan:
    import timm

    tag = init.removeprefix("hf_hub:").removeprefix("hf-hub:").removeprefix("timm/")
    if named and not timm.is_model(tag):
        tag = f"{card.encoder}.{tag}"
    architecture = tag.partition(".")[0]
    published = timm.list_pretrained(f"{architecture}.*") if timm.is_model(architecture) else []
    if not published or ("." in tag and tag not in published):
        hint = f" Those of {architecture}: {', '.join(published)}." if published else ""
        raise InputError(
            f"{init!r} is neither a weights file, a run folder nor a timm tag such as resnet18.a1_in1k.{hint}"
        )
    if named and architecture != card.encoder.partition(".")[0]:
        raise InputError(
            f"init={init} holds a {architecture}, but encoder is {card.encoder}. Drop one of them."
        )
    note(f"Loading {tag}, which is downloaded on first use.")
    try:
        backbone = create_backbone(tag, len(card.mean), card.size, pretrained=True)
    except InputError:
        raise
    except Exception as error:
        # The hub's client lets through the errors of its HTTP library, which changes between its releases.
        raise InputError(
            f"Could not get {tag} ({type(error).__name__}: {error}). Check the connection and repeat the command, "
            "or give init a weights file."
        ) from None
    config = timm.data.resolve_model_data_config(backbone)  # type: ignore[attr-defined, no-untyped-call]
    card = card.model_copy(update={"encoder": architecture, "published": True})
    card = _with_statistics(card, config["mean"], config["std"])
    return EncoderPlan(card, delicate=is_delicate(backbone)).starting_from(serialise(backbone))


def _with_statistics(card: WeightsCard, mean: tuple[float, ...], std: tuple[float, ...]) -> WeightsCard:
    """Published statistics are for RGB; any other number of channels gets their average."""
    channels = len(card.mean)
    if len(mean) != channels:
        mean, std = (sum(mean) / len(mean),) * channels, (sum(std) / len(std),) * channels
    return card.model_copy(update={"mean": tuple(mean), "std": tuple(std)})
