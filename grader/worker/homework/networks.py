"""What a recording needs to know of torch: networks, optimisers, distributions and gradients.

Weights are named by their shape, so it does not matter what a student calls a layer, or how the layers are nested.
"""

import contextlib
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Distribution
from torch.optim import Optimizer
from torch.optim.optimizer import register_optimizer_step_post_hook, register_optimizer_step_pre_hook

from grader.values import Observation
from grader.worker.plain import plain
from grader.worker.probe import CONNECTED, DETACHED
from grader.worker.tensors import gradients

_OF_EVERY_MODULE = set(vars(nn.Module()))
_WEIGHTS = "'s weights"


def parts_of(path: str, thing: Any) -> dict[str, Any] | None:
    """None for an object that is not torch's."""
    if isinstance(thing, nn.Module):
        own = {f"{path}.{name}": part for name, part in vars(thing).items() if name not in _OF_EVERY_MODULE}
        is_built = "_parameters" in vars(thing)
        return own | _by_shape(path + _WEIGHTS, [*thing.parameters(), *thing.buffers()] if is_built else [])
    if isinstance(thing, Optimizer):
        return {path: f"{type(thing).__name__} with lr {thing.param_groups[0]['lr']:.6g}"}
    if isinstance(thing, Distribution):
        return {f"{path}.{name}": part for name, part in _moments(thing)}
    return None


def _moments(distribution: Distribution) -> Iterator[tuple[str, Tensor]]:
    for name in ("probs",) if hasattr(type(distribution), "probs") else ("mean", "stddev"):
        with contextlib.suppress(NotImplementedError):
            yield name, getattr(distribution, name)


def _by_shape(label: str, tensors: Iterable[Tensor]) -> dict[str, Tensor]:
    seen: Counter[torch.Size] = Counter()
    named = {}
    for tensor in tensors:
        seen[tensor.shape] += 1
        which = f" (number {seen[tensor.shape]})" if seen[tensor.shape] > 1 else ""
        named[f"{label} of shape {list(tensor.shape)}{which}"] = tensor
    return named


def stored_gradients(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """The `.grad` of each that learns. None counts as zeros."""
    return {
        f"the .grad of {path}": torch.zeros_like(tensor) if tensor.grad is None else tensor.grad
        for path, tensor in tensors.items()
        if tensor.requires_grad and tensor.is_leaf
    }


def flow(results: dict[str, Tensor], inputs: dict[str, Tensor]) -> Observation:
    """Where the gradient of a call's result goes. The graph is kept, since the example may go on to use it."""
    learning = {path: tensor for path, tensor in inputs.items() if tensor.requires_grad}
    if not learning:
        return {}
    if not any(result.requires_grad for result in results.values()):
        return {"gradient": DETACHED}
    try:
        found = gradients(list(results.values()), learning, keep_graph=True)
    except RuntimeError:  # the hole has used its graph up
        return {}
    return {"gradient": CONNECTED} | {f"gradient: {path}": plain(gradient) for path, gradient in found.items()}


def generator_state() -> bytes:
    return torch.get_rng_state().numpy().tobytes()


def refill(tensors: dict[str, Tensor]) -> None:
    """Give new random weights numbers that follow from the shapes in their network, and not from a generator."""
    by_network: dict[str, dict[str, Tensor]] = defaultdict(dict)
    for path, tensor in tensors.items():
        if isinstance(tensor, nn.Parameter) and not _is_constant(tensor):
            network, _, name = path.rpartition(_WEIGHTS)
            by_network[network][name] = tensor
    filled: dict[bytes, Tensor] = {}  # by the numbers that were there, so that a copy of a network stays a copy
    alike: Counter[str] = Counter()
    for weights in by_network.values():
        shapes = repr(sorted(weights))
        alike[shapes] += 1
        for name, tensor in weights.items():
            rng = np.random.default_rng(zlib.crc32(f"{shapes} {alike[shapes]} {name}".encode()))
            numbers = rng.uniform(-1, 1, tuple(tensor.shape)) / np.sqrt(tensor.shape[-1] if tensor.ndim else 1)
            tensor.data.copy_(filled.setdefault(tensor.detach().numpy().tobytes(), torch.as_tensor(numbers)))


def _is_constant(tensor: Tensor) -> bool:
    """One number alone may be either. It is taken for a constant if it is round."""
    values = tensor.detach().unique()
    return len(values) <= 1 and (tensor.numel() != 1 or bool(torch.isclose(values, values.round(decimals=2))))


@contextlib.contextmanager
def plain_descent(inputs: dict[str, Tensor], seen: Observation) -> Iterator[None]:
    """Note the first gradient that an optimiser applies to each input, and have it take plain steps.

    Adam's first step is as long for a gradient of 1e-9 as for one of 1, so it would magnify rounding and hide faults.
    """
    paths = {tensor: path for path, tensor in inputs.items()}
    wanted: list[tuple[Tensor, Tensor]] = []

    def before(optimiser: Optimizer, *_: Any) -> None:
        for group in optimiser.param_groups:
            for weights in group["params"]:
                gradient = torch.zeros_like(weights) if weights.grad is None else weights.grad
                wanted.append((weights, weights.detach() - group["lr"] * gradient))
                if weights in paths:
                    seen.setdefault(f"step: {paths[weights]}", plain(gradient))

    def after(*_: Any) -> None:
        while wanted:
            weights, numbers = wanted.pop()
            weights.data.copy_(numbers)

    with register_optimizer_step_pre_hook(before), register_optimizer_step_post_hook(after):
        yield
