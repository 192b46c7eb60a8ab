"""What the worlds of a whole agent's checks are built on. They are so small that the truth about them is known."""

from typing import Any, NamedTuple

import gymnasium
import numpy as np
from numpy.typing import NDArray

Observation = NDArray[np.float32]


class Move(NamedTuple):
    reward: float
    to: int  # the state that the next observation shows, even if the episode is over
    terminated: bool = False
    truncated: bool = False

    def destination(self, names: str) -> str:
        """For a table, given a letter for each state."""
        ending = ", terminated" if self.terminated else ", truncated" if self.truncated else ""
        return names[self.to] + ending


class SmallWorld(gymnasium.Env[Observation, Any]):
    """A world of a few states. `codes` has the observation of each, in numbers from 0 to 1."""

    def __init__(self, codes: NDArray[Any], action_space: gymnasium.Space[Any]) -> None:
        self.codes: Observation = codes.astype(np.float32)
        self.observation_space = gymnasium.spaces.Box(0, 1, shape=codes.shape[1:], dtype=np.float32)
        self.action_space = action_space
        self.state = 0
        self.clock = 0  # the steps that have been completed since the world was made

    def move(self, action: Any) -> Move:
        raise NotImplementedError

    def start(self) -> int:
        """The first state of an episode."""
        return self.any_state()

    def any_state(self) -> int:
        return int(self.np_random.integers(len(self.codes)))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self.state = self.start()
        return self.codes[self.state], {}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        move = self.move(action)
        self.state, self.clock = move.to, self.clock + 1
        return self.codes[self.state], move.reward, move.terminated, move.truncated, {}

    def states_of(self, observations: Observation) -> NDArray[np.int64]:
        states: NDArray[np.int64] = (observations[:, None] == self.codes).all(axis=2).argmax(axis=1)
        return states


def marked(learned: float, truth: float, tolerance: float) -> str:
    """A learned value for a table, with a * if it is too far from the truth."""
    shown = f"{learned:+.2f}" if abs(learned) < 1000 else f"{learned:+.0e}"
    return f"{shown:>8}" + ("" if abs(learned - truth) <= tolerance else " *")
