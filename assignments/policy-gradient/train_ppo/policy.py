"""What every check does: train with the faults that it is not about out of the way, and read the policy."""

import copy
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from grader.checks import Finding, Run, Trial

from .worlds import ContinuousWorld

Numbers = NDArray[np.float64]

FROZEN = 1e-8  # a learning rate at which a network stays as it began


class Policy(NamedTuple):
    """One row for each state of a world, and one column for each part of the action."""

    mean: Numbers
    std: Numbers


def train(trial: Trial, world: ContinuousWorld, rollouts: int, rollout: int, **changes: Any) -> Run:
    """Unless it is changed, gamma is 0, so that an advantage is just a reward less its state's value.

    A minibatch is the whole rollout, so that agents with minibatches and without make as many updates.
    """
    settings = {
        "steps": rollouts * rollout,
        "rollout": rollout,
        "batch_size": rollout,
        "gamma": 0.0,
        "lam": 0.0,
        "entropy_weight": 0.0,
    }
    return trial.train(world, **(settings | changes))


def untrained(trial: Trial, run: Run, world: ContinuousWorld) -> Run | None:
    """The networks that `run` began with, or None if the same seed does not give this agent the same start."""
    world = copy.deepcopy(world)
    world.clock = 0
    rollout = min(16, run.settings["rollout"])
    twin = train(trial, world, 1, rollout, epochs=1, learning_rate=FROZEN, seed=run.settings["seed"])
    return twin if np.allclose(twin.trace.actions[0], run.trace.actions[0]) else None


def policy_of(run: Run, world: ContinuousWorld) -> Policy:
    shape = (len(world.codes), world.parts)
    mean, std = run.ask(world.codes, shape=shape), run.ask(world.codes, "std", shape=shape)
    if not (np.isfinite(mean).all() and np.isfinite(std).all()):
        raise Finding(f"After {len(run.trace):,} steps in a small world, your actor's outputs were not all finite.")
    return Policy(mean, std)


def in_words(run: Run, *names: str) -> str:
    """How long a training was, and these of its settings."""
    settings = run.settings
    count = settings["steps"] // settings["rollout"]
    length = f"{count} rollouts" if count > 1 else "one rollout"
    chosen = "".join(f", {name} {settings[name]:g}" for name in names)
    return f"{length} of {settings['rollout']:,} steps{chosen}"
