"""Looks into a backward pass: the loss's gradient at each node, and its second derivative at each network's output.

Together those give each row's target. For any loss that is a parabola around it, the target is the prediction less
the gradient over the second derivative, whatever the loss's scale and the row's weight are.
"""

import itertools
from collections import defaultdict
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.graph import GradientEdge

from grader.formats.tape import NOWHERE, Backward, Bend, Node
from grader.worker.recorder.tensors import NODE, bytes_of, nodes_of

_MOST_CALLS_APART = 4  # a network that was called more often, such as once for each step, has its calls taken as one


def walk(losses: list[Tensor]) -> tuple[dict[int, GradientEdge], list[Tensor]]:
    """The tape's nodes that these losses were computed from, and the weights that they reach."""
    edges, weights = {}, []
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
    sizes = itertools.accumulate(gradient.numel() for gradient in gradients.values())
    uneven = {node: _uneven(gradients[node], seed) for node, seed in zip(gradients, sizes, strict=True)}
    plain, skewed = (_times_hessian(gradients, vectors, outputs) for vectors in (ones, uneven))
    partners = [node for node, product in skewed.items() if node not in gradients and product.any()]
    bends = {}
    for node, gradient in gradients.items():
        summed = plain.get(node, torch.zeros_like(gradient))
        product = skewed.get(node, torch.zeros_like(gradient))
        is_diagonal = (product - summed * uneven[node]).abs().max() <= 1e-4 * product.abs().max()
        bends[node] = Bend(bytes_of(summed), bool(is_diagonal), partners if len(bends) == 0 else [])
    return bends


def _uneven(like: Tensor, seed: int) -> Tensor:
    return torch.from_numpy(np.random.default_rng(seed).uniform(1, 2, tuple(like.shape))).to(like.dtype)


def _times_hessian(
    gradients: dict[int, Tensor], vectors: dict[int, Tensor], outputs: dict[int, GradientEdge]
) -> dict[int, Tensor]:
    varying = [node for node, gradient in gradients.items() if gradient.requires_grad]
    if not varying:
        return {}
    products = torch.autograd.grad(
        [gradients[node] for node in varying],
        list(outputs.values()),
        [vectors[node] for node in varying],
        retain_graph=True,
        allow_unused=True,
    )
    return {node: product for node, product in zip(outputs, products, strict=True) if product is not None}
