"""What the tabular agents share: transitions, tables of values, and how fast to explore and to learn."""

import random
from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Discrete
from numpy.typing import NDArray

from grader.worlds import make

Table = NDArray[np.float64]  # [states, actions]


class Transition(NamedTuple):
    state: int
    action: int
    reward: float
    next_state: int
    terminated: bool  # the episode really ended, so no reward can follow
    truncated: bool  # the clock ran out, but more reward could have followed


@dataclass(frozen=True)
class TableSettings:
    world: str = "pits"  # or any other with numbered states and actions, such as "FrozenLake-v1"
    seed: int = 0
    steps: int = 15_000
    gamma: float = 0.9
    alpha: float = 0.1
    epsilon_start: float = 0.3
    epsilon_decay: float = 0.99  # for each episode
    # van Hasselt's rates instead: epsilon = 1 / sqrt(visits of s), alpha = 1 / (updates of s, a) ** 0.8.
    by_counts: bool = False


class Tables:
    """One table of action values or several. Actions are chosen by their mean."""

    def __init__(self, settings: TableSettings, count: int = 1) -> None:
        env = make(settings.world)
        states, actions = env.observation_space, env.action_space
        if not isinstance(states, Discrete) or not isinstance(actions, Discrete) or states.start or actions.start:
            raise ValueError(
                f"A table needs numbered states and actions, from 0, which {settings.world} does not have."
            )
        self.q: Table = np.zeros((count, states.n, actions.n))

    def scores(self, observations: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(self.q[:, observations].mean(axis=0))

    def weights(self) -> dict[str, NDArray[Any]]:
        return {"q": self.q}

    def restore(self, weights: dict[str, NDArray[Any]]) -> None:
        self.q[:] = weights["q"]


class Rates:
    """Epsilon and alpha, as the settings have them at each moment of a training."""

    def __init__(self, settings: TableSettings) -> None:
        self.settings = settings
        self.visits: Counter[int] = Counter()
        self.updates: Counter[tuple[int, int, bool]] = Counter()

    def epsilon(self, state: int, episode: int) -> float:
        self.visits[state] += 1
        if self.settings.by_counts:
            return float(self.visits[state] ** -0.5)
        return self.settings.epsilon_start * self.settings.epsilon_decay**episode

    def alpha(self, state: int, action: int, first_table: bool = True) -> float:
        self.updates[state, action, first_table] += 1
        if self.settings.by_counts:
            return float(self.updates[state, action, first_table] ** -0.8)
        return self.settings.alpha


def choose(values: NDArray[np.float64], epsilon: float) -> int:
    """With probability epsilon any action, and otherwise one of those with the highest value."""
    if random.random() < epsilon:
        return random.randrange(len(values))
    return int(random.choice(np.flatnonzero(values == values.max())))
