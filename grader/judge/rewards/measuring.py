"""Plays an agent in the judge's own world, while it trains and afterwards."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.formats.bundle import seed_for
from grader.judge.rewards.training import Learned

CURVE_POINTS = 50
LOOKS = [percent / 100 for percent in range(15, 100, 5)]  # the shares of a training at which it may be stopped


@dataclass
class Measurement:
    mean_return: float
    greedy_return: float
    curve: list[float]
    trained: float = 1  # the share of the training that was run


def measure(agent: Learned, seed: int) -> Measurement:
    """The mean return under the world's evaluation rule, and under greedy play."""
    returns = agent.arena.measure(agent.policy, seed)
    return Measurement(round(returns.mean, 3), round(returns.greedy, 3), _curve(agent.returns), agent.share)


def measure_once_done(training: Iterable[Learned], seed: int, enough: float | None) -> tuple[Learned, Measurement]:
    """Follow a training to its end or, given `enough`, until the agent reaches that return.

    To stop early it must do so twice, on different episodes: in a quick look, then in the full measurement.
    """
    for agent in training:
        if agent.share == 1 or enough is None:
            continue
        if agent.arena.seems_to_reach(agent.policy, seed_for("look", seed, agent.share), enough):
            measurement = measure(agent, seed)
            if measurement.mean_return >= enough:
                return agent, measurement
    return agent, measure(agent, seed)


def _curve(returns: NDArray[Any]) -> list[float]:
    """The mean return in each fiftieth of the training episodes, or in each episode if there are fewer."""
    values = returns.ravel().astype(np.float64)
    if not len(values) or not (np.abs(values) < 1e12).all():
        return []
    return [round(float(part.mean()), 2) for part in np.array_split(values, min(CURVE_POINTS, len(values)))]
