"""Hides a well-known world from anything that knows it by heart.

Observations are flattened, reordered and flipped, and actions are renumbered or flipped. That changes
nothing for an agent that learns, and makes a memorised controller or shipped weights useless.
"""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray


class Disguised(gymnasium.Wrapper[Any, Any, Any, Any]):
    def __init__(self, world: gymnasium.Env[Any, Any], seed: int) -> None:
        super().__init__(world)
        rng = np.random.default_rng(seed)
        flat = spaces.flatten_space(world.observation_space)
        assert isinstance(flat, spaces.Box)
        self._order = _derangement(rng, flat.low.size)
        # One pair of bounds for every number, or the bounds would tell which is which.
        low, high = float(flat.low.min()), float(flat.high.max())
        self._signs = np.ones(flat.low.size, dtype=np.float32)
        if isinstance(world.observation_space, spaces.Box):  # what is one-hot stays so, for agents with tables
            self._signs[rng.random(flat.low.size) < 0.5] = -1
            low, high = min(low, -high), max(high, -low)
        self.observation_space = spaces.Box(low, high, flat.shape, np.float32)
        if isinstance(world.action_space, spaces.Discrete):
            self._meanings = rng.permutation(int(world.action_space.n))
            self.action_space = spaces.Discrete(len(self._meanings))
        else:
            self._flipped = rng.random(world.action_space.shape) < 0.5

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        return self.shown([self.env.reset(seed=seed)[0]])[0], {}

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        space = self.env.action_space
        meant = space.start + self._meanings[action] if isinstance(space, spaces.Discrete) else self._mirrored(action)
        observation, reward, terminated, truncated, _ = self.env.step(meant)
        return self.shown([observation])[0], reward, terminated, truncated, {}

    def shown(self, observations: Any) -> NDArray[np.float32]:
        """A batch of the world's own observations, as the agent sees them."""
        space = self.env.observation_space
        if isinstance(space, spaces.Box):
            flat = np.reshape(observations, (len(observations), -1))
        else:
            flat = np.array([spaces.flatten(space, observation) for observation in observations])
        shown: NDArray[np.float32] = flat[:, self._order].astype(np.float32) * self._signs
        return shown

    def meant(self, choices: NDArray[np.float64]) -> NDArray[Any]:
        """A batch of the agent's scores for discrete actions, or of its continuous actions, in the world's terms."""
        if isinstance(self.action_space, spaces.Discrete):
            return choices[:, np.argsort(self._meanings)]
        return self._mirrored(choices)

    def _mirrored(self, actions: NDArray[Any]) -> NDArray[Any]:
        """Flipped about the middle of the bounds, so that the agent is told the true ones."""
        space = self.env.action_space
        assert isinstance(space, spaces.Box)
        is_bounded = np.isfinite(space.low) & np.isfinite(space.high)
        ends = np.where(is_bounded, space.low, 0) + np.where(is_bounded, space.high, 0)
        may_flip = is_bounded | (np.isinf(space.low) & np.isinf(space.high))
        mirrored = np.where(self._flipped & may_flip, ends - actions, actions)
        clipped: NDArray[Any] = mirrored.clip(space.low, space.high).astype(space.dtype)
        return clipped


def _derangement(rng: np.random.Generator, size: int) -> NDArray[np.int64]:
    """An order in which nothing keeps its place, if there is more than one thing."""
    while True:
        order = rng.permutation(size)
        if size == 1 or (order != np.arange(size)).all():
            return order
