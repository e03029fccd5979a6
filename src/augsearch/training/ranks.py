"""The processes that share one training. Each encodes its share of a batch, and all compute the whole loss.

Features are gathered straight after the encoder. Heads, queues, negatives and LID's neighbours therefore see
the joined batch, and no method needs code of its own for it.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, distributed, nn

from augsearch.errors import InputError


@dataclass(frozen=True)
class Ranks:
    rank: int = 0
    count: int = 1

    def share(self, batch: int) -> slice:
        """This rank's images in a batch."""
        if batch % self.count:
            raise InputError(
                f"A batch of {batch} images cannot be shared evenly among {self.count} ranks. "
                f"Set batch_size and dda.batch_size to multiples of {self.count} that the data can fill."
            )
        rows = batch // self.count
        return slice(self.rank * rows, (self.rank + 1) * rows)

    def gather(self, features: Tensor, batch: int) -> Tensor:
        """[views x share, D] from each rank to [views x batch, D], as one rank would have computed them."""
        if self.count == 1:
            return features
        joined: Tensor = _Gather.apply(features.unflatten(0, (-1, batch // self.count)), self)
        return joined.flatten(0, 1)

    def average_gradients(self, module: nn.Module) -> None:
        if self.count == 1:
            return
        trained = [parameter for parameter in module.parameters() if parameter.requires_grad]
        gradients = [torch.zeros_like(each) if each.grad is None else each.grad for each in trained]
        flat = torch.cat([gradient.flatten() for gradient in gradients]).div_(self.count)
        distributed.all_reduce(flat)
        parts = flat.split([gradient.numel() for gradient in gradients])
        for parameter, gradient, part in zip(trained, gradients, parts, strict=True):
            parameter.grad = gradient.copy_(part.view(gradient.shape))

    def share_statistics(self, backbone: nn.Module, device: torch.device) -> nn.Module:
        """Batch norm over the joined batch, which torch has for CUDA alone."""
        if self.count == 1 or device.type != "cuda":
            return backbone
        from timm.layers.norm_act import convert_sync_batchnorm

        converted: nn.Module = convert_sync_batchnorm(backbone)
        return converted

    def take_buffers_of_first(self, module: nn.Module) -> None:
        for buffer in module.buffers() if self.count > 1 else ():
            distributed.broadcast(buffer, src=0)

    def any(self, condition: bool) -> bool:
        """Whether it holds on some rank, so that all take the same branch."""
        if self.count == 1:
            return condition
        votes = torch.tensor(int(condition))
        distributed.all_reduce(votes)
        return bool(votes)


ALONE = Ranks()


class _Gather(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, own: Tensor, ranks: Ranks) -> Tensor:
        context.ranks = ranks
        parts = [own.new_empty(own.shape) for _ in range(ranks.count)]
        distributed.all_gather(parts, own.contiguous())
        return torch.cat(parts, dim=1)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        # Every rank holds the same loss, so nothing is sent back. The factor undoes the averaging that follows.
        ranks = context.ranks
        return gradient[:, ranks.share(gradient.shape[1])] * ranks.count, None
