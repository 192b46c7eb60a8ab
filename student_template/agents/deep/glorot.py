"""Glorot initialisation: start the weights at a scale that neither fades nor swells with depth."""

import math
from typing import TypeVar

import torch
from torch import nn

AnyNetwork = TypeVar("AnyNetwork", bound=nn.Module)


def glorot_init(network: nn.Module) -> None:
    """Initialise, in place, every Linear and Conv2d layer of `network`, at any depth.

        bound   = sqrt(6 / (fan_in + fan_out))
        weights ~ uniform(-bound, +bound), each drawn independently, and afresh on every call
        biases  = 0, where the layer has any

    A Linear layer's fans are its numbers of inputs and outputs. A Conv2d layer's are its input and
    output channels, each times the kernel's height times its width. `network` may itself be one
    layer. Keep the Parameter objects, since an optimiser may hold them, and keep their `requires_grad`,
    which may be false. Leave other kinds of layer as they are (Glorot and Bengio, 2010).
    """
    raise NotImplementedError("glorot_init is not written yet.")


def initialised(network: AnyNetwork, scheme: str) -> AnyNetwork:
    """Give `network` the starting weights that the `initialisation` setting names."""
    if scheme == "glorot":
        glorot_init(network)
    else:
        for parameter in network.parameters():
            nn.init.normal_(parameter, std=1.0 if scheme == "normal" else 0.0)
    return network
