"""The latest embeddings, which MoCo and NNCLR compare with."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize


class Queue(nn.Module):
    """A ring of `length` rows that starts from random unit vectors.

    lightly's memory bank reads its pointer on the host, which makes every step wait for a GPU.
    """

    rows: Tensor
    position: Tensor

    def __init__(self, length: int, width: int) -> None:
        super().__init__()
        self.register_buffer("rows", normalize(torch.randn(length, width)))
        self.register_buffer("position", torch.zeros((), dtype=torch.long))

    def add(self, batch: Tensor) -> None:
        """Replace the oldest rows. Not in place, since a loss may still need the old ones for its gradient."""
        length = len(self.rows)
        batch = batch[:length].detach().to(self.rows.dtype)
        places = (self.position + torch.arange(len(batch), device=batch.device)) % length
        self.rows = self.rows.index_copy(0, places, batch)
        self.position = (self.position + len(batch)) % length

    def nearest(self, batch: Tensor) -> Tensor:
        """For each row of `batch`, the row with the largest cosine similarity."""
        return self.rows[(normalize(batch.detach()) @ normalize(self.rows).T).argmax(dim=1)]
