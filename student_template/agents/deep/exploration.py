"""Exploration: mostly take the best-looking action, sometimes try another."""

import torch
from torch import Tensor, nn

from settings import Settings


def epsilon_greedy(q_values: Tensor, epsilon: float) -> Tensor:
    """Choose an action for each row of `q_values`: a tensor of shape [B], int64.

    Each row tosses its own coin, afresh on every call. With probability `epsilon` it explores,
    drawing uniformly from all A actions, the best included. Otherwise it takes the action with the
    highest value; among tied actions, any will do. `q_values` is not changed.

    Input ranges:
        q_values: [B, A]
        B >= 1, A >= 1
        0 <= epsilon <= 1
    """
    raise NotImplementedError("epsilon_greedy is not written yet.")


def epsilon_schedule(step: int, start: float, end: float, duration: int) -> float:
    """Return epsilon at `step`, counted from 0.

    It falls in a straight line from `start` at step 0 to `end` at step `duration`, and stays at `end`
    from then on. It depends on nothing but the arguments.

    Input ranges:
        step >= 0
        0 <= end <= start <= 1
        duration >= 1
    """
    raise NotImplementedError("epsilon_schedule is not written yet.")


def explore(online: nn.Module, states: Tensor, step: int, settings: Settings) -> Tensor:
    """Choose epsilon-greedy actions, with epsilon as the schedule has it at this step."""
    epsilon = epsilon_schedule(step, settings.epsilon_start, settings.epsilon_end, settings.exploration_steps)
    with torch.no_grad():
        return epsilon_greedy(online(states), epsilon).clone()  # in case it was made in inference mode
