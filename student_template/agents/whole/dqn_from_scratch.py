"""DQN from scratch: the network, the replay memory and the training loop, for any Gymnasium environment."""

import copy
import random
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
import torch
from torch import Tensor, nn


@dataclass
class Settings:
    steps: int = 10_000  # calls of env.step in the whole run
    gamma: float = 0.97
    learning_rate: float = 2e-3
    batch_size: int = 64
    memory: int = 10_000  # transitions that replay holds
    tau: float = 0.1  # the pace at which the target network follows
    learn_every: int = 4  # steps between updates of the online network
    hidden: int = 64  # units in a hidden layer
    epsilon_start: float = 1.0
    epsilon_end: float = 0.05
    exploration: float = 0.3  # the share of the run over which epsilon falls
    seed: int = 0


SETTINGS = Settings()


def train_dqn(env: gymnasium.Env[Any, Any], settings: Settings) -> Callable[[Tensor], Tensor]:
    """Train a DQN on `env` and return its online network (Mnih et al., 2015).

    `env` has float32 observations of shape [D] and a `Discrete` space of A actions. It is a different
    world in each call, with other `settings`. What you return is a module or a function that maps a
    float32 tensor of observations [B, D], as `env` gives them, to their Q-values [B, A], row by row.

    Stepping. Call `env.step` `settings.steps` times in all. The last of those steps is reported as
    truncated, so a loop over episodes also ends on time. More than 10 further steps fail the task.
    Call `env.reset` at the start and whenever an episode has terminated or been truncated. Do not give
    every reset the same seed.

    Acting. With probability epsilon take an action drawn uniformly from all A, and otherwise the best
    one by the online network. Epsilon falls from `epsilon_start` to `epsilon_end` over the first
    `exploration` share of the steps, in a straight line or a gentle curve, and then stays there.

    Learning. Remember the latest `memory` transitions and no older ones. At least once for every
    `learn_every` steps, draw a random batch of them and move Q_online(s, a) towards the constant

        y = r                                    if the step terminated the episode
        y = r + gamma * max_a Q_target(s', a)    otherwise, also when it was only truncated

    with the reward as `env` gave it. Double DQN's target is right too. Keep one optimiser for the
    whole run, and let each update use the gradient of its own batch alone.

    The target network lags behind the online one. Move it a share `tau` of the way after each update,
    or copy it every 1 / `tau` updates. A fixed pace of your own is right too, if it lags by at least
    20 steps; up to 200 is known to be fast enough.

    The rest is yours: the network, squared or Huber loss, gradient clipping, a warm-up of up to a tenth
    of the steps, the random numbers, and any helpers, classes or further files. Two hidden layers of
    `hidden` units, trained by Adam at `learning_rate` on batches of `batch_size`, are known to learn
    fast enough. `seed` is there to make your runs repeatable. Do not use stable-baselines3.
    """
    raise NotImplementedError("train_dqn is not written yet.")
