"""What the grids share: many independent copies of a small square, stepped together."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

# (row, column) steps of the four actions: right, down, left, up.
MOVES = np.array([(0, 1), (1, 0), (0, -1), (-1, 0)])


class StepResults(NamedTuple):
    rewards: NDArray[np.float64]
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]


class World(ABC):
    """`count` copies of a square grid. A finished copy stays finished until it is reset."""

    size: int
    max_steps = 200
    sight: int | None = None  # how many cells away the agent can see; None is no field of view

    def __init__(self, count: int, seed: int | np.random.Generator | None = None) -> None:
        self.count = count
        self.rng = np.random.default_rng(seed)
        self.cells = np.zeros(count, dtype=np.int64)  # row * size + column of each agent
        self.steps = np.zeros(count, dtype=np.int64)
        here = np.stack(np.divmod(np.arange(self.size**2), self.size), axis=1)
        there = np.clip(here[:, None] + MOVES, 0, self.size - 1)
        self._neighbours = there[..., 0] * self.size + there[..., 1]
        self.reset(np.arange(count))

    def reset(self, copies: NDArray[np.int64]) -> None:
        """Start a new episode in each of these copies."""
        self.steps[copies] = 0
        self.cells[copies] = self._start(copies)

    def step(self, actions: NDArray[np.int64]) -> StepResults:
        """Take one action in every copy. A move off the edge leaves the agent in place."""
        before, self.cells = self.cells, self._neighbours[self.cells, actions]
        self.steps += 1
        rewards, terminated = self._arrive(before)
        return StepResults(rewards, terminated, (self.steps >= self.max_steps) & ~terminated)

    @classmethod
    def observation_space(cls) -> spaces.Space[Any]:
        return spaces.Discrete(cls.size**2)

    def observe(self) -> NDArray[Any]:
        """What each agent sees: the number of its cell, unless the world says otherwise."""
        return self.cells.copy()

    def observe_some(self, copies: NDArray[np.int64]) -> NDArray[Any]:
        """The same, for only these copies."""
        return self.observe()[copies]

    def _start(self, copies: NDArray[np.int64]) -> NDArray[np.int64]:
        """Lay out new episodes and return the starting cells."""
        return np.zeros(len(copies), dtype=np.int64)

    @abstractmethod
    def _arrive(self, before: NDArray[np.int64]) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """Return the rewards and terminated flags of the move from `before` to `self.cells`."""

    @abstractmethod
    def things(self, copy: int) -> dict[int, str]:
        """What to draw on the cells of one copy: "ball", "goal" or "pit"."""
