"""Trains a PPO, and then questions the actor and the critic that it returned."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from grader.worker.agent import call


def probe(function: Any, env: Any, settings: Any) -> Callable[[NDArray[np.float32]], dict[str, Any]]:
    learned = function(env, settings)

    def ask(observations: NDArray[np.float32]) -> dict[str, Any]:
        if not _is_pair(learned):
            return {"result": _instead_of(learned, "(actor, critic)")}
        actor, critic = learned
        policy = call(actor, observations)
        if not _is_pair(policy):
            return {"result": _instead_of(policy, "the actor's (mean, std)")}
        mean, std = policy
        return {"result": mean, "std": _for_each_row(std, mean), "value": _flat(call(critic, observations))}

    return ask


def _is_pair(thing: Any) -> bool:
    return isinstance(thing, tuple | list) and len(thing) == 2


def _instead_of(thing: Any, wanted: str) -> str:
    if thing is None:
        return f"None in place of {wanted}"
    return f"{thing if isinstance(thing, str) else f'a {type(thing).__name__}'} in place of {wanted}"


def _for_each_row(std: Any, mean: Any) -> Any:
    """A standard deviation that all rows share, repeated. Anything else is left for the judge to describe."""
    try:
        return torch.as_tensor(std).expand(*mean.shape)
    except (AttributeError, TypeError, ValueError, RuntimeError):
        return std


def _flat(values: Any) -> Any:
    is_column = getattr(values, "ndim", 0) == 2 and values.shape[1] == 1
    return values[:, 0] if is_column else values
