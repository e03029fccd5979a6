import pytest
import torch
from torch import nn

from augsearch.encoders.tiny_maps import TinyMapConv2d

SHAPES = {
    "the small encoder's": {"kernel_size": 3, "stride": 2, "padding": 1, "bias": False},
    "dilated": {"kernel_size": 3, "dilation": 2, "padding": 2},
    "uneven": {"kernel_size": (1, 3), "stride": (2, 1), "padding": (0, 1)},
}


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last], ids=str)
@pytest.mark.parametrize("size", [(1, 1), (2, 2), (1, 5), (3, 2), (4, 8), (6, 6)], ids=str)
@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_outputs_and_gradients_are_those_of_torchs_convolution(shape, size, layout):
    def results(kind):
        torch.manual_seed(0)
        layer = kind(3, 5, **shape).to(memory_format=layout)
        images = torch.randn(2, 3, *size).to(memory_format=layout).requires_grad_()
        output = layer(images)
        return output, torch.autograd.grad(output, [images, *layer.parameters()], torch.randn(output.shape))

    torch.testing.assert_close(results(TinyMapConv2d), results(nn.Conv2d))
