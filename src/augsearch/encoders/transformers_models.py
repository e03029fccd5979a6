"""Build the models of the transformers library from a configuration, with none of a model's own code."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from torch import Tensor

from augsearch.encoders.model_folders import ModelFolder
from augsearch.encoders.transformers_backbone import TransformersBackbone
from augsearch.errors import InputError

# These name code to fetch and run, other weights to download, or the classes and paths of someone's data.
_DROPPED_ENDINGS = (
    "implementation",
    "auto_map",
    "quantization_config",
    "name_or_path",
    "id2label",
    "label2id",
)
_DROPPED = ("use_pretrained_backbone", "transformers_weights", "transformers_version", "dtype", "torch_dtype")


def vision_config(config: Mapping[str, Any]) -> dict[str, Any]:
    """What is needed to build the model again, and is safe both to store and to follow."""
    return {
        key: vision_config(value) if isinstance(value, Mapping) else value
        for key, value in config.items()
        if not (key.startswith("_") or key.endswith(_DROPPED_ENDINGS) or key in _DROPPED)
    }


def transformers_backbone(config: Mapping[str, Any], channels: int) -> TransformersBackbone:
    """With random weights."""
    chosen, model_class = _understood(config, f"A {config.get('model_type')} model")
    for part in (chosen, getattr(chosen, "vision_config", None), getattr(chosen, "encoder", None)):
        if part is not None and hasattr(part, "num_channels"):
            part.num_channels = channels
    return TransformersBackbone(model_class(chosen))


def transformers_state(folder: ModelFolder) -> dict[str, Tensor]:
    """Read by the library, since it renames the keys of older checkpoints. What it left random is left out."""
    config, model_class = _understood(folder.config, folder.name)
    state = folder.state()
    with _quiet():
        model, report = model_class.from_pretrained(
            None, config=config, state_dict=state, output_loading_info=True, ignore_mismatched_sizes=True
        )
    random = {*report["missing_keys"], *(each[0] for each in report["mismatched_keys"])}
    drawn = {id(value) for name, value in model.state_dict(keep_vars=True).items() if name in random}
    kept = TransformersBackbone(model).state_dict(keep_vars=True)
    return {name: value.detach() for name, value in kept.items() if id(value) not in drawn}


def _understood(content: Mapping[str, Any], name: str) -> tuple[Any, Any]:
    """The library's configuration, and its class for the model without a head."""
    try:
        import transformers
    except ImportError:
        raise InputError(
            f"{name} needs the transformers library. Install it with: pip install 'augsearch[transformers]'"
        ) from None
    options = vision_config(content)
    kind = options.pop("model_type", None)
    if kind not in transformers.CONFIG_MAPPING:
        raise InputError(
            f"{name} is of the type {kind!r}, which transformers {transformers.__version__} does not know, and a "
            "model's own code is never run. Upgrade transformers, or load the model in Python and pass it as encoder."
        )
    try:
        with _quiet():
            config = transformers.AutoConfig.for_model(kind, **options)
    except Exception as error:
        # Each model checks its configuration in its own way.
        raise InputError(f"{name} has a configuration that is not valid ({error}). Save it again.") from None
    if kind == "vision-encoder-decoder":
        return config, transformers.VisionEncoderDecoderModel
    model_class = transformers.MODEL_MAPPING.get(type(config), None)
    takes_images = (
        hasattr(config, "vision_config") or getattr(model_class, "main_input_name", "") == "pixel_values"
    )
    # A detector decodes into queries for objects, which do not describe the image.
    if model_class is None or not takes_images or getattr(config, "is_encoder_decoder", False):
        raise InputError(f"{name} is a {kind} model, which is no encoder of images. Choose a vision model.")
    return config, model_class


@contextmanager
def _quiet() -> Iterator[None]:
    """The library reports every head that it drops, and draws a bar."""
    from transformers.utils import logging

    level, has_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if has_bars:
            logging.enable_progress_bar()
