"""Trains an agent in a worker, then plays it in the judge's own world."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from grader.formats.bundle import seed_for
from grader.formats.protocol import Act, Resume, Train
from grader.judge.worker import Outcome, Stopped, Worker, progress_to
from grader.values import Array
from grader.worlds.arena import Arena, Policy

CURVE_POINTS = 50
ACTING_SECONDS = 3  # for one step of all the episodes
LOOKS = [percent / 100 for percent in range(15, 100, 5)]  # the shares of a training at which it may be stopped


@dataclass
class Measurement:
    mean_return: float
    greedy_return: float
    curve: list[float]
    trained: float = 1  # the share of the training that was run


def policy_of(worker: Worker, arena: Arena, seconds: float) -> Policy:
    """The worker's latest agent. It is only ever asked what to do."""
    is_discrete = isinstance(arena.action_space, spaces.Discrete)

    def policy(observations: NDArray[Any]) -> NDArray[Any]:
        given = worker.require(Act(Array.of(observations)), seconds).get("scores")
        shape = (len(observations), *arena.output_shape)
        if not isinstance(given, Array) or given.shape != shape:
            wanted = "one score for each action" if is_discrete else "one action for each observation"
            raise Stopped(Outcome(ended=f"The trained agent did not give {wanted}, in the shape {list(shape)}."))
        outputs = given.numpy().astype(np.float64)
        if not is_discrete and not np.isfinite(outputs).all():
            raise Stopped(Outcome(ended="The trained agent gave an action that is not a finite number."))
        return outputs

    return policy


def evaluate(policy: Policy, arena: Arena, seed: int) -> tuple[float, float]:
    """The mean return under the world's evaluation rule, and under greedy play."""
    returns = arena.measure(policy, seed)
    return round(returns.mean, 3), round(returns.greedy, 3)


def measure(
    worker: Worker,
    train: Train,
    arena: Arena,
    evaluation_seed: int,
    seconds: float,
    on_progress: Callable[[float], None],
    enough: float | None = None,
) -> Measurement:
    """Train to the end or, given `enough`, until the agent reaches that return. Raises Stopped.

    To stop early it must do so twice, on different episodes: in a quick look, then in the full measurement.
    """
    policy = policy_of(worker, arena, ACTING_SECONDS)
    request: Train | Resume = train
    spent = 0.0
    for until in [1.0] if enough is None else [*LOOKS, 1.0]:
        request = msgspec.structs.replace(request, until=until)
        before = worker.seconds_used
        seen = worker.require(request, seconds, progress_to(on_progress), spent)
        spent += worker.seconds_used - before
        if enough is None or "paused" not in seen:
            break
        if arena.seems_to_reach(policy, seed_for("look", evaluation_seed, until), enough):
            measurement = Measurement(*evaluate(policy, arena, evaluation_seed), curve_of(seen.get("returns")), until)
            if measurement.mean_return >= enough:
                on_progress(1)
                return measurement
        request = Resume(until)
    return Measurement(*evaluate(policy, arena, evaluation_seed), curve_of(seen.get("returns")))


def curve_of(returns: object) -> list[float]:
    """The mean return in each fiftieth of the training episodes, or nothing if there were too few."""
    values = returns.numpy().ravel() if isinstance(returns, Array) else np.empty(0)
    if len(values) < CURVE_POINTS or not (np.abs(values.astype(np.float64)) < 1e6).all():
        return []
    return [round(float(part.mean()), 2) for part in np.array_split(values, CURVE_POINTS)]
