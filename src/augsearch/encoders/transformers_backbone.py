"""A vision model of the transformers library, as a backbone that maps images to one vector each."""

import copy
import inspect
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor, nn

from augsearch.errors import InputError
from augsearch.generators import generators_kept

_BLOCK = re.compile(r".*?\.\d+(\.(layers?|blocks?)\.\d+)?(?=\.)|\w+\.\w+")


class TransformersBackbone(nn.Module):
    """Takes over `model`, without any head, and gives its pooled output, its class token or its tokens' mean."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = _vision_part(model)
        self.name_or_path = str(model.name_or_path)
        """The folder or the hub id that the model came from, if any."""
        if hasattr(model, "pretrained_cfg"):
            self.pretrained_cfg = model.pretrained_cfg
        pooler = getattr(self.model, "pooler", None)
        # A ViT's dense pooler is no part of its training, and is random unless the checkpoint happens to hold one.
        if pooler is not None and any(isinstance(layer, nn.Linear) for layer in pooler.modules()):
            self.model.pooler = None
        names = [name for name, _ in self.model.named_parameters()]
        self._has_class_token = any(name.endswith(("cls_token", "class_embedding")) for name in names)
        self._arguments = frozenset(
            name for layer in self.model.modules() for name in inspect.signature(layer.forward).parameters
        )
        if hasattr(self.model.config, "mask_ratio"):
            self.model.config.mask_ratio = 0.0
        _drop_recording_hooks(self.model)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """The library gives a class's hidden states only in a process that has constructed it, unlike a worker."""
        super().__setstate__(state)  # type: ignore[no-untyped-call]
        # A user's subclass may take other arguments.
        with suppress(TypeError), generators_kept(), torch.device("meta"):
            type(self.model)(copy.deepcopy(self.model.config))

    def forward(self, images: Tensor) -> Tensor:
        output = self._output(images)
        pooled: Tensor | None = output.get("pooler_output")
        if pooled is not None:
            return pooled.flatten(1)
        last: Tensor = output["feature_maps"][-1] if "feature_maps" in output else output["last_hidden_state"]
        if last.ndim == 4:
            return last.mean(dim=(2, 3))
        return last[:, 0] if self._has_class_token else last.mean(dim=1)

    def forward_intermediates(self, images: Tensor, intermediates_only: bool = True) -> list[Tensor]:
        """[B, C, h, w] maps, under the name that timm's networks give them by."""
        output = self._output(images, output_hidden_states=True)
        states = output.get("reshaped_hidden_states") or output.get("hidden_states") or ()
        maps = [each for each in states if each.ndim == 4]
        if maps or (grid := self._grid(images)) is None:
            return maps
        patches = output["last_hidden_state"][:, -grid[0] * grid[1] :]
        return [patches.transpose(1, 2).unflatten(2, grid)]

    def group_matcher(self, coarse: bool = False) -> Callable[[str], int]:
        """The number of a parameter's block, as timm's networks give it."""
        blocks = {name: (_BLOCK.match(name) or [name])[0] for name, _ in self.named_parameters()}
        order = list(dict.fromkeys(blocks.values()))
        return lambda name: order.index(blocks[name])

    def _output(self, images: Tensor, **options: Any) -> Any:
        if images.shape[1] == 1:
            images = images.expand(-1, getattr(self.model.config, "num_channels", 1), -1, -1)
        if "interpolate_pos_encoding" in self._arguments and _accepts(self.model, "interpolate_pos_encoding"):
            options["interpolate_pos_encoding"] = True
        if "noise" in self._arguments and (grid := self._grid(images)) is not None:
            # MAE shuffles its patches by this, even when it hides none.
            options["noise"] = torch.arange(grid[0] * grid[1], device=images.device).expand(len(images), -1)
        return self.model(pixel_values=images, return_dict=True, **options)

    def _grid(self, images: Tensor) -> tuple[int, int] | None:
        patch = getattr(self.model.config, "patch_size", None)
        return (images.shape[2] // patch, images.shape[3] // patch) if isinstance(patch, int) else None


def as_backbone(module: nn.Module) -> nn.Module:
    """A copy of a transformers model in a wrapper, and any other module itself."""
    # Whoever has made such a model has imported the library, which is slow to import and may be absent.
    library = sys.modules.get("transformers.modeling_utils")
    if library is None or not isinstance(module, library.PreTrainedModel):
        return module
    return TransformersBackbone(copy.deepcopy(module).float())


def _vision_part(model: Any) -> Any:
    """CLIP and its kin have a tower for text too, and a captioning model has a decoder."""
    base = model.base_model
    inner = base.encoder if model.config.model_type == "vision-encoder-decoder" else base
    for part in (getattr(base, "vision_model", inner), model):
        if "pixel_values" in inspect.signature(part.forward).parameters:
            return part
    raise InputError(f"{type(model).__name__} takes no images. Choose a vision model.")


def _drop_recording_hooks(model: nn.Module) -> None:
    """A model that once gave hidden states keeps these, and cannot be pickled. The library adds them again."""
    for layer in model.modules():
        vars(layer).pop("_output_capturing_hooks_installed", None)
        for key, hook in list(layer._forward_hooks.items()):
            if getattr(hook, "__module__", None) == "transformers.utils.output_capturing":
                del layer._forward_hooks[key]


def _accepts(model: nn.Module, argument: str) -> bool:
    parameters = inspect.signature(model.forward).parameters
    return argument in parameters or any(each.kind is each.VAR_KEYWORD for each in parameters.values())
