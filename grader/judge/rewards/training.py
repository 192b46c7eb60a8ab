"""Trains an agent in a worker, then plays it in the judge's own world."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.formats.protocol import Act, Train
from grader.judge.worker import Outcome, Stopped, Worker, progress_to
from grader.values import Array
from grader.worlds import WORLDS
from grader.worlds.base import MOVES
from grader.worlds.evaluation import EPISODES, Policy, mean_return

CURVE_POINTS = 50
ACTING_SECONDS = 3  # for one step of all the episodes


@dataclass
class Measurement:
    mean_return: float
    greedy_return: float
    curve: list[float]


def policy_of(worker: Worker, seconds: float) -> Policy:
    """The worker's latest agent. It is only ever asked what to do."""

    def policy(observations: NDArray[Any]) -> NDArray[Any]:
        scores = worker.require(Act(Array.of(observations)), seconds).get("scores")
        if not isinstance(scores, Array) or scores.shape != (len(observations), len(MOVES)):
            raise Stopped(Outcome(ended="The trained agent did not give one score for each action."))
        return scores.numpy().astype(np.float64)

    return policy


def evaluate(policy: Policy, world: str, seed: int) -> tuple[float, float]:
    """The mean return under the evaluation rule, and under plain greedy play."""
    fair, greedy = (round(mean_return(WORLDS[world](EPISODES, seed), policy, each), 3) for each in (False, True))
    return fair, greedy


def measure(
    worker: Worker, train: Train, world: str, evaluation_seed: int, seconds: float, on_progress: Callable[[float], None]
) -> Measurement:
    """Raises Stopped."""
    returns = worker.require(train, seconds, progress_to(on_progress)).get("returns")
    return Measurement(*evaluate(policy_of(worker, ACTING_SECONDS), world, evaluation_seed), _curve(returns))


def _curve(returns: object) -> list[float]:
    values = returns.numpy().ravel() if isinstance(returns, Array) else np.empty(0)
    if len(values) < CURVE_POINTS or not (np.abs(values.astype(np.float64)) < 1e6).all():
        return []
    return [round(float(part.mean()), 2) for part in np.array_split(values, CURVE_POINTS)]
