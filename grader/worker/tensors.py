"""The arguments that need torch."""

import itertools
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from grader.values import Data, Layers, Lookup

# Easy to work with by hand, and never zero, so that a tensor which was skipped shows.
_QUARTERS = np.array([quarter / 4 for quarter in range(-16, 17) if quarter], dtype=np.float32)


class LookupNetwork(nn.Module):
    """A real affine map, so it serves any part of a batch, a single state or none."""

    def __init__(self, lookup: Lookup) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.from_numpy(lookup.table.numpy().copy()))
        self.state_dims, self.blank = lookup.state_dims, lookup.blank

    def forward(self, states: Tensor) -> Tensor:
        states = states.flatten(-self.state_dims)
        outputs = states @ self.table
        return outputs + self.blank * (1 - states.sum(dim=-1, keepdim=True)) if self.blank else outputs


def build(argument: Data | Lookup | Layers) -> Any:
    if isinstance(argument, Data):
        tensor = torch.from_numpy(argument.array.numpy().copy())
        return tensor.requires_grad_() if argument.grad else tensor
    if isinstance(argument, Lookup):
        return LookupNetwork(argument)
    network = _stack(argument, {})
    tensors = [each.detach().numpy() for each in (*network.parameters(), *network.buffers())]
    sizes = [each.size for each in tensors]
    drawn = _QUARTERS[np.random.default_rng(argument.seed).integers(len(_QUARTERS), size=sum(sizes), dtype=np.uint8)]
    for each, end in zip(tensors, itertools.accumulate(sizes), strict=True):
        each[...] = argument.scale * drawn[end - each.size : end].reshape(each.shape)
    return network if argument.grad else network.requires_grad_(False)


def _stack(layers: Layers, shared: dict[str, nn.Module]) -> nn.Module:
    if layers.shared in shared:
        return shared[layers.shared]
    modules = [
        _stack(layer, shared) if isinstance(layer, Layers) else getattr(nn, layer[0])(*layer[1:])
        for layer in layers.layers
    ]
    network: nn.Module = modules[0] if layers.bare else nn.Sequential(*modules)
    if layers.shared:
        shared[layers.shared] = network
    return network


def gradients(results: list[Tensor], inputs: dict[str, Tensor]) -> dict[str, Tensor]:
    """The gradient of a fixed weighted sum of all the numbers in `results`, with respect to each input."""
    numbers = torch.cat([result.reshape(-1) for result in results])
    weights = torch.arange(len(numbers)).mul(2.4).cos()
    found = torch.autograd.grad((numbers * weights).sum(), list(inputs.values()), allow_unused=True)
    return {
        name: torch.zeros_like(inputs[name]) if gradient is None else gradient
        for name, gradient in zip(inputs, found, strict=True)
    }


def warm_up() -> None:
    """Do once, before forking, what torch does lazily on first use."""
    layer = nn.Linear(3, 3)
    gradients([layer(torch.ones(3, 3)).relu().mean(dim=0)], dict(layer.named_parameters()))
    layer.load_state_dict(layer.state_dict())
