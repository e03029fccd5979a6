"""The published weights that timm knows by a tag, such as resnet18.a1_in1k."""

from pathlib import Path
from typing import Any

from torch import nn

from augsearch.console import note
from augsearch.encoders.architectures import create_backbone
from augsearch.encoders.hub import Repository
from augsearch.encoders.weights import read_weights
from augsearch.errors import InputError, UnavailableError
from augsearch.sizes import Size


def without_scheme(name: str) -> str:
    return name.removeprefix("hf_hub:").removeprefix("hf-hub:")


def is_tag(name: str) -> bool:
    """Whether timm knows the architecture that `name` begins with."""
    import timm

    return "@" not in name and timm.is_model(without_scheme(name).removeprefix("timm/"))


def checked_tag(init: str, encoder: str | None) -> str:
    """With an `encoder`, `init` may be the part after the dot alone."""
    import timm

    tag = without_scheme(init).removeprefix("timm/")
    if encoder is not None and not timm.is_model(tag):
        tag = f"{encoder}.{tag}"
    architecture = tag.partition(".")[0]
    published = timm.list_pretrained(f"{architecture}.*") if timm.is_model(architecture) else []
    if not published or ("." in tag and tag not in published):
        hint = f" Those of {architecture}: {', '.join(published)}." if published else ""
        raise InputError(
            f"{init!r} is neither a weights file, a run folder, a Hugging Face id such as facebook/dinov2-small "
            f"nor a timm tag such as resnet18.a1_in1k.{hint}"
        )
    return tag


def tagged_backbone(tag: str, channels: int, size: Size) -> nn.Module:
    """timm adapts the weights. They are fetched here, since it would ask the hub even for cached ones."""
    import timm

    config = timm.get_pretrained_cfg(tag)
    assert config is not None
    if not config.hf_hub_id:
        return _from_url(tag, config.url, channels, size)
    state, _ = read_weights(Repository(config.hf_hub_id).file(*_file_names(config.hf_hub_filename)))
    overlay = {"state_dict": state, "source": None}
    return create_backbone(tag, channels, size, pretrained=True, pretrained_cfg_overlay=overlay)


def _file_names(given: str | None) -> list[str]:
    """Safetensors first, under the names that timm looks for."""
    name = given or "pytorch_model.bin"
    safe = Path(name).with_suffix(".safetensors").name
    return list(dict.fromkeys([safe.replace("pytorch_model", "model"), safe, name]))


def _from_url(tag: str, url: Any, channels: int, size: Size) -> nn.Module:
    """A few tags are not on the hub."""
    from huggingface_hub import constants
    from timm.models._hub import check_cached_file

    if not url:
        raise InputError(f"timm has no weights for {tag}. Name another tag, or a weights file.")
    try:
        if not check_cached_file(url, check_hash=False):
            if constants.HF_HUB_OFFLINE:
                raise ConnectionError("it is not in the local cache, and HF_HUB_OFFLINE is set")
            note(f"Downloading {tag}. Later runs use the local copy.")
        return create_backbone(tag, channels, size, pretrained=True)
    except OSError as error:
        raise UnavailableError(
            f"Could not get {tag} ({error}). Check the connection and repeat the command, or name a weights file."
        ) from None
