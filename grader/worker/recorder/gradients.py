"""Looks into a backward pass: the loss's gradient at each node, and its second derivative at each network's output.

Together those give each row's target. For any loss that is a parabola around it, the target is the prediction less
the gradient over the second derivative, whatever the loss's scale and the row's weight are.
"""

import weakref
from collections import defaultdict, deque
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.graph import GradientEdge

from grader.formats.tape import NOWHERE, Backward, Bend, Node
from grader.worker.recorder.tensors import NODE, bytes_of, nodes_of

_MOST_CALLS_APART = 4  # a network that was called more often, such as once for each step, has its calls taken as one
_GRAPHS_WATCHED = 8
_rng = np.random.default_rng(0)  # its own, so that the program's draws stay as they would be


class _Canary:
    """It lives as long as the graph that holds it."""


class ActingGraphs:
    """Tells a program that keeps each step's graph for a later loss from one that only forgot `no_grad`."""

    def __init__(self) -> None:
        self._latest: deque[weakref.ref[_Canary]] = deque(maxlen=_GRAPHS_WATCHED)

    def may_be_kept(self, output: Tensor) -> bool:
        were_dropped = len(self._latest) == _GRAPHS_WATCHED and not any(self._latest[index]() for index in range(3))
        if output.grad_fn:
            canary = output.grad_fn.metadata["canary"] = _Canary()  # type: ignore[index]
            self._latest.append(weakref.ref(canary))
        return not were_dropped

    def note_backward(self) -> None:
        self._latest.clear()


def walk(losses: list[Tensor]) -> tuple[dict[int, GradientEdge], list[Tensor]]:
    """The tape's nodes that these losses were computed from, and the weights that they reach."""
    edges: dict[int, GradientEdge] = {}
    weights: list[Tensor] = []
    waiting: list[Any] = [loss.grad_fn for loss in losses if loss.grad_fn]
    seen = set(waiting)
    while waiting:
        function = waiting.pop()
        if hasattr(function, "variable"):
            weights.append(function.variable)
            edges |= dict.fromkeys(nodes_of(function.variable), GradientEdge(function, 0))
        for output, node in function.metadata.get(NODE, ()):
            edges[node] = GradientEdge(function, output)
        for earlier, _ in function.next_functions:
            if earlier is not None and earlier not in seen:
                seen.add(earlier)
                waiting.append(earlier)
    return edges, weights


def look_into(
    backward: Backward, losses: list[Tensor], seeds: Any, edges: dict[int, GradientEdge], nodes: list[Node]
) -> None:
    """Fill in `backward`, and leave the graph as it was."""
    found = torch.autograd.grad(losses, list(edges.values()), seeds, create_graph=True, allow_unused=True)
    gradients = {node: gradient for node, gradient in zip(edges, found, strict=True) if gradient is not None}
    backward.gradients = {node: bytes_of(gradient) for node, gradient in gradients.items()}
    outputs = {node: edges[node] for node in sorted(gradients) if nodes[node].head != NOWHERE}
    calls: dict[int, list[int]] = defaultdict(list)
    for node in outputs:
        calls[nodes[node].head].append(node)
    for of_one_head in calls.values():
        for group in [of_one_head] if len(of_one_head) > _MOST_CALLS_APART else [[each] for each in of_one_head]:
            backward.bends |= _bends({node: gradients[node] for node in group}, outputs)


def _bends(gradients: dict[int, Tensor], outputs: dict[int, GradientEdge]) -> dict[int, Bend]:
    """Multiply the Hessian by ones, and then by uneven numbers. If it is diagonal, the two products agree."""
    ones = {node: torch.ones_like(gradient) for node, gradient in gradients.items()}
    uneven = {node: _uneven(gradient) for node, gradient in gradients.items()}
    plain, skewed = (_times_hessian(gradients, vectors, outputs) for vectors in (ones, uneven))
    partners = [node for node, product in skewed.items() if node not in gradients and product.any()]
    bends: dict[int, Bend] = {}
    for node, gradient in gradients.items():
        summed = plain.get(node, torch.zeros_like(gradient))
        product = skewed.get(node, torch.zeros_like(gradient))
        is_diagonal = (product - summed * uneven[node]).abs().max() <= 1e-4 * product.abs().max()
        bends[node] = Bend(bytes_of(summed), bool(is_diagonal), partners if len(bends) == 0 else [])
    return bends


def _uneven(like: Tensor) -> Tensor:
    return torch.from_numpy(_rng.uniform(1, 2, tuple(like.shape))).to(like.dtype)


def _times_hessian(
    gradients: dict[int, Tensor], vectors: dict[int, Tensor], outputs: dict[int, GradientEdge]
) -> dict[int, Tensor]:
    varying = [node for node, gradient in gradients.items() if gradient.requires_grad]
    if not varying:
        return {}
    # As one number, since torch imports SymPy to check the shape of any other seed.
    total = (
        torch.cat([gradients[node].ravel() for node in varying])
        * torch.cat([vectors[node].ravel() for node in varying])
    ).sum()
    products = torch.autograd.grad(total, list(outputs.values()), retain_graph=True, allow_unused=True)
    return {node: product for node, product in zip(outputs, products, strict=True) if product is not None}
