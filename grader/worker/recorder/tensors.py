"""Notes each small tensor that the program computes, with the operation and the tensors that it came from."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from grader.formats.tape import MANY_STATES, MOST_NUMBERS, NOWHERE, Broadcast, Node
from grader.worker.recorder.clock import Clock
from grader.worker.recorder.lines import untraced
from grader.worker.recorder.weights import Weights

NODE = "tape_node"  # the key under which autograd's graph remembers a node
_ROOM = 12 * 2**20  # for numbers, in all
_LARGEST_LOOSE_WEIGHT = 32  # a parameter such as a log standard deviation, as opposed to a layer's
_MANY_ROWS = 32
_ORIGIN = "_tape_origin"
_INSIDE_A_LAYER = {"linear", "conv1d", "conv2d"}
_ONLY_SHAPE_MATTERS = {"zeros_like", "ones_like", "empty_like", "randn_like", "rand_like", "full_like", "normal_"}
_DRAWS = {"normal_", "randn", "randn_like", "normal"}
_SLICING = {"getitem", "split", "split_with_sizes", "tensor_split", "chunk", "narrow", "select", "unbind"}
_ELEMENTWISE = {"add", "sub", "rsub", "mul", "div", "where", "mse_loss", "smooth_l1_loss", "huber_loss", "l1_loss"}


class Origin(NamedTuple):
    """What the tape knows of a tensor. It holds only until the tensor is changed in place."""

    version: int
    nodes: tuple[int, ...]  # the node that it is or, inside a network, the nodes that it comes from
    layers: tuple[int, ...] = ()
    is_inside: bool = False  # a network
    is_live: bool = False  # it comes from a network or a draw


def bytes_of(tensor: Tensor) -> bytes:
    return tensor.detach().to(torch.float32).numpy().tobytes()


def nodes_of(weight: Tensor) -> tuple[int, ...]:
    """The node that a parameter last was, if it has been used outside a layer."""
    origin = Origin(*vars(weight).get(_ORIGIN, (0, ())))
    return () if origin.is_inside else origin.nodes


def _version(tensor: Tensor) -> int:
    return 0 if tensor.is_inference() else int(tensor._version)


class Tensors(TorchFunctionMode):
    """It costs time on every operation, so it is on only around the calls of a network that may lead to an update."""

    def __init__(self, clock: Clock, weights: Weights) -> None:
        super().__init__()
        self.is_on = self._is_muted = False
        self.takes_as_an_output: Callable[[Tensor], bool] = lambda part: False  # of a tensor inside a network
        self._numbers = 0  # on the tape so far
        self._clock, self._nodes, self._weights = clock, clock.tape.nodes, weights

    @property
    def is_full(self) -> bool:
        return self._numbers > _ROOM

    def switch(self, on: bool) -> None:
        if on and not self.is_on:
            self.__enter__()  # type: ignore[no-untyped-call]
        elif self.is_on and not on:
            self.__exit__(None, None, None)  # type: ignore[no-untyped-call]
        self.is_on = on

    def mute(self, muted: bool) -> None:
        self._is_muted = muted

    @contextlib.contextmanager
    def muted(self) -> Iterator[None]:
        before, self._is_muted = self._is_muted, True
        try:
            yield
        finally:
            self._is_muted = before

    def __torch_function__(self, function: Any, types: Any, arguments: Any = (), options: Any = None) -> Any:
        if self._is_muted:
            return function(*arguments, **(options or {}))
        op = getattr(function, "__name__", "")
        if op.endswith("_") and not op.endswith("__"):  # it works in place, so its operands must be looked at first
            return self._in_place(op, function, arguments, options or {})
        result = function(*arguments, **(options or {}))
        if isinstance(result, Tensor):
            if result.is_floating_point() and op not in _INSIDE_A_LAYER and not _is_one_of_many(op, arguments):
                self._note(op, result, _tensors_in([*arguments, *(options or {}).values()]))
        elif isinstance(result, tuple) and op != "__get__":
            self._note_each(op, result, _tensors_in(arguments))
        return result

    def _in_place(self, op: str, function: Any, arguments: Any, options: dict[str, Any]) -> Any:
        operands = [] if op in _ONLY_SHAPE_MATTERS else _tensors_in(arguments)
        origins = self._origins_of(operands)
        result = function(*arguments, **options)
        if isinstance(result, Tensor) and result.is_floating_point():
            self._derive(op if op in _DRAWS else op.removesuffix("_"), result, origins)
        return result

    def _note_each(self, op: str, results: tuple[Any, ...], operands: list[Tensor]) -> None:
        is_paired = op == "broadcast_tensors"
        for number, result in enumerate(results[:16]):
            if isinstance(result, Tensor) and result.is_floating_point():
                self._note(op, result, operands[number : number + 1] if is_paired else operands)

    @untraced
    def _note(self, op: str, result: Tensor, operands: list[Tensor]) -> None:
        if any(result is operand for operand in operands) and self.origin_of(result):
            return
        op = op.strip("_")
        whole = self.origin_of(operands[0]) if op in _SLICING else None
        if whole and whole.is_inside and self.takes_as_an_output(result):
            return
        if op in _ELEMENTWISE:
            self._note_broadcast(operands)
        if op in _ONLY_SHAPE_MATTERS:
            operands = []
        elif op == "getitem" and not self.origin_of(operands[0]):
            operands = []  # a whole buffer is not worth its room
        elif len(operands) > _MANY_ROWS and not result.requires_grad:
            operands = []  # nor are the rows of a batch, one by one
        is_of_interest = result.numel() > 1 or result.requires_grad or op in _DRAWS
        if is_of_interest or any(origin and origin.is_live for origin in map(self.origin_of, operands)):
            self._derive(op, result, self._origins_of(operands))

    def _origins_of(self, operands: list[Tensor]) -> list[Origin]:
        """What is made of a layer's weights, as in a target network's update, lies inside a network."""
        floats = [each for each in operands if each.is_floating_point()]
        if any(isinstance(each, torch.nn.Parameter) and self._weights.is_a_layers(each) for each in floats):
            return [Origin(0, (), is_inside=True), *filter(None, map(self.origin_of, floats))]
        return [self.origin_of(each) or self.given(each) for each in floats]

    def _derive(self, op: str, result: Tensor, origins: list[Origin]) -> None:
        nodes = tuple(dict.fromkeys(node for origin in origins for node in origin.nodes))
        if any(origin.is_inside for origin in origins):
            layers = tuple(dict.fromkeys(layer for origin in origins for layer in origin.layers))
            self.mark_inside(result, nodes, layers)
        else:
            self.add(op, result, nodes, is_live=op in _DRAWS or any(origin.is_live for origin in origins))

    def _note_broadcast(self, operands: list[Tensor]) -> None:
        shapes = {tuple(each.shape) for each in operands}
        for shape in shapes:
            if len(shape) == 1 and shape[0] > 1 and (shape[0], 1) in shapes:
                self._clock.tape.broadcasts.append(Broadcast(self._clock.tick(), self._clock.place(), shape[0]))

    def origin_of(self, tensor: Tensor) -> Origin | None:
        origin = vars(tensor).get(_ORIGIN)
        return Origin(*origin) if origin and origin[0] == _version(tensor) else None

    def given(self, tensor: Tensor) -> Origin:
        """Note a tensor that was made out of sight."""
        is_loose_weight = tensor.is_leaf and tensor.requires_grad and tensor.numel() <= _LARGEST_LOOSE_WEIGHT
        return self.add("given", tensor, (), weight=self._weights.number_of(tensor) if is_loose_weight else NOWHERE)

    def add(
        self,
        op: str,
        tensor: Tensor,
        parents: tuple[int, ...],
        is_live: bool = False,
        head: int = NOWHERE,
        layers: tuple[int, ...] = (),
        weight: int = NOWHERE,
    ) -> Origin:
        is_one_hot = tensor.shape[-1:] == (MANY_STATES,) and self._clock.tape.worlds[0].has_numbered_states
        if is_one_hot or tensor.numel() > MOST_NUMBERS or (self.is_full and head == NOWHERE):
            return self.mark_inside(tensor, parents, layers)
        number, shape = len(self._nodes), tuple(tensor.shape)
        time, place = self._clock.tick(), self._clock.place() if head == NOWHERE else self._clock.place_of_caller()
        self._nodes.append(Node(time, place, op, parents, shape, bytes_of(tensor), head, layers, weight))
        self._numbers += tensor.numel() + 16
        if tensor.grad_fn:
            tensor.grad_fn.metadata.setdefault(NODE, []).append((tensor.output_nr, number))  # type: ignore[attr-defined]
        return _mark(tensor, Origin(_version(tensor), (number,), is_live=is_live))

    def mark_inside(self, tensor: Tensor, nodes: tuple[int, ...], layers: tuple[int, ...]) -> Origin:
        return _mark(tensor, Origin(_version(tensor), nodes, layers, is_inside=True, is_live=True))


def _is_one_of_many(op: str, arguments: Any) -> bool:
    """Whether it takes one row of a long constant, as a loop over a rollout or a `DataLoader` does for each."""
    if op != "__getitem__" or type(arguments[1]) is not int:
        return False
    return not arguments[0].requires_grad and len(arguments[0]) > _MANY_ROWS


def _mark(tensor: Tensor, origin: Origin) -> Origin:
    vars(tensor)[_ORIGIN] = tuple(origin)  # plain, since the program may save the tensor and load it again
    return origin


def _tensors_in(arguments: Any) -> list[Tensor]:
    found = []
    for argument in arguments:
        if isinstance(argument, Tensor):
            found.append(argument)
        elif isinstance(argument, list | tuple) and argument and isinstance(argument[0], Tensor):
            found += [each for each in argument if isinstance(each, Tensor)]
    return found
