"""`load_encoder`: a run's weights as a module for use in other programs."""

import copy
import os

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

from augsearch.encoders.architectures import create_backbone, is_architecture
from augsearch.encoders.described import factory_for
from augsearch.encoders.encoder import Encoder, Running
from augsearch.encoders.filling import load_into
from augsearch.encoders.planning import OwnEncoder, made_by, weights_path
from augsearch.encoders.trainable import Trainable
from augsearch.encoders.weights import WeightsCard, read_weights
from augsearch.errors import InputError
from augsearch.generators import generators_kept
from augsearch.paths import expanded
from augsearch.sizes import Size

# Bicubic resizing and added noise overshoot 0..1 a little.
_OVERSHOOT = 0.5


class LoadedEncoder(Encoder):
    """Checks its images, and brings them to the size that it was trained at."""

    def __init__(self, backbone: nn.Module, card: WeightsCard) -> None:
        super().__init__(backbone, card.mean, card.std, Running(), Trainable(statistics=not card.published))
        self.size: Size | None = card.size
        self.trained_on = card.trained_on

    def forward(self, images: Tensor) -> Tensor:
        _check(images, self.mean.shape[1])
        images = images.to(self.mean.dtype)
        return super().forward(images if self.size is None else _fitted(images, self.size))


@generators_kept()
def load_encoder(source: str | os.PathLike[str], encoder: OwnEncoder | None = None) -> LoadedEncoder:
    """The encoder that a run trained, as a `torch.nn.Module` on the CPU and in eval mode.

    The module takes float images [B, C, H, W] in 0..1, and returns the features [B, D] that `augsearch.features`
    gives. It resizes the images to its attribute `size`, at which it was trained, and standardises them. Set `size`
    to another (height, width), or to None to leave images as they are. Its `backbone` is the bare network.

    Args:
        source: A `Run`, a run's folder, or a weights file that augsearch wrote.
        encoder: For a run that was given an encoder of your own: that function or module. It is left unchanged.

    Returns:
        The encoder, which can be pickled and fine-tuned.

    Example:
        >>> run = augsearch.pretrain("demo", "simclr", settings={"sample": 100, "steps": 2, "inline": True})
        >>> encoder = augsearch.load_encoder(run)
        >>> encoder(torch.rand(5, 1, 8, 8)).shape
        torch.Size([5, 256])
    """
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"load_encoder takes a Run, a run's folder or a weights file, got {source!r:.80}.")
    path = weights_path(os.fspath(source))
    if path is None:
        problem = "is no run of augsearch" if expanded(source).exists() else "does not exist"
        raise InputError(f"{os.fspath(source)} {problem}. Name a finished run, or its weights file.")
    state, card = read_weights(path)
    if card is None:
        raise InputError(
            f"{path} does not record its architecture and normalisation, so augsearch did not write it. "
            "Load it with the library that did."
        )
    if encoder is not None:
        backbone = copy.deepcopy(made_by(encoder)).cpu()
    elif (factory := factory_for(card)) is not None:
        backbone = factory()
    elif is_architecture(card.encoder):
        backbone = create_backbone(card.encoder, len(card.mean), card.size)
    else:
        raise InputError(
            f"{path} holds the weights of {card.encoder}, which is an encoder of your own or of a newer timm. "
            "Give the function or module that the run was given: load_encoder(source, encoder=...)."
        )
    advice = "Give load_encoder the encoder that the run was given."
    load_into(backbone, state, str(path), card.encoder, advice)
    return LoadedEncoder(backbone, card).eval()


def _check(images: Tensor, channels: int) -> None:
    # A traced or compiled graph cannot branch on values.
    if torch.compiler.is_compiling() or torch.jit.is_tracing():  # type: ignore[attr-defined, no-untyped-call]
        return
    if not isinstance(images, Tensor) or images.ndim != 4 or images.shape[1] != channels:
        found = list(images.shape) if isinstance(images, Tensor) else type(images).__name__
        raise InputError(f"This encoder takes a tensor of shape [B, {channels}, H, W], got {found}.")
    if not images.is_floating_point():
        raise InputError(f"This encoder takes floats in 0..1, got {images.dtype}. Divide by the white value.")
    low, high = map(float, images.detach().aminmax()) if len(images) else (0, 1)
    if low < -_OVERSHOOT or high > 1 + _OVERSHOOT:
        raise InputError(
            f"This encoder takes images in 0..1, got values from {low:.3g} to {high:.3g}. "
            "Scale them to 0..1, and leave standardising to the encoder."
        )


def _fitted(images: Tensor, size: Size) -> Tensor:
    """As data is read: an image of another aspect is centred on the median colour of its edges, never stretched."""
    height, width = map(int, images.shape[2:])
    if (height, width) == size:
        return images
    factor = min(size[0] / height, size[1] / width)
    rows, columns = max(1, round(height * factor)), max(1, round(width * factor))
    if size[0] - rows <= 1 and size[1] - columns <= 1:
        rows, columns = size
    resized: Tensor = interpolate(images, (rows, columns), mode="bilinear", antialias=True)
    if (rows, columns) == size:
        return resized
    edges = resized[:, :, [0, -1]] if rows < size[0] else resized[..., [0, -1]]
    framed = edges.flatten(2).median(dim=2).values[..., None, None].repeat(1, 1, *size)
    top, left = (size[0] - rows) // 2, (size[1] - columns) // 2
    framed[:, :, top : top + rows, left : left + columns] = resized
    return framed
