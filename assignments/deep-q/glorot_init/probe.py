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
from grader.worker.arguments import build
from grader.worker.probe import plain

BEFORE = 0.5  # in every parameter, so that one which was skipped shows
NEIGHBOURS = "weights: differences between neighbours"
TOO_FEW = "too few different weights to judge"


def probe(function: Callable[..., Any], case: Case, changes: Sequence[str]) -> Observation:
    network = network_of(case)
    layers = [layer for layer in network.modules() if isinstance(layer, nn.Linear | nn.Conv2d)]
    names = [repr(layer) for layer in layers]
    parameters = {name: (each, each.requires_grad) for name, each in network.named_parameters()}
    forms = [(layer.weight.shape, layer.weight.dtype) for layer in layers]

    weights = defaultdict(list)  # by the layer's description: what each such layer held after each call
    for _ in range(build(case.get("calls", 1))):
        function(network)
        for name, layer in zip(names, layers, strict=True):
            weights[name].append(layer.weight.numpy(force=True).flatten())

    seen: Observation = {}
    same_forms = forms == [(layer.weight.shape, layer.weight.dtype) for layer in layers]
    seen["weights: shapes and types"] = "as they were" if same_forms else "changed"
    for name, drawn in weights.items():
        seen |= distribution(name, drawn, "call" if len(layers) == 1 else "layer")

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


def network_of(case: Case) -> nn.Module:
    network: nn.Module = eval(str(case["network"]), dict(vars(nn)))
    for each in network.parameters():
        each.data.fill_(BEFORE)
    return network


def distribution(name: str, drawn: list[NDArray[Any]], each: str) -> Observation:
    """`drawn` has the weights from each call, or of each layer, that fit one description."""
    seen: Observation = {}
    equal_ones = f"weights: equal ones in {name}"
    if len(drawn) > 1:
        is_repeated = np.array_equal(drawn[0], drawn[1])
        seen[f"weights: from {each} to {each}"] = "the same" if is_repeated else "they vary"
        if is_repeated and len(drawn[0]) < 1000:
            return seen | dict.fromkeys([f"weights: {name}", *([NEIGHBOURS] * (each == "call")), equal_ones], TOO_FEW)
    weights = np.concatenate(drawn)
    seen[f"weights: {name}"] = Sample.of(weights)
    if each == "call" and len(drawn) > 1:
        seen[NEIGHBOURS] = Sample.of(weights[::2] - weights[1::2])
    repeats = np.mean(np.diff(np.sort(weights[:1000])) == 0)
    seen[equal_ones] = "many" if repeats > 0.1 else "few or none"
    return seen
