"""Notes what goes into each network and what comes out, and makes the answers of different networks differ.

A fresh target network equals the online one, one twin critic is often always the lower, and a first ratio is 1.
No reading could then tell which of them a program used. So each output gets a *ripple*: a constant to the optimiser
that differs from row to row, and that changes wholly when the layer's weights change at all. Exact copies still agree.
"""

import math
from collections import deque
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, NamedTuple, NoReturn

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from grader.formats.tape import MANY_STATES, Conditions
from grader.worker.recorder.clock import Clock
from grader.worker.recorder.lines import untraced
from grader.worker.recorder.tensors import Tensors
from grader.worker.recorder.weights import Weights

_RECURRENT = (nn.RNNBase, nn.RNNCellBase)
_RIPPLE = 0.3
_WIDEST_JOINT_OUTPUT = 31  # a layer of 32 or more is taken for a hidden one
_ROUGHNESS = 8.0  # how quickly the ripple changes with the layer's input


class Route(NamedTuple):
    """How a layer's output came about."""

    module: nn.Module
    parents: tuple[int, ...]  # the nodes that its network was given
    layers: tuple[int, ...]


class Networks:
    def __init__(
        self,
        clock: Clock,
        tensors: Tensors,
        weights: Weights,
        conditions: Conditions,
        on_input: Callable[[int, Tensor], None],
        refuse: Callable[[str], NoReturn],
    ) -> None:
        """`on_input` hears the number of rows of each call, and its first layer's output."""
        self.is_noting = True
        self.calls = 0
        self._clock, self._tape, self._tensors, self._weights = clock, clock.tape, tensors, weights
        self._conditions, self._on_input, self._refuse = conditions, on_input, refuse
        self._heads: dict[tuple[int, int], int] = {}  # by a module's id, and the part of its output
        self._inner_widths: set[int] = set()
        self._latest_input: tuple[int, ...] = ()
        self._layers_since_input: tuple[int, ...] = ()
        self._outputs_since_input: list[int] = []
        self._outputs: deque[int] = deque(maxlen=3)
        self._joint_outputs: deque[tuple[Tensor, Route]] = deque(maxlen=3)  # each may yet be cut into two outputs

    @property
    def latest_outputs(self) -> tuple[int, ...]:
        return tuple(self._outputs)

    def install(self) -> None:
        nn.modules.module.register_module_forward_hook(self._after_call)
        self._tensors.takes_as_an_output = self._takes_as_an_output

    @untraced
    def _after_call(self, module: nn.Module, arguments: tuple[Any, ...], output: Any) -> Any:
        if isinstance(module, _RECURRENT):
            self._refuse("Its network is recurrent. Only one that answers from a single observation can be read.")
        if not (self._tape.worlds and arguments and isinstance(output, Tensor)):
            return None
        with torch._C.DisableTorchFunction():
            if (layer := self._weights.layer_of(module)) is not None:
                return self._after_layer(module, layer, arguments[0], output)
            if self.is_noting and module._modules and len(self._outputs_since_input) > 1:
                self._after_network(module, output)
        return None

    def _after_layer(self, module: nn.Module, layer: int, given: Tensor, output: Tensor) -> Tensor:
        used = self._tape.layers[layer]
        used.last_used = self._clock.tick()
        used.first_used = used.first_used or used.last_used
        self.calls += 1
        if not self.is_noting:
            return output
        given = self._as_taped(module, given)
        parents, layers = self._way_to(given, output)
        self._layers_since_input = (*layers, layer)
        route, width = Route(module, parents, self._layers_since_input), output.shape[-1]
        if (axis := self._axis_of_members(route, output)) is not None:
            return self._as_an_ensemble(route, given, output, axis)
        if width in self._output_widths():
            output = output + self._ripple(module, given, width)
            self._add_output(route, output)
            return output
        if width - 1 in self._output_widths() and width <= _WIDEST_JOINT_OUTPUT:
            output = output + self._ripple(module, given, width)
            self._joint_outputs.append((output, route))
            self._tensors.switch(True)  # to see how it is cut
        self._inner_widths.add(width)
        self._tensors.mark_inside(output, parents, route.layers)
        return output

    def _add_output(self, route: Route, output: Tensor, part: int = 0) -> tuple[int, ...]:
        nodes = self._tensors.add(
            "layer", output, route.parents, True, self._head(route.module, part), route.layers
        ).nodes
        own = route.module._parameters.values()
        self._tape.nodes[-1].is_frozen = not any(each is not None and each.requires_grad for each in own)
        self._outputs_since_input += nodes
        self._outputs += nodes
        return nodes

    def _takes_as_an_output(self, part: Tensor) -> bool:
        """Where one layer gives a value beside a policy or advantages, each is an output once it is cut off."""
        for whole, route in self._joint_outputs:
            width, rest = divmod(part.numel() * whole.shape[-1], whole.numel())
            is_cut_from_it = part.untyped_storage().data_ptr() == whole.untyped_storage().data_ptr()
            if is_cut_from_it and not rest and 0 < width < whole.shape[-1] and width in self._output_widths():
                self._add_output(route, part, int(part.storage_offset()))
                self._tape.nodes[-1].shape = (part.numel() // width, width)  # an index takes the last axis away
                return True
        return False

    def _axis_of_members(self, route: Route, output: Tensor) -> int | None:
        """Where one layer gives the values of several critics: along a first axis of its weights, or side by side."""
        world = self._tape.worlds[0]
        if output.dim() == 3 and output.shape[-1] in self._output_widths():
            is_stacked = any(each.dim() == 3 and len(each) == len(output) for each in route.module.parameters())
            return 0 if is_stacked else None
        if output.shape[-1] != 2 or world.action_count:
            return None
        inputs = sum(math.prod(self._tape.nodes[node].shape[-1:]) for node in route.parents)
        return -1 if inputs == world.observation_size + len(world.action_low) else None

    def _as_an_ensemble(self, route: Route, given: Tensor, output: Tensor, axis: int) -> Tensor:
        members, nodes = [], tuple[int, ...]()
        for number, member in enumerate(output.split(1, axis)):
            inputs = given[number] if axis == 0 and given.dim() == 3 else given
            members.append(member + self._ripple(route.module, inputs, member.shape[-1], number))
            nodes += self._add_output(route, members[-1], number)
        self._outputs_since_input = []  # they are no parts of a dueling network
        joined = torch.cat(members, axis)
        self._tensors.add("cat", joined, nodes, is_live=True)
        return joined

    def _as_taped(self, module: nn.Module, given: Tensor) -> Tensor:
        """A Discrete observation is taped as its number plus 1, whether it comes as that number or one-hot."""
        if self._tape.worlds[0].has_numbered_states:
            if isinstance(module, nn.Embedding):
                return given[..., None].float() + 1
            if given.shape[-1] == MANY_STATES:
                return (given.detach() @ torch.arange(1, MANY_STATES + 1, dtype=given.dtype))[..., None]
        return given

    def _way_to(self, given: Tensor, output: Tensor) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """The nodes that a layer's input comes from, and the layers that lie between."""
        origin = self._tensors.origin_of(given)
        if origin and origin.is_inside:
            return origin.nodes, origin.layers
        if not self._tensors.is_on and given.shape[-1] in self._inner_widths:  # its way was not followed
            return self._latest_input, self._layers_since_input
        self._on_input(given.numel() // max(1, given.shape[-1]), output)
        self._latest_input, self._outputs_since_input = (origin or self._tensors.given(given)).nodes, []
        return self._latest_input, ()

    def _after_network(self, module: nn.Module, output: Tensor) -> None:
        """What a module makes of several output layers, as a dueling network does, is an output too."""
        if output.dim() and output.shape[-1] == self._tape.worlds[0].action_count:
            origin = self._tensors.origin_of(output)
            parents = origin.nodes if origin else tuple(self._outputs_since_input)
            if not (origin and self._tape.nodes[parents[0]].op == "layer"):
                self._tensors.add("network", output, parents, True, self._head(module))
                self._outputs_since_input = []

    def _head(self, module: nn.Module, part: int = 0) -> int:
        return self._heads.setdefault((id(module), part), len(self._heads))

    def _output_widths(self) -> tuple[int, ...]:
        world = self._tape.worlds[0]
        size = len(world.action_low)
        return (1, world.action_count) if world.action_count else (1, size, 2 * size)

    def _ripple(self, module: nn.Module, given: Tensor, width: int, member: int = 0) -> Tensor:
        own = (each.detach().numpy().tobytes() for each in module._parameters.values() if each is not None)
        phases = _phases(member + (0 if self._conditions.steady else hash(b"".join(own))), width)
        inputs = given.detach().numpy()
        return torch.from_numpy(_RIPPLE * np.sin(inputs @ _directions(inputs.shape[-1], width) + phases))


@lru_cache(64)
def _phases(seed: int, width: int) -> NDArray[np.float32]:
    return np.array([hash((seed, column)) % 6283 / 1000 for column in range(width)], np.float32)


@cache
def _directions(inputs: int, outputs: int) -> NDArray[np.float32]:
    spread = _ROUGHNESS / math.sqrt(inputs)
    return np.random.default_rng(inputs).normal(0, spread, (inputs, outputs)).astype(np.float32)
