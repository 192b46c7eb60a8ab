"""The article's network in NumPy, with its gradients and Adam written out.

It is so small that torch spends most of a step on bookkeeping. Here a batch has one state in each column,
a convolution is one matrix product, and all the parameters lie in one array.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

WINDOW, KERNEL = 7, 3
CHANNELS = [1, 8, 16, 32]
HIDDEN = 16


class Dense:
    """A layer's parameters are one matrix, with the biases in its last column."""

    def __init__(self, inputs: int, outputs: int, relu: bool = True) -> None:
        self.relu = relu
        self.shape = (outputs, inputs + 1)
        self.fans = inputs + outputs

    def use(self, parameters: Floats, gradients: Floats) -> None:
        self.weight, self.bias = np.hsplit(parameters.reshape(self.shape), [-1])
        self.weight_gradient, self.bias_gradient = np.hsplit(gradients.reshape(self.shape), [-1])

    def forward(self, inputs: Floats) -> Floats:
        self.inputs = inputs
        self.outputs: Floats = self.weight @ inputs
        self.outputs += self.bias
        if self.relu:
            np.maximum(self.outputs, 0, out=self.outputs)
        return self.outputs

    def backward(self, gradient: Floats) -> Floats:
        """Take the gradient at the outputs of the latest `forward`, and return the one at its inputs."""
        if self.relu:
            gradient = gradient * (self.outputs > 0)
        self.weight_gradient[:] = gradient @ self.inputs.T
        self.bias_gradient[:, 0] = gradient.sum(axis=1)
        return self.weight.T @ gradient


class Convolution(Dense):
    """A dense layer that is applied to every patch of a square image."""

    def __init__(self, channels: int, filters: int, width: int) -> None:
        super().__init__(channels * KERNEL**2, filters)
        self.fans = (channels + filters) * KERNEL**2
        self.image = (channels, width, width)
        places = np.arange(channels * width**2).reshape(self.image)
        side = width - KERNEL + 1
        self.patches = np.lib.stride_tricks.sliding_window_view(places, (side, side), axis=(1, 2)).copy()

    def forward(self, inputs: Floats) -> Floats:
        patches = inputs.take(self.patches, axis=0).reshape(self.weight.shape[1], -1)
        return super().forward(patches).reshape(-1, inputs.shape[1])

    def backward(self, gradient: Floats) -> Floats:
        count, side = gradient.shape[1], self.patches.shape[-1]
        of_patches = super().backward(gradient.reshape(self.outputs.shape)).reshape(*self.patches.shape, count)
        of_image = np.zeros((*self.image, count), dtype=np.float32)
        if self.image[0] > 1:  # nothing needs the gradient at the window itself
            for row in range(KERNEL):
                for column in range(KERNEL):
                    of_image[:, row : row + side, column : column + side] += of_patches[:, row, column]
        return of_image.reshape(-1, count)


class Network:
    """Three convolutions, then one stream of two dense layers for each number in `outputs`."""

    def __init__(self, *outputs: int, relu_on_outputs: bool = False) -> None:
        self.features = [
            Convolution(CHANNELS[0], CHANNELS[1], WINDOW),
            Convolution(CHANNELS[1], CHANNELS[2], WINDOW - 2),
            Dense(CHANNELS[2] * KERNEL**2, CHANNELS[3]),  # the third has a single patch to look at
        ]
        self.features[2].fans = (CHANNELS[2] + CHANNELS[3]) * KERNEL**2
        self.streams = [(Dense(CHANNELS[3], HIDDEN), Dense(HIDDEN, count, relu_on_outputs)) for count in outputs]
        self.layers = [*self.features, *(layer for stream in self.streams for layer in stream)]
        ends = np.cumsum([math.prod(layer.shape) for layer in self.layers])
        self.parameters, self.gradients = np.zeros((2, ends[-1]), dtype=np.float32)
        for layer, end in zip(self.layers, ends, strict=True):
            own = slice(end - math.prod(layer.shape), end)
            layer.use(self.parameters[own], self.gradients[own])

    def initialise(self, scheme: str, rng: np.random.Generator) -> None:
        """The article's normal weights are for the hidden layers. An output layer always has Glorot's."""
        outputs = [output for _, output in self.streams]
        for layer in self.layers:
            if scheme == "normal" and layer not in outputs:
                layer.weight[:] = rng.normal(0, 0.05, layer.weight.shape)
            else:
                layer.weight[:] = rng.uniform(-1, 1, layer.weight.shape) * math.sqrt(6 / layer.fans)

    def forward(self, windows: NDArray[Any]) -> list[Floats]:
        """For B windows, the [outputs, B] of each stream."""
        features = windows.reshape(len(windows), -1).T.astype(np.float32, order="C")
        for layer in self.features:
            features = layer.forward(features)
        return [output.forward(hidden.forward(features)) for hidden, output in self.streams]

    def backward(self, gradients: list[Floats]) -> None:
        """Fill `self.gradients`, given the loss's gradient at each stream's output in the latest `forward`."""
        gradient: Any = 0
        for (hidden, output), at_output in zip(self.streams, gradients, strict=True):
            gradient = gradient + hidden.backward(output.backward(at_output))
        for layer in reversed(self.features):
            gradient = layer.backward(gradient)


class Adam:
    def __init__(self, network: Network, learning_rate: float) -> None:
        self.network, self.learning_rate = network, learning_rate
        self.mean, self.square = np.zeros((2, len(network.parameters)), dtype=np.float32)
        self.steps = 0

    def step(self) -> None:
        gradients = self.network.gradients
        self.steps += 1
        self.mean += 0.1 * (gradients - self.mean)
        self.square += 0.001 * (gradients * gradients - self.square)
        spread = np.sqrt(self.square / (1 - 0.999**self.steps)) + 1e-8
        self.network.parameters -= self.learning_rate / (1 - 0.9**self.steps) * self.mean / spread
