"""REINFORCE, the simplest policy gradient, for any Gymnasium environment with discrete actions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Categorical


@dataclass
class Settings:
    steps: int = 30_000  # calls of env.step in the whole run
    gamma: float = 0.99
    learning_rate: float = 3e-3
    hidden: int = 32  # units in the hidden layer
    seed: int = 0


SETTINGS = Settings()


def train_reinforce(env: gymnasium.Env[Any, Any], settings: Settings) -> Callable[[Tensor], Tensor]:
    """Train REINFORCE on `env`, and return the policy (Williams, 1992).

    `env` has float32 observations of shape [D] and A `Discrete` actions. It is a different world in each
    call, with other `settings`. The policy is a module or a function. It takes a float32 tensor of
    observations [B, D], and returns logits [B, A], as a tensor or an array.

    Stepping. Call `env.step` `settings.steps` times in all. More than 10 further steps fail the task. The
    last one ends its episode, so you may loop over whole episodes. Call `env.reset` at the start and whenever
    an episode has terminated or been truncated, and at no other time. Do not give every reset the same seed.

    Acting. Draw each action from the softmax of the policy's logits.

    Learning. After each episode, make one update from its steps, and never use them again:

        G[t] = r[t]                       if step t terminated or was truncated
        G[t] = r[t] + gamma * G[t + 1]    otherwise
        loss = minus the sum or the mean over t of G[t] * log pi(a[t] | s[t])

    The weights G[t] are constants. Use Adam at `learning_rate`, with the same optimiser for the whole run,
    and let each update use the gradient of its own episode alone. In about 4,000 steps, with episodes of 12,
    the better of two actions must get a logit at least 0.2 above the other's, in each of six states.

    The rest is yours: a baseline, which may be learned, or none; normalised weights or not; a further factor
    of gamma ** t; a small entropy bonus; gradient clipping; and any helpers, classes or further files. You may
    use NumPy in place of torch. The settings suit a network with one hidden layer of about `hidden` units.
    `seed` is there to make your runs repeatable. Do not use stable-baselines3.
    """
    raise NotImplementedError("train_reinforce is not written yet.")
