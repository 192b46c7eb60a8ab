"""The arguments that need torch."""

import itertools
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from grader.values import Array, Layers, Lookup

# Easy to work with by hand, and never zero, so that a tensor which was skipped shows.
_QUARTERS = np.array([quarter / 4 for quarter in range(-16, 17) if quarter], dtype=np.float32)
_ONE = torch.ones(())  # torch would make this anew for every Python number


class LookupNetwork(nn.Module):
    """A real affine map, so it serves any part of a batch, a single state or none.

    One hand-in builds it a thousand times, and may call it for each row. So it goes round a Module's slow attributes.
    """

    state_dims: int
    blank: float

    def __init__(self, lookup: Lookup) -> None:
        super().__init__()
        self._parameters["table"] = nn.Parameter(torch.from_numpy(lookup.table.numpy().copy()))
        vars(self).update(state_dims=lookup.state_dims, blank=lookup.blank)

    def forward(self, states: Tensor) -> Tensor:
        table = self._parameters["table"]
        assert table is not None
        if not self.state_dims:
            return table[states.long()]
        states = states.flatten(-self.state_dims)
        outputs = states @ table
        return outputs.add(_ONE - states.sum(-1, True), alpha=self.blank) if self.blank else outputs


class Scale(nn.Module):
    """Its parameter and its buffer have no axes, and names of their own, as in no layer of torch's."""

    shift: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.factor = nn.Parameter(torch.ones(()))
        self.register_buffer("shift", torch.zeros(()))

    def forward(self, inputs: Tensor) -> Tensor:
        return self.factor * inputs + self.shift


_LAYERS = vars(nn) | {"Scale": Scale}


def tensor(numbers: NDArray[Any], grad: bool) -> Tensor:
    return torch.from_numpy(numbers).requires_grad_() if grad else torch.from_numpy(numbers)


def network(argument: Lookup | Layers) -> nn.Module:
    if isinstance(argument, Lookup):
        return LookupNetwork(argument)
    stack = _stack(argument, {})
    tensors = [each.numpy(force=True) for each in (*stack.parameters(), *stack.buffers())]
    sizes = [each.size for each in tensors]
    picks = np.random.default_rng(argument.seed).integers(len(_QUARTERS), size=sum(sizes), dtype=np.uint8)
    drawn = argument.scale * _QUARTERS[picks]
    for each, end in zip(tensors, itertools.accumulate(sizes), strict=True):
        each[...] = drawn[end - each.size : end].reshape(each.shape)
    return stack if argument.grad else stack.requires_grad_(False)


def _stack(layers: Layers, shared: dict[str, nn.Module]) -> nn.Module:
    if layers.shared in shared:
        return shared[layers.shared]
    modules = [
        _stack(layer, shared) if isinstance(layer, Layers) else _LAYERS[layer[0]](*layer[1:]) for layer in layers.layers
    ]
    stack: nn.Module = modules[0] if layers.bare else nn.Sequential(*modules)
    if layers.shared:
        shared[layers.shared] = stack
    return stack


def gradients(results: list[Tensor], inputs: dict[str, Tensor], keep_graph: bool = False) -> dict[str, Tensor]:
    """The gradient of a fixed weighted sum of all the numbers in `results`, with respect to each input."""
    numbers = results[0] if len(results) == 1 else torch.cat([result.reshape(-1) for result in results])
    total = (numbers * _weights(numbers.shape)).sum()
    found = torch.autograd.grad(total, list(inputs.values()), allow_unused=True, retain_graph=keep_graph)
    return {
        name: torch.zeros_like(inputs[name]) if gradient is None else gradient
        for name, gradient in zip(inputs, found, strict=True)
    }


@lru_cache(maxsize=32)
def _weights(shape: torch.Size) -> Tensor:
    return torch.arange(shape.numel()).mul(2.4).cos().reshape(shape)


def warm_up() -> None:
    """Do once, before forking, what torch does lazily on first use."""
    layer = nn.Linear(3, 3)
    gradients([layer(torch.ones(3, 3)).relu().mean(dim=0)], dict(layer.named_parameters()))
    layer.load_state_dict(layer.state_dict())
    network(Layers([["Conv2d", 1, 1, 1], ["LayerNorm", 1], ["Linear", 1, 1]]))
    with torch.no_grad():
        values = network(Lookup(Array.of(np.eye(2, dtype=np.float32))))(torch.ones(2, 2))
        best = values.gather(1, values.argmax(dim=1, keepdim=True)).squeeze(1) + values.max(dim=1).values
        torch.where(~(best > 0), 0.5 * best.float(), 1 - values.amax(dim=1)).lerp_(best, 0.5).numpy(force=True)
