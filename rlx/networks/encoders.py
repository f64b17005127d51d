"""The built-in encoders: vectors pass through, and each image has a convolutional network."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from rlx.networks.inputs import Inputs


class Design(NamedTuple):
    convolutions: Sequence[tuple[int, int, int]]  # filters, kernel size and stride
    features: int


DESIGNS = {
    "nature": Design([(32, 8, 4), (64, 4, 2), (64, 3, 1)], 512),  # Mnih et al. (2015)
    "small": Design([(16, 8, 4), (32, 4, 2)], 256),  # Mnih et al. (2013)
}


class Encoder(nn.Module):
    def __init__(self, image_shapes: Sequence[tuple[int, ...]], design: Design) -> None:
        super().__init__()
        self.images = nn.ModuleList(ImageEncoder(shape, design) for shape in image_shapes)

    def forward(self, inputs: Inputs) -> Tensor:
        if not inputs.images:
            return inputs.vectors
        pairs = zip(self.images, inputs.images, strict=True)
        return torch.cat([inputs.vectors, *(encode(pixels) for encode, pixels in pairs)], 1)


class Convolution(nn.Module):
    """Its pixels and filters lie channels-last, which is the fast layout on a CPU."""

    def __init__(self, channels: int, filters: int, kernel: int, stride: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(filters, kernel, kernel, channels))
        self.bias = nn.Parameter(torch.zeros(filters))
        self.stride = stride

    def forward(self, x: Tensor) -> Tensor:
        weight, strides = self.weight, (self.stride, self.stride)
        if x.dtype == torch.uint8:
            # The same sums, with each stride's worth of columns seen as channels, which vectorises
            # better than a few colours do. Scaling the filters costs less than scaling every pixel.
            x, weight = (t.unflatten(2, (-1, self.stride)).flatten(3) for t in (x, weight / 255))
            x, strides = x.float(), (self.stride, 1)
        x = functional.conv2d(x.movedim(3, 1), weight.movedim(3, 1), self.bias, strides)
        return x.relu_().movedim(1, 3)


class ImageEncoder(nn.Module):
    def __init__(self, shape: tuple[int, ...], design: Design) -> None:
        super().__init__()
        *sides, channels = shape
        self.convolutions = nn.Sequential()
        for filters, kernel, stride in design.convolutions:
            self.convolutions.append(Convolution(channels, filters, kernel, stride))
            sides, channels = [(side - kernel) // stride + 1 for side in sides], filters
        self.dense = nn.Linear(sides[0] * sides[1] * channels, design.features)
        for _, kernel, stride in reversed(design.convolutions):
            sides = [(side - 1) * stride + kernel for side in sides]
        self.height, self.width = sides  # of the pixels that reach the last convolution's output

    def forward(self, pixels: Tensor) -> Tensor:
        x = self.convolutions(pixels[:, : self.height, : self.width])
        return self.dense(x.flatten(1)).relu_()
