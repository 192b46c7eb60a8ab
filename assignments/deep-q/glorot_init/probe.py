"""Sees the distribution of each size of layer's weights, and what else became of the network.

A case gives its network as the expression that builds it from `torch.nn`, so a failed check shows what was passed.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from grader.values import Case, Observation, Sample
from grader.worker.probe import plain

BEFORE = 0.5  # in every parameter, so that one which was skipped shows


def probe(function: Callable[..., Any], case: Case, changes: Sequence[str]) -> Observation:
    network = build(case)
    layers = [layer for layer in network.modules() if isinstance(layer, nn.Linear | nn.Conv2d)]
    names = [repr(layer) for layer in layers]
    parameters = {name: (each, each.requires_grad) for name, each in network.named_parameters()}
    forms = [(layer.weight.shape, layer.weight.dtype) for layer in layers]

    function(network)

    seen: Observation = {}
    same_forms = forms == [(layer.weight.shape, layer.weight.dtype) for layer in layers]
    seen["weights: shapes and types"] = "as they were" if same_forms else "changed"
    weights = defaultdict(list)
    for name, layer in zip(names, layers, strict=True):
        weights[name].append(layer.weight.numpy(force=True).ravel())
    for name, drawn in weights.items():
        seen[f"weights: {name}"] = Sample.of(np.concatenate(drawn))
        if len(drawn) > 1:
            seen["weights: from layer to layer"] = "the same" if np.array_equal(drawn[0], drawn[1]) else "they vary"
    if case.get("calls") == 2:
        seen |= independence(function, build(case), next(iter(weights.values()))[0])

    if biases := [layer.bias.detach().ravel() for layer in layers if layer.bias is not None]:
        seen["biases: the furthest from 0"] = plain(torch.cat(biases).abs().max().item())

    now = dict(network.named_parameters())
    same_objects = now.keys() == parameters.keys() and all(now[name] is each for name, (each, _) in parameters.items())
    seen["kept: Parameter objects"] = "the same" if same_objects else "replaced"
    same_flags = all(each.requires_grad == required for each, required in parameters.values())
    seen["kept: requires_grad"] = "as it was" if same_flags else "changed"
    for other in network.modules():
        if other not in layers:
            for name, each in [*other.named_parameters(recurse=False), *other.named_buffers(recurse=False)]:
                seen[f"untouched: {type(other).__name__}'s {name}"] = plain(each)
    return seen


def build(case: Case) -> nn.Module:
    network: nn.Module = eval(str(case["network"]), dict(vars(nn)))
    for each in network.parameters():
        each.data.fill_(BEFORE)
    return network


def independence(function: Callable[..., Any], layer: Any, first: NDArray[Any]) -> Observation:
    """Compare a layer's weights with each other, and with those from a second call on a layer like it."""
    function(layer)
    second = layer.weight.numpy(force=True).ravel()
    repeated = len(np.unique(first)) < 0.9 * len(first)
    return {
        "weights: differences between neighbours": Sample.of(first[::2] - first[1::2]),
        "weights: within the layer": "many are equal" if repeated else "nearly all differ",
        "weights: from call to call": "the same" if np.array_equal(first, second) else "they vary",
    }
