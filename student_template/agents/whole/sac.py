"""The rules of TD3 and of soft actor-critic (SAC), and a whole SAC for continuous actions."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Normal


@dataclass
class Settings:
    steps: int = 8000  # calls of env.step in the whole run
    warm_up: int = 200  # steps before the first update
    batch_size: int = 64
    learning_rate: float = 3e-3
    gamma: float = 0.98
    tau: float = 0.02  # how far the target critics move in one update
    alpha: float = 0.1  # the temperature, at the start
    hidden: int = 32  # units in a hidden layer
    seed: int = 0


SETTINGS = Settings()


def smoothed_action(actions: Tensor, noise: Tensor, noise_clip: float, low: Tensor, high: Tensor) -> Tensor:
    """Return the actions at which TD3's target values the next states: a tensor of shape [B, K].

        nudge  = the noise, held between -noise_clip and noise_clip
        result = action + nudge, held between low and high

    `actions` are the target actor's. `noise` has been drawn already, so draw nothing. It and `noise_clip` are
    in the actions' own units. Each of an action's K parts has its own bounds. No argument carries a gradient,
    and none is changed (Fujimoto et al., 2018).

    Input ranges:
        actions, noise: [B, K]
        low, high: [K]
        B >= 1, K >= 1
        low <= actions <= high
        noise_clip >= 0
    """
    raise NotImplementedError("smoothed_action is not written yet.")


def twin_target(
    rewards: Tensor, next_q1: Tensor, next_q2: Tensor, terminated: Tensor, truncated: Tensor, gamma: float
) -> Tensor:
    """Return TD3's target for both critics: a tensor of shape [B], carrying no gradient.

        y = r                                    if the episode terminated
        y = r + gamma * min(next_q1, next_q2)    otherwise, also when it was only truncated

    `next_q1` and `next_q2` are the two target critics' values of the next state, at its smoothed action.
    Either may carry a gradient. The minimum is taken row by row. A row may have both flags. No argument is
    changed (Fujimoto et al., 2018).

    Input ranges:
        rewards, next_q1, next_q2: [B], float32
        terminated, truncated: [B], bool
        B >= 1
        0 <= gamma <= 1
    """
    raise NotImplementedError("twin_target is not written yet.")


def squashed_log_prob(draws: Tensor, draw_log_probs: Tensor) -> Tensor:
    """Return the log-density of each row's action tanh(u): a tensor of shape [B].

        log_prob = the sum over the K parts of draw_log_prob - log(1 - tanh(u) ** 2)

    `draws` are the Gaussian's draws u, before tanh, and `draw_log_probs` is its log-density at each part of
    them. The result must be exact even where tanh(u) rounds to 1, so add no small constant. The gradient flows
    into both arguments. Neither is changed (Haarnoja et al., 2018).

    Input ranges:
        draws, draw_log_probs: [B, K]
        B >= 1, K >= 1
        -30 <= draws <= 30
    """
    raise NotImplementedError("squashed_log_prob is not written yet.")


def soft_target(
    rewards: Tensor,
    next_q1: Tensor,
    next_q2: Tensor,
    next_log_probs: Tensor,
    terminated: Tensor,
    truncated: Tensor,
    gamma: float,
    alpha: float,
) -> Tensor:
    """Return SAC's target for both critics: a tensor of shape [B], carrying no gradient.

        value = min(next_q1, next_q2) - alpha * next_log_prob
        y     = r                    if the episode terminated
        y     = r + gamma * value    otherwise, also when it was only truncated

    `next_q1` and `next_q2` are the two target critics' values of the next state, at an action freshly drawn
    from the actor, and `next_log_probs` is that action's log-density. Any of the three may carry a gradient.
    The minimum is taken row by row. A row may have both flags. No argument is changed (Haarnoja et al., 2018).

    Input ranges:
        rewards, next_q1, next_q2, next_log_probs: [B], float32
        terminated, truncated: [B], bool
        B >= 1
        0 <= gamma <= 1, 0 <= alpha <= 10
    """
    raise NotImplementedError("soft_target is not written yet.")


def soft_actor_loss(q1: Tensor, q2: Tensor, log_probs: Tensor, alpha: float) -> Tensor:
    """Return the loss of SAC's actor, which is to be minimised: a tensor of shape [].

        loss = the mean over the B rows of alpha * log_prob - min(q1, q2)

    `q1` and `q2` are the two critics' values of an action freshly drawn from the actor, and `log_probs` is its
    log-density. The minimum is taken row by row. The gradient flows into all three, since the actor learns
    through them. No argument is changed (Haarnoja et al., 2018).

    Input ranges:
        q1, q2, log_probs: [B]
        B >= 1
        abs(q1 - q2) > 0    # at a tie the minimum has no one gradient
        0 <= alpha <= 10
    """
    raise NotImplementedError("soft_actor_loss is not written yet.")


def temperature_loss(log_alpha: Tensor, log_probs: Tensor, target_entropy: float) -> Tensor:
    """Return the loss that steers SAC's temperature, alpha = exp(log_alpha): a tensor of shape [].

        entropy = minus the mean of log_probs
        loss    = log_alpha * (entropy - target_entropy)

    Descending on it raises alpha while the policy is narrower than the target, and lowers alpha otherwise. The
    gradient flows into `log_alpha` alone: `log_probs` is a constant even if it carries a gradient. No argument
    is changed.

    Input ranges:
        log_alpha: []
        log_probs: [B]
        B >= 1
        -10 <= log_alpha <= 10
        -100 <= target_entropy <= 100
    """
    raise NotImplementedError("temperature_loss is not written yet.")


def train_sac(env: gymnasium.Env[Any, Any], settings: Settings) -> Callable[[Tensor], Tensor]:
    """Train SAC on `env`, and return its policy without the noise (Haarnoja et al., 2018).

    `env` has float32 observations of shape [D] and a `Box` of actions of shape [K], each from -1 to 1. It is a
    different world in each call, with other `settings`. The policy is a module or a function. It takes a
    float32 tensor of observations [B, D], and returns the actions tanh(mean), of shape [B, K].

    Stepping. Call `env.step` `settings.steps` times in all. More than 10 further steps fail the task. Call
    `env.reset` at the start and whenever an episode has terminated or been truncated, and at no other time. Do
    not give every reset the same seed.

    Acting. The actor gives a Gaussian's mean and its learned standard deviation, and an action is tanh of a
    draw from that. For the first `warm_up` steps you may act at random instead. Remember each transition, with
    the action that `env` was sent and the next state that `env.step` returned.

    Learning. There are two critics Q(s, a), each with a target copy. After the warm-up, make one update for
    each step, on `batch_size` remembered transitions drawn at random:

        both critics   move towards the constant that `soft_target` describes, with `gamma`
        the actor      descends on what `soft_actor_loss` describes. The gradient flows from the online
                       critics back through the drawn action, and this loss does not move the critics
        each copy      moves the share `tau` of the way to its own critic

    Every log-density is the one that `squashed_log_prob` describes, though here a guard such as 1e-6 in its
    logarithm is fine. The temperature starts at `alpha`. Keep it there, or learn it as `temperature_loss`
    describes, with a target entropy of -K. Use Adam at `learning_rate`, with the same optimisers for the whole
    run, and let each update use the gradient of its own loss alone. In about 1,000 steps, the policy's action
    must lie at least 0.2 to the better side of 0, in each of six states.

    The rest is yours: the critics' loss, the order of the three updates, one critic or their mean in the
    actor's loss, limits on the standard deviation, gradient clipping, and any helpers, classes or further
    files. You may call your rules or do without them. The settings suit networks with two hidden layers of
    about `hidden` units. `seed` is there to make your runs repeatable. Do not use stable-baselines3.
    """
    raise NotImplementedError("train_sac is not written yet.")
