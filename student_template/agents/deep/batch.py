"""The transitions that every deep rule learns from."""

from typing import Any, NamedTuple

import torch
from torch import Tensor


class Batch(NamedTuple):
    """B transitions, one in each row."""

    states: Tensor  # [B, ...]
    actions: Tensor  # [B], int64
    rewards: Tensor  # [B]
    next_states: Tensor  # [B, ...]
    terminated: Tensor  # [B], bool: the episode really ended, so no reward can follow
    truncated: Tensor  # [B], bool: the clock ran out, but more reward could have followed


def as_batch(
    states: Tensor, actions: Tensor, rewards: Any, next_states: Tensor, terminated: Any, truncated: Any
) -> Batch:
    """One step of many worlds. The rewards and the flags are NumPy arrays, as `env.step` gives them."""
    return Batch(
        states=states,
        actions=actions,
        rewards=torch.from_numpy(rewards.astype("float32")),
        next_states=next_states,
        terminated=torch.from_numpy(terminated),
        truncated=torch.from_numpy(truncated),
    )


def constant(values: Tensor) -> Tensor:
    """A rule's result as an ordinary float32 tensor, whatever precision or autograd mode it was made in."""
    return values.to(torch.float32, copy=True)
